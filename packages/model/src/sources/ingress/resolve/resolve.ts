import { COMPACT } from "../../../spec/compaction.ts";
import { CLOSED, hasAuthentication, type Contribution } from "../../../spec/contribution.ts";
import { LONGEST_TAG_VALUE } from "../../../spec/identity.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import { withFields } from "../../../spec/collections.ts";
import type { Resolved } from "../../../stack/source.ts";
import { checkClasses, classAnnotationsOf } from "../annotations/class.ts";
import { checkAnnotations, reader, type Read } from "../annotations/read.ts";
import { SHARE_HOSTS } from "../annotations/rows/hosts.ts";
import { parseSettings } from "../annotations/settings.ts";
import type { IngressMember } from "../groups.ts";
import { finalVersion } from "../protection.ts";
import { toJSON } from "../record.ts";
import { diagnoseIngress, Report } from "../../common/report.ts";
import { unenforcedLimits } from "../tenant-limits.ts";
import { Backends } from "./backends.ts";
import type { GroupContext } from "./context.ts";
import { hostsOfIngress } from "./discovered-certificates.ts";
import { classTextsOf } from "./parameters.ts";
import { usesRequestedCertificate } from "./requested-certificate.ts";
import { resolveDefaultBackend, resolveRoutes } from "./routes.ts";
import { resolveSharedTexts } from "./shared-settings.ts";
import type { Subject } from "./subject.ts";
import { importsTls, PORTS_WITH_IMPORT, resolveTlsSecrets } from "./tls-secrets.ts";
import { recordedAnswers } from "./unread.ts";
import { hasKnownPorts, unusedIn } from "./unused.ts";
import { checkOwnValues, warnOfUnreadValues, type AnnotatedService } from "./values.ts";

/** What one Ingress asks for, checked without its siblings. */
export function resolve(
  ingressMember: IngressMember,
  recorded: Contribution | undefined,
  context: GroupContext,
): Resolved {
  const { ingress, parameters, state } = ingressMember;
  const member = keyOf(ingress);
  const tooLarge = context.unread.get(ingress);
  if (tooLarge) {
    const own = { member, uid: ingress.uid, order: 0, settings: {}, ports: [], targetGroups: [] };
    const draft = withFields(own, recordedAnswers(ingress, recorded, context));
    return { draft, diagnostics: [diagnoseIngress("error", member, tooLarge)] };
  }
  const report = new Report(member);
  checkClasses(ingressMember, context.group, report);
  for (const problem of unenforcedLimits(ingressMember, context.group, context.settings))
    report.warn(problem);
  const ofClasses = classAnnotationsOf(ingressMember, context.group);
  const fromClass = classTextsOf(parameters, report, ofClasses);
  const written = checkAnnotations("Ingress", ingress, fromClass.imposed, report);
  const texts = { ...ofClasses.defaults, ...written, ...fromClass.imposed };
  const read = reader([texts], context.settings);
  const isImporting = importsTls(ingress, read, { recorded, settings: context.settings }, report);
  const hasRequestedCertificate = !isImporting && usesRequestedCertificate(read, recorded, report);
  const ports = isImporting
    ? (read("listen-ports") ?? PORTS_WITH_IMPORT)
    : portsOf(read, hasRequestedCertificate);
  const subject = { ingress, texts, fromClass, ports, hasRequestedCertificate, recorded, context, report };

  if (context.group.id.length > LONGEST_TAG_VALUE) {
    report.error({
      code: "NameTooLong",
      field: ["metadata", "name"],
      message: `The namespace and name go in a tag, and are longer than its ${LONGEST_TAG_VALUE} characters.`,
      fix: "Give the Ingress a shorter name.",
    });
  }
  const imported = isImporting ? resolveTlsSecrets(subject) : undefined;
  const shared = resolveSharedTexts({
    ...subject,
    texts: checkOwnValues(subject),
    importedArns: imported?.arns,
  });
  const { services, ...routing } = builtRouting(subject);
  for (const problem of unusedIn(subject)) report.warn(problem);
  warnOfUnreadValues(subject, services);

  const sharesHosts = read(SHARE_HOSTS);
  const discovers =
    ports.some(isHttps) && !isImporting && !hasRequestedCertificate && read("certificate-arn").length === 0;
  const draft: Contribution = {
    member,
    uid: ingress.uid,
    order: read("group.order"),
    settings: parseSettings(shared),
    ...(fromClass.overrides && { overrides: parseSettings(fromClass.overrides) }),
    ports,
    ...(hasRequestedCertificate &&
      shared["certificate-arn"] && { requestedCertificate: shared["certificate-arn"] }),
    ...(discovers &&
      context.settings.certificateDiscovery === "best" && { discoveredFor: hostsOfIngress(ingress) }),
    ...(imported && { tls: imported.tls }),
    ...(sharesHosts?.length && { sharesHosts }),
    ...routing,
    // A class's choice is not recorded, so that it also binds the members that keep an earlier version.
    ...(read(COMPACT) && !(COMPACT in ofClasses.imposed) && { compact: true as const }),
    toJSON,
  };
  const { diagnostics } = report;
  // Closing paths is better than serving them open, but worse than authenticating them as before.
  const isTolerable =
    [...report.errorCodes].every((code) => code === CLOSED.code) && !authenticates(recorded);
  if (report.errorCodes.size > 0 && !isTolerable) return { draft, diagnostics };
  return { draft, candidate: state === "deleted" ? finalVersion(draft, recorded) : draft, diagnostics };
}

interface Routing extends Pick<Contribution, "rules" | "defaultBackend" | "targetGroups"> {
  readonly services: readonly AnnotatedService[];
}

function routingOf(subject: Subject): Routing {
  const backends = new Backends(subject);
  const rules = resolveRoutes(backends, subject);
  const defaultBackend = resolveDefaultBackend(backends, subject);
  const { targetGroups, services } = backends;
  return { rules, ...(defaultBackend && { defaultBackend }), targetGroups, services };
}

/**
 * Under ssl-redirect an HTTP listener has no rules, so the errors in those of an Ingress with no other port do no harm.
 * Its version then has no routes at all, because a misread route would be served if the redirect were removed.
 */
function builtRouting(subject: Subject): Routing {
  const { ingress, texts, ports, context, report } = subject;
  if (ports.some(isHttps) || !hasKnownPorts(texts)) return routingOf(subject);
  const own = new Report(keyOf(ingress));
  const routing = routingOf({ ...subject, report: own });
  if (own.errorCodes.size === 0 || !context.expects("redirect")) {
    report.addAll(own);
    return routing;
  }
  const effect = "This Ingress listens only on HTTP, so under ssl-redirect none of its rules is built.";
  report.addAsWarnings(own, effect);
  return { rules: [], targetGroups: [], services: routing.services };
}

function portsOf(read: Read, hasRequestedCertificate: boolean): readonly ListenPort[] {
  const hasCertificate = hasRequestedCertificate || read("certificate-arn").length > 0;
  const usual: ListenPort = hasCertificate
    ? { port: 443, protocol: "HTTPS" }
    : { port: 80, protocol: "HTTP" };
  return read("listen-ports") ?? [usual];
}

function authenticates(version: Contribution | undefined): boolean {
  return version !== undefined && version.ports.some(isHttps) && hasAuthentication(version);
}
