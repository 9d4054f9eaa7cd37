// The certificates of an Ingress that has the Secrets of spec.tls imported.

import { partition, uniq } from "es-toolkit";
import type { Contribution } from "../../../spec/contribution.ts";
import { UNUSABLE_SECRET, AWAITS_CERTIFICATE, uncovered, type Imports } from "../../../spec/imports.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import type { Settings } from "../../../spec/settings.ts";
import { quote } from "../../../spec/text.ts";
import { certificatesOf, importedArns } from "../../../stack/imports.ts";
import { memberReader, type ClassMember, type GroupClasses } from "../annotations/class.ts";
import { textsOf, unusedAnnotation, type Read } from "../annotations/read.ts";
import type { Ingress } from "../objects.ts";
import type { Report } from "../../common/report.ts";
import { discover, hostsOfIngress } from "./discovered-certificates.ts";
import type { Subject } from "./subject.ts";

const NAME = "albedo.ingress/import-tls";
const HTTPS_PORT = 443;
/** Each Secret takes a watch and a place in ACM. An ALB holds 25 certificates by default. */
const MOST_SECRETS = 100;

/** cert-manager's HTTP-01 challenge needs port 80. */
export const PORTS_WITH_IMPORT: readonly ListenPort[] = [
  { port: 80, protocol: "HTTP" },
  { port: HTTPS_PORT, protocol: "HTTPS" },
];

const NO_IMPORTS: Imports = { stateOf: () => ({ replaced: [] }), withArn: () => undefined };

function asksForImport(ingress: Ingress, read: Read): boolean {
  return ingress.tlsSecrets !== undefined && read(NAME) && read("certificate-arn").length === 0;
}

function secretsNamedBy({ namespace, tlsSecrets = [] }: Ingress): string[] {
  return uniq(tlsSecrets.map(({ name }) => keyOf({ namespace, name })));
}

/** The key of every Secret that the Ingress asks to have imported. */
export function tlsSecretsOf(member: ClassMember, group: GroupClasses, settings: Settings): string[] {
  const { ingress } = member;
  if (!settings.importTlsSecrets || !asksForImport(ingress, memberReader(member, group, settings))) return [];
  return secretsNamedBy(ingress).slice(0, MOST_SECRETS);
}

export function importsTls(
  ingress: Ingress,
  read: Read,
  { recorded, settings }: { readonly recorded: Contribution | undefined; readonly settings: Settings },
  report: Report,
): boolean {
  if (!asksForImport(ingress, read)) {
    // A class asks for all of its Ingresses, and many of them may have no Secret.
    if (read(NAME) && NAME in textsOf(ingress)) {
      const reason = ingress.tlsSecrets ? "certificate-arn is set" : "spec.tls names no Secret";
      report.warn(unusedAnnotation(NAME, reason, "Remove it."));
    }
    return false;
  }
  if (settings.importTlsSecrets) return true;
  const problem = unusedAnnotation(
    NAME,
    "the controller runs with --import-tls-secrets off",
    "Switch that on, or remove it and name a certificate in certificate-arn.",
  );
  // Without its import this Ingress would lose HTTPS, and with that its authentication.
  if (recorded?.tls) report.error({ ...problem, code: "InvalidAnnotation" });
  else report.warn(problem);
  return false;
}

/** The version's references to Secrets, and the ARNs that they stand for now. Undefined without an HTTPS port. */
export function resolveTlsSecrets(
  subject: Subject,
): { readonly tls: NonNullable<Contribution["tls"]>; readonly arns: readonly string[] } | undefined {
  const { ingress, texts, ports, recorded, context, report } = subject;
  if (!ports.some(isHttps)) return undefined;
  const { imports = NO_IMPORTS } = context;
  const secrets = secretsNamedBy(ingress);
  if (secrets.length > MOST_SECRETS) {
    const message = `spec.tls names more than ${MOST_SECRETS} Secrets.`;
    report.error({
      code: "TooLarge",
      field: ["spec", "tls"],
      message,
      fix: "Put several hosts in one certificate.",
    });
    return undefined;
  }
  const hosts = hostsOfIngress(ingress);
  const imported = importedArns({ secrets, hosts }, certificatesOf(recorded), imports);
  warnOfSecrets(subject, imports);

  const awaited = new Set(
    ingress.tlsSecrets
      ?.filter(({ name }) => !imports.stateOf(keyOf({ namespace: ingress.namespace, name })).current)
      .flatMap((entry) => (entry.hosts.length > 0 ? entry.hosts : hosts)),
  );
  const bare = uncovered(
    hosts,
    imported.flatMap((arn) => imports.withArn(arn) ?? []),
  );
  const [waiting, others] = partition(bare, (host) => awaited.has(host));
  const discovered = uniq(others.flatMap((host) => discoverIfAny(host, subject)));
  // At a takeover no record says which certificates serve these hosts meanwhile, and LBC found them by discovery.
  const isTakeover = !recorded && context.served.has(keyOf(ingress));
  const meanwhile = isTakeover ? waiting.flatMap((host) => discoverIfAny(host, subject)) : [];
  return {
    tls: {
      secrets,
      hosts,
      ...(discovered.length > 0 && { discovered }),
      ...(!("listen-ports" in texts) && { authenticatesOn: HTTPS_PORT }),
    },
    arns: uniq([...imported, ...discovered, ...meanwhile]),
  };
}

/** A host that no Secret covers keeps the certificate that it would have without import. It need not have one. */
function discoverIfAny(host: string, subject: Subject): readonly string[] {
  const lookup = discover([host], subject);
  if ("ids" in lookup) return lookup.ids;
  if (lookup.code !== "CertificateNotFound")
    subject.report.error({ ...lookup, field: ["spec", "rules"], recheck: true });
  return [];
}

function warnOfSecrets({ ingress, report }: Subject, imports: Imports): void {
  for (const { name, hosts, index } of ingress.tlsSecrets ?? []) {
    const secret = keyOf({ namespace: ingress.namespace, name });
    const { current, problem } = imports.stateOf(secret);
    const field = ["spec", "tls", index, "secretName"];
    if (problem && current) {
      const code = problem.code === AWAITS_CERTIFICATE ? UNUSABLE_SECRET : problem.code;
      report.warn({
        ...problem,
        code,
        field,
        effect: "The certificate that was last imported keeps serving.",
      });
    } else if (problem) {
      report.warn({ ...problem, field });
    }
    const [host] = current ? uncovered(hosts, [current]) : [];
    if (host === undefined) continue;
    report.warn({
      code: "HostNotInCertificate",
      field: ["spec", "tls", index, "hosts"],
      message: `The certificate of Secret ${secret} does not cover ${quote(host)}.`,
      fix: "Issue the certificate for that host too, or take the host out of this entry.",
    });
  }
}
