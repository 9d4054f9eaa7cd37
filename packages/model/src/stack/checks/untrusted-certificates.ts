// An ALB picks a certificate by its names and its key, whoever signed it. So a tenant could sign a certificate for a
// sibling's host, and that host's clients would get it.

import { groupBy, uniqueBy } from "../../spec/collections.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { isTrusted, namesCovering, type ImportedCertificate } from "../../spec/imports.ts";
import { limits } from "../../spec/limits.ts";
import { namespaceOf } from "../../spec/member.ts";
import { hasHttpsPort, isHttps } from "../../spec/ports.ts";
import { quote } from "../../spec/text.ts";
import type { Context } from "../context.ts";
import type { Tenure } from "../hosts/tenure.ts";
import { certificatesOf, routedHostsOf } from "../imports.ts";
import type { Listener } from "../merge.ts";
import type { Check, CheckFailure } from "./check.ts";

const TRUST = "have an operator add its authority to --trusted-certificate-fingerprints";

/** By name, and then by namespace, a host that the namespace serves. */
type HostIndex = Map<string, Map<string, string>>;

interface ServedHosts {
  /** Under the host itself. */
  readonly exact: HostIndex;
  /** Under each name by which a certificate would cover the host. */
  readonly covered: HostIndex;
  /** Only the wildcards, each under what follows its `*`. */
  readonly bySuffix: HostIndex;
}

export const untrustedCertificates: Check = ({ listeners }, context) =>
  context.imports ? listeners.filter(isHttps).flatMap((listener) => failuresOn(listener, context)) : [];

function failuresOn({ port, members, hosts }: Listener, context: Context): CheckFailure[] {
  const { imports, settings } = context;
  const held = members.flatMap((holder) =>
    certificatesOf(holder)
      .flatMap((arn) => imports?.withArn(arn) ?? [])
      .filter((it) => !isTrusted(it, settings.trustedCertificateFingerprints))
      .map((certificate) => ({ namespace: namespaceOf(holder.member), certificate })),
  );
  if (held.length === 0) return [];
  const served = { ...servedHostsOf(members), listed: listedHostsOf(hosts, context) };
  return uniqueBy(held, ({ namespace, certificate }) => `${namespace} ${certificate.arn}`)
    .flatMap(
      ({ namespace, certificate }) => failureOf(namespace, certificate, { port, served }, context) ?? [],
    )
    .slice(0, limits.diagnosticsPerMember);
}

function failureOf(
  namespace: string,
  { arn, names }: ImportedCertificate,
  {
    port,
    served,
  }: { readonly port: number; readonly served: ServedHosts & { readonly listed: ListedHosts } },
  { attached, words }: Context,
): CheckFailure | undefined {
  const failure = (message: string, rivalHost?: string): CheckFailure => ({
    partOf(version) {
      if (!hasHttpsPort(version.ports, port)) return "";
      if (namespaceOf(version.member) === namespace) return certificatesOf(version).includes(arn) ? arn : "";
      return rivalHost !== undefined && routedHostsOf(version).includes(rivalHost) ? rivalHost : "";
    },
    problem: {
      code: "UntrustedCertificate",
      field: words.fieldOf("tls"),
      message,
      fix: `Issue the certificate only for the hosts of namespace ${namespace}, or ${TRUST}.`,
    },
  });
  const hostOfOthers = (byNamespace: ReadonlyMap<string, string> | undefined): string | undefined => {
    for (const [other, host] of byNamespace ?? []) if (other !== namespace) return host;
    return undefined;
  };

  const subject = (name: string): string =>
    `Namespace ${namespace} has a certificate for ${quote(name)} that no trusted authority signed`;

  for (const name of names) {
    const isOwnHost = served.exact.get(name)?.has(namespace) ?? false;
    // Only the owner of an attached ALB knows which other hosts it serves.
    if (attached && !isOwnHost)
      return failure(`${subject(name)}, and does not serve that host. The ALB's owner may.`);
    let rivalHost = hostOfOthers(served.covered.get(name));
    // In an ALB's rule, a wildcard stands for any number of labels.
    if (!isOwnHost && served.bySuffix.size > 0) {
      for (let dot = name.indexOf("."); dot >= 0; dot = name.indexOf(".", dot + 1))
        rivalHost ??= hostOfOthers(served.bySuffix.get(name.slice(dot)));
    }
    if (rivalHost !== undefined)
      return failure(
        `${subject(name)}. On port ${port}, the clients of another namespace's host could get it.`,
        rivalHost,
      );
    // Otherwise the certificate would keep a listed host's owner from ever starting to serve it.
    if (served.listed(name).some(({ permitted }) => !permitted.has(namespace)))
      return failure(
        `${subject(name)}, and ${words.hostOwners} gives a host of that name to another namespace.`,
      );
  }
  return undefined;
}

/** Gives the hosts that a certificate's name covers, and whose owners an operator has named. */
type ListedHosts = (name: string) => Tenure[];

/** `hosts` is absent unless host ownership is enforced. */
function listedHostsOf(hosts: Listener["hosts"], { stack }: Context): ListedHosts {
  if (!hosts || !stack.hostRules) return () => [];
  const byWildcard = groupBy(stack.hostRules.owners, ({ host }) => namesCovering(host).at(-1));
  return (name) =>
    [name, ...(byWildcard.get(name) ?? []).map(({ host }) => host)]
      .flatMap((host) => hosts.of(host) ?? [])
      .filter(({ basis }) => basis === "listed");
}

function servedHostsOf(members: readonly Contribution[]): ServedHosts {
  const served: ServedHosts = { exact: new Map(), covered: new Map(), bySuffix: new Map() };
  const add = (index: HostIndex, name: string, namespace: string, host: string): void =>
    void index.set(name, (index.get(name) ?? new Map<string, string>()).set(namespace, host));
  for (const version of members) {
    const namespace = namespaceOf(version.member);
    for (const host of routedHostsOf(version)) {
      add(served.exact, host, namespace, host);
      if (host.startsWith("*.")) add(served.bySuffix, host.slice(1), namespace, host);
      for (const name of namesCovering(host)) add(served.covered, name, namespace, host);
    }
  }
  return served;
}
