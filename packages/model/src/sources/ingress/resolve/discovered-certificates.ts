import type { Lookup } from "../../../spec/facts.ts";
import { keyOf } from "../../../spec/objects.ts";
import { discoverCertificates } from "../../../stack/certificates/discovery.ts";
import type { Ingress } from "../objects.ts";
import type { Subject } from "./subject.ts";

/** The hosts that need a certificate. */
export function hostsOfIngress({ rules, tlsHosts }: Ingress): string[] {
  return [...new Set([...rules.flatMap(({ host }) => host ?? []), ...tlsHosts])];
}

export function discover(
  hosts: readonly string[],
  { ingress, ports, recorded, context, report }: Subject,
): Lookup {
  const query = {
    member: keyOf(ingress),
    hosts,
    ports,
    recorded,
    howToName: "name a certificate in certificate-arn",
  };
  const found = discoverCertificates(query, context.discovery);
  if ("ids" in found && found.warning) report.warn({ ...found.warning, field: ["spec", "rules"] });
  return found;
}
