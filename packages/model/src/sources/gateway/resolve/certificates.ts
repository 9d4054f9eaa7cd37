// Finds certificates in ACM by host, for a listener that is given none, and for its routes.

import { uniq } from "es-toolkit";
import type { Contribution } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import type { ListenPort } from "../../../spec/ports.ts";
import { discoverCertificates } from "../../../stack/certificates/discovery.ts";
import type { Reporter } from "../../common/report.ts";
import type { GatewayContext } from "./context.ts";

export interface Seeker {
  readonly member: string;
  readonly recorded: Contribution | undefined;
  /** The field of the hosts. */
  readonly field: Problem["field"];
  readonly report: Reporter;
}

/** A host with no certificate gets only a warning, so that the member's other hosts and ports are served. */
export function discover(
  hosts: readonly string[],
  port: ListenPort,
  seeker: Seeker,
  context: GatewayContext,
): string[] {
  const { member, recorded, field, report } = seeker;
  const howToName =
    "name a certificate in the listener's tls.certificateRefs or in a LoadBalancerConfiguration";
  const arns = hosts.flatMap((host) => {
    const found = discoverCertificates(
      { member, hosts: [host], ports: [port], recorded, howToName },
      context,
    );
    if ("ids" in found) {
      if (found.warning) report.warn({ ...found.warning, field });
      return found.ids;
    }
    const problem = { recheck: true, ...found, field };
    if (found.code === "CertificateNotFound")
      report.warn({ ...problem, effect: "Clients of that host get another host's certificate." });
    else report.error(problem);
    return [];
  });
  return uniq(arns).sort();
}
