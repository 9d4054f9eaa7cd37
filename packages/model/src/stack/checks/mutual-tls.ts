import type { Contribution } from "../../spec/contribution.ts";
import { describeStack } from "../../spec/member.ts";
import { hasHttpsPort, isHttps } from "../../spec/ports.ts";
import type { Check, CheckFailure } from "./check.ts";

/** A port and its mutual TLS belong to different members. The port must not open while the other's version is refused. */
export const opensWithoutMutualTls: Check = ({ listeners }, { stack, accepted, words }) =>
  listeners.flatMap((listener): CheckFailure[] => {
    const { port, read } = listener;
    if (!isHttps(listener) || !stack.mutualTlsPorts?.includes(port)) return [];
    const opens = ({ ports, opensNoPort }: Contribution): boolean =>
      !opensNoPort && hasHttpsPort(ports, port);
    const isVerified = read("mutualAuthentication").some((it) => it.port === port && it.mode === "verify");
    if (isVerified || Object.values(accepted).some(opens)) return [];
    const problem = {
      code: "MutualTlsUnavailable",
      field: words.fieldOf("ports"),
      message: `Port ${port} may have to verify client certificates, and its configuration is not in force yet.`,
      fix: `Fix what the status of ${describeStack(stack.id)} reports.`,
    };
    return [{ partOf: (version) => (opens(version) ? "opens" : ""), problem }];
  });
