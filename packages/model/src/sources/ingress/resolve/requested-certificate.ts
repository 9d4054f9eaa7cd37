// The certificate that LBC requested in ACM for an Ingress with create-acm-cert. Albedo uses it, and requests none.

import { hostsWithout } from "../../../spec/certificates.ts";
import type { Contribution } from "../../../spec/contribution.ts";
import { unreadable, type Lookup } from "../../../spec/facts.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps } from "../../../spec/ports.ts";
import { compare, shortHash } from "../../../spec/text.ts";
import { UNDISCOVERED_CERTIFICATE } from "../../../stack/certificates/discovery.ts";
import { annotationField, type Read } from "../annotations/read.ts";
import { INGRESS_OWNERSHIP } from "../identity.ts";
import { Report } from "../../common/report.ts";
import type { Subject } from "./subject.ts";

const NAME = "create-acm-cert";
const REQUESTS_NONE = "Albedo requests no certificates.";
const FIX = `Request one in ACM, name it in certificate-arn, and remove ${NAME}.`;

/**
 * An Ingress that is already served without the requested certificate does not get it. Earlier releases ignored the
 * annotation, and an upgrade must not replace their listeners or certificates.
 */
export function usesRequestedCertificate(
  read: Read,
  recorded: Contribution | undefined,
  report: Report,
): boolean {
  if (!read(NAME) || read("certificate-arn").length > 0) return false;
  if (recorded === undefined || recorded.requestedCertificate !== undefined) return true;
  // Without the annotation this Ingress would go from HTTPS to plain HTTP.
  if (read("listen-ports") === undefined && recorded.ports.some(isHttps)) return true;
  const message = `${NAME} has no effect, because this Ingress is already served without it. ${REQUESTS_NONE}`;
  report.warn({ code: "NotSupported", field: annotationField(NAME), message, fix: FIX });
  return false;
}

export function findRequestedCertificate(hosts: readonly string[], subject: Subject): Lookup {
  const { ingress, recorded, context, report } = subject;
  // Tags take a call for each certificate in the region, so they are read only until the record names one.
  if (recorded?.requestedCertificate !== undefined) {
    const issued = context.facts.read("certificates");
    if (issued === undefined) return { ids: [recorded.requestedCertificate] };
    if ("error" in issued) return unreadable("The certificates", "ACM", issued.error);
    const known = issued.value.find(({ arn }) => arn === recorded.requestedCertificate);
    if (known && !hostsWithout(hosts, [known])) return { ids: [known.arn] };
  }

  const fact = context.facts.read("requestedCertificates");
  if (fact === undefined) {
    const message = `${NAME} works only if LBC has already requested this Ingress's certificate. ${REQUESTS_NONE}`;
    report.warn({ code: "NotSupported", field: annotationField(NAME), message, fix: FIX });
    return { ids: [UNDISCOVERED_CERTIFICATE] };
  }
  if ("error" in fact) return unreadable("The certificates' tags", "ACM", fact.error);

  // The tag is TYPE/DOMAIN-HASH. Only the hash names the Ingress, whose hosts and group may have changed since.
  const suffix = `-${shortHash(keyOf(ingress)).slice(0, 8)}`;
  const own = fact.value
    .filter(({ tags }) => tags[INGRESS_OWNERSHIP.resourceTag]?.endsWith(suffix))
    .toSorted((a, b) => Number(b.isInUse) - Number(a.isInUse) || compare(a.arn, b.arn));
  const fitting = own.find((certificate) => !hostsWithout(hosts, [certificate]));
  if (fitting) return { ids: [fitting.arn] };
  const lack =
    own.length === 0
      ? "ACM has no issued certificate that LBC requested for this Ingress."
      : `The certificate that LBC requested does not cover ${hostsWithout(hosts, own.slice(0, 1))}.`;
  return { code: "CertificateNotFound", message: `${lack} ${REQUESTS_NONE}`, fix: FIX };
}
