// Finds certificates in ACM by host, for a listener that is given none, and for its routes.

import { uniq } from "es-toolkit";
import type { Contribution } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import type { ListenPort } from "../../../spec/ports.ts";
import { discoverCertificates } from "../../../stack/certificates/discovery.ts";
import type { Reporter } from "../../common/report.ts";
import type { PortHosts } from "../parents.ts";
import { settingsFrom, type GatewayVersion } from "../version.ts";
import type { ChildContext, GatewayContext } from "./context.ts";

interface Seeker {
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

/** The certificates of the route's own hosts, on the listeners that find theirs by discovery. */
export function certificatesOfRoute(
  places: readonly PortHosts[],
  seeker: Seeker,
  context: ChildContext,
): Pick<GatewayVersion, "settingsByPort" | "discoveredFor"> {
  const wanted = places.map((place) => ({
    place,
    hosts: [...place.hosts].flatMap(([host, listener]) =>
      host !== undefined && host !== listener.hostname && context.versionOf(listener)?.discovers
        ? [host]
        : [],
    ),
  }));
  const byPort = wanted.flatMap(({ place, hosts }) => {
    const certificates = discover(hosts, place, seeker, context);
    return certificates.length > 0 ? [[place.port, settingsFrom({ certificates })] as const] : [];
  });
  if (byPort.length === 0) return {};
  const isBest = context.settings.certificateDiscovery === "best";
  return {
    settingsByPort: Object.fromEntries(byPort),
    ...(isBest && { discoveredFor: uniq(wanted.flatMap(({ hosts }) => hosts)) }),
  };
}
