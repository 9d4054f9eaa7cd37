// An ALB picks a certificate by its names and its key, whoever signed it. So a tenant could sign a certificate for a
// sibling's host, and that host's clients would get it.

import { append } from "../../spec/collections.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { isTrusted, namesCovering, type ImportedCertificate } from "../../spec/imports.ts";
import { namespaceOf } from "../../spec/member.ts";
import { hasHttpsPort, isHttps } from "../../spec/ports.ts";
import { quote } from "../../spec/text.ts";
import { limits } from "../../spec/limits.ts";
import type { Context } from "../context.ts";
import { certificatesOf, routedHostsOf } from "../imports.ts";
import type { Listener } from "../merge.ts";
import type { Check, CheckFailure } from "./check.ts";

const CODE = "UntrustedCertificate";
const TRUST = "have an operator add its authority to --trusted-certificate-fingerprints";

export const untrustedCertificates: Check = ({ listeners }, context) =>
  context.imports ? listeners.filter(isHttps).flatMap((listener) => failuresOn(listener, context)) : [];

function failuresOn({ port, members }: Listener, context: Context): CheckFailure[] {
  const { imports, settings, attached, words } = context;
  const held = members.flatMap((holder) =>
    certificatesOf(holder)
      .flatMap((arn) => imports?.withArn(arn) ?? [])
      .filter((it) => !isTrusted(it, settings.trustedCertificateFingerprints))
      .map((certificate) => ({ holder, certificate })),
  );
  if (held.length === 0) return [];
  const served = servedByName(members);

  const failureOf = (holder: Contribution, { arn, names }: ImportedCertificate): CheckFailure | undefined => {
    const namespace = namespaceOf(holder.member);
    const isOwn = (version: Contribution): boolean => namespaceOf(version.member) === namespace;
    const holds = (version: Contribution): boolean =>
      isOwn(version) && hasHttpsPort(version.ports, port) && certificatesOf(version).includes(arn);
    for (const name of names) {
      const direct = served.get(name) ?? [];
      const servesItself = direct.some(({ version, host }) => isOwn(version) && host === name);
      // Only the ALB's owner knows which other hosts its rules and other stacks serve.
      if (attached && !servesItself) {
        const message = `A certificate that no public authority signed covers ${quote(name)}, which namespace ${namespace} does not serve on this ALB. The ALB's owner may serve that host.`;
        const fix = `Issue the certificate only for this ${words.kind}'s hosts, or ${TRUST}.`;
        return { partOf: (it) => (holds(it) ? arn : ""), problem: { code: CODE, field, message, fix } };
      }
      const byWildcard = servesItself
        ? []
        : wildcardsOver(name).flatMap((it) => served.get(it)?.filter(({ host }) => host === it) ?? []);
      const isRival = ({ version }: { readonly version: Contribution }): boolean => !isOwn(version);
      const rival = direct.find(isRival) ?? byWildcard.find(isRival);
      if (!rival) continue;
      const routes = (version: Contribution): boolean =>
        !isOwn(version) && hasHttpsPort(version.ports, port) && routedHostsOf(version).includes(rival.host);
      return {
        partOf: (version) => (holds(version) ? arn : routes(version) ? rival.host : ""),
        problem: {
          code: CODE,
          field,
          message: `Namespace ${namespace} has a certificate for ${quote(name)} that no public authority signed, and another namespace serves a host of that name on port ${port}. That host's clients could get this certificate.`,
          fix: `Issue the certificate only for the hosts of namespace ${namespace}, or ${TRUST}.`,
        },
      };
    }
    return undefined;
  };
  const field = words.fieldOf("tls");
  const failures: CheckFailure[] = [];
  for (const { holder, certificate } of held) {
    const failure = failures.length < limits.diagnosticsPerMember && failureOf(holder, certificate);
    if (failure) failures.push(failure);
  }
  return failures;
}

/** By the name that a certificate would need, the hosts that it would cover. Each namespace is listed at most twice. */
function servedByName(
  members: readonly Contribution[],
): Map<string, { version: Contribution; host: string }[]> {
  const served = new Map<string, { version: Contribution; host: string }[]>();
  const seen = new Set<string>();
  for (const version of members) {
    for (const host of routedHostsOf(version)) {
      for (const name of namesCovering(host)) {
        const slot = `${name} ${name === host} ${namespaceOf(version.member)}`;
        if (!seen.has(slot)) append(served, name, { version, host });
        seen.add(slot);
      }
    }
  }
  return served;
}

/** In an ALB's rule, a wildcard stands for any number of labels. */
function wildcardsOver(name: string): string[] {
  const labels = name.split(".");
  return labels.slice(1).map((_, at) => ["*", ...labels.slice(at + 1)].join("."));
}
