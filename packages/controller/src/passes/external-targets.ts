// Turns a Service's external endpoints into targets, asking DNS about those that are names.
import { Resolver } from "node:dns/promises";
import { isIP } from "node:net";
import type { TargetSource, Notice } from "@albedo/deployer";
import { externalEndpointsOf, type Target } from "@albedo/model";
import type { Context } from "./context.ts";

export interface ExternalTargets {
  readonly targets: readonly Target[];
  /** Why some targets are missing. */
  readonly problem?: Notice;
  readonly mayBeTransient?: boolean;
  /** DNS gave no answer, so the registered targets may still be right. */
  readonly isUnknown?: boolean;
  /** When to ask DNS again, as no watch reports a new answer. */
  readonly recheckAt?: number;
}

const RECHECK_MS = 30_000;
/** DNS answered, and said that the name has no such address. */
const NO_ADDRESS = new Set(["ENOTFOUND", "ENODATA"]);

// Unlike `lookup`, a Resolver has a deadline and uses no thread, so one slow name cannot delay other work.
const resolver = new Resolver({ timeout: 2000, tries: 2 });

export async function externalTargetsOf(
  { view, settings, clock }: Pick<Context, "view" | "settings" | "clock">,
  { backend, leaving, stackId }: TargetSource,
): Promise<ExternalTargets> {
  if (leaving) return { targets: [] };
  const { endpoints, refusal, mayBeTransient } = externalEndpointsOf(
    backend,
    view,
    settings.allowExternalTargets,
    stackId,
  );
  if (refusal) return { targets: [], problem: { ...refusal, askedBy: [] }, mayBeTransient };

  // Only an ExternalName Service has a name, and it has just one.
  const named = endpoints.find(({ host }) => !isIP(host));
  if (!named) return { targets: endpoints.map(({ host, port, zone }) => ({ id: host, port, zone })) };
  const recheckAt = clock.now() + RECHECK_MS;
  try {
    const addresses = await resolver.resolve(named.host, backend.ipAddressType === "ipv6" ? "AAAA" : "A");
    return { targets: (addresses as string[]).map((id) => ({ id, port: named.port })), recheckAt };
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    const isUnknown = !NO_ADDRESS.has(code);
    const message =
      `The externalName ${JSON.stringify(named.host)} of Service ${backend.namespace}/${backend.service} cannot be resolved (${code}). ` +
      (isUnknown
        ? "Its targets stay as they are. Check the controller's access to DNS."
        : "Correct the name.");
    return {
      targets: [],
      problem: { code: "ExternalNameUnresolved", message, askedBy: [] },
      isUnknown,
      recheckAt,
    };
  }
}
