// The version of one listener: its port, and the certificates that it brings.

import { uniq } from "es-toolkit";
import { hostConditions } from "../../../routing/hosts.ts";
import type { Protocol } from "../../../spec/alb.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { AWAITS_CERTIFICATE, uncovered, UNUSABLE_SECRET, type Imports } from "../../../spec/imports.ts";
import { quote } from "../../../spec/text.ts";
import { certificatesOf, importedArns } from "../../../stack/imports.ts";
import type { Resolved } from "../../../stack/source.ts";
import { Report } from "../../common/report.ts";
import { checkObject } from "../annotations.ts";
import { rankOfHost } from "../hostnames.ts";
import type { GatewayListener } from "../listeners.ts";
import { ORDER, settingsFrom, type GatewayVersion } from "../version.ts";
import { discover } from "./certificates.ts";
import { NO_ROUTES, type ChildContext } from "./context.ts";

export const INVALID_CERTIFICATE = "InvalidCertificateRef";

/** Ranks after every match of a host, in `route.ts`. */
const AFTER_ALL_MATCHES = 9;

/** `tooLarge` is present if the listener is past the limit of what is read. */
export function resolveListener(
  listener: GatewayListener,
  recorded: GatewayVersion | undefined,
  context: ChildContext,
  tooLarge: Problem | undefined,
): Resolved {
  const { member, declaredBy, field, port, hostname } = listener;
  const report = new Report(member);
  if (tooLarge) report.error(tooLarge);
  if (declaredBy.kind === "ListenerSet") checkObject(declaredBy, report);
  for (const problem of listener.unresolved) report.warn(problem);
  const isolates = hostname && {
    field,
    conditions: hostConditions([hostname]),
    rank: [...rankOfHost(hostname), AFTER_ALL_MATCHES],
  };
  const draft: GatewayVersion = {
    member,
    uid: declaredBy.uid,
    order: declaredBy.kind === "Gateway" ? ORDER.gateway + 1 + Number(field.at(-1)) : ORDER.listenerSet,
    settings: {},
    ports: [{ port, protocol: listener.protocol as Protocol }],
    ...(isolates && { isolates }),
    ...NO_ROUTES,
    ...(listener.protocol === "HTTPS" && !tooLarge && certificatesFor(listener, recorded, context, report)),
  };
  return {
    draft,
    candidate: report.errorCodes.size === 0 ? draft : undefined,
    diagnostics: report.diagnostics,
  };
}

function certificatesFor(
  listener: GatewayListener,
  recorded: GatewayVersion | undefined,
  context: ChildContext,
  report: Report,
): Partial<GatewayVersion> {
  const { member, field, port, hostname } = listener;
  const { imports, parent, group, accepted, live, settings } = context;
  const hosts = hostname ? [hostname] : [];
  const isConfigured = parent?.settingsByPort?.[port]?.certificates !== undefined;
  const secrets = imports ? uniq(listener.secrets.map(({ key }) => key)) : [];
  // Without its import the listener would lose its certificate.
  if (!imports && listener.secrets.length > 0)
    report[recorded?.tls ? "error" : "warn"](importIsOff(listener));
  if (imports) warnOfSecrets(listener, imports, report);

  const isImported = secrets.some((secret) => imports?.stateOf(secret).current);
  // LBC ignores certificateRefs. So its listeners, and those that are given their first Secret, go on discovering until that is imported.
  const wasDiscovering = recorded
    ? recorded.discovers
    : live.length > 0 && !Object.hasOwn(accepted, group.id);
  const wantsImport = listener.hasCertificateRefs && (imports !== undefined || listener.secrets.length === 0);
  const discovers = !isConfigured && !isImported && (!wantsImport || wasDiscovering);
  const seeker = { member, recorded, field: [...field, "hostname"], report };
  const arns = discovers
    ? discover(hosts, { port, protocol: "HTTPS" }, seeker, context)
    : imports
      ? importedArns({ secrets, hosts }, certificatesOf(recorded), imports)
      : [];
  const isImporting = secrets.some((secret) => imports?.stateOf(secret).isUnderWay);
  return {
    settings: settingsFrom({ certificates: arns.length > 0 ? arns : undefined }),
    ...(secrets.length > 0 && {
      tls: { secrets, hosts, ...(discovers && arns.length > 0 && { discovered: arns }) },
    }),
    ...(discovers && { discovers }),
    ...(discovers && settings.certificateDiscovery === "best" && { discoveredFor: hosts }),
    // With no certificate and none to come, the listener serves no route. The others on its port still do.
    ...(!(isConfigured || discovers || isImporting || arns.length > 0) && { opensNoPort: true }),
  };
}

function warnOfSecrets({ secrets, hostname }: GatewayListener, imports: Imports, report: Report): void {
  for (const { key, field } of secrets) {
    const { current, problem, isUnderWay } = imports.stateOf(key);
    if (!problem) continue;
    if (current) {
      const code = problem.code === AWAITS_CERTIFICATE ? UNUSABLE_SECRET : problem.code;
      report.warn({
        ...problem,
        code,
        field,
        effect: "The certificate that was last imported keeps serving.",
      });
    } else report.warn({ ...problem, field, code: isUnderWay ? AWAITS_CERTIFICATE : INVALID_CERTIFICATE });
  }
  const imported = secrets.flatMap(({ key }) => imports.stateOf(key).current ?? []);
  const [first] = secrets;
  if (!first || !hostname || imported.length < secrets.length || uncovered([hostname], imported).length === 0)
    return;
  report.warn({
    code: "HostNotInCertificate",
    field: first.field,
    message: `The listener's certificates do not cover its hostname ${quote(hostname)}.`,
    fix: "Issue a certificate for that hostname.",
  });
}

function importIsOff({ field }: GatewayListener): Problem {
  return {
    code: "UnusedField",
    field: [...field, "tls", "certificateRefs"],
    message: "These Secrets are not used, because the controller runs with --import-tls-secrets off.",
    fix: "Switch that on, or remove them and name a certificate of ACM in a LoadBalancerConfiguration.",
  };
}
