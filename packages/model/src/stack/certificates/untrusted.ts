// An ALB picks a certificate by its names and its key, whoever signed it. So a tenant could sign a certificate for a
// sibling's host, and that host's clients would get it. This file finds such certificates on one listener.

import { uniq } from "es-toolkit";
import { groupBy, rememberWeakly, uniqueBy } from "../../spec/collections.ts";
import { answersOf, type Contribution } from "../../spec/contribution.ts";
import { isTrusted, namesCovering } from "../../spec/imports.ts";
import { namespaceOf } from "../../spec/member.ts";
import { hostsOf } from "../attached/hosts.ts";
import type { Context } from "../context.ts";
import type { HostOwners } from "../hosts/owners.ts";
import type { Ownership } from "../hosts/ownership.ts";
import { certificatesOf, routedHostsOf } from "../imports.ts";

/** An import that no trusted authority signed, and that the clients of somebody else could get. */
export interface UntrustedCertificate {
  /** The namespace that has the certificate. */
  readonly namespace: string;
  readonly arn: string;
  /** The certificate's name that is at fault. */
  readonly name: string;
  /**
   * - `ownersHost`: it covers a host that an operator has given to another namespace, which serves it.
   * - `listedHost`: the same, before that namespace serves it. Only if host ownership is enforced.
   * - `host`: it covers another namespace's host.
   * - `unknownHost`: its own namespace does not serve the name, and another namespace or the ALB's owner may.
   */
  readonly covers: "ownersHost" | "listedHost" | "host" | "unknownHost";
  readonly host?: string;
}

/** Whether the version sends requests to a backend by a rule with no host, a regular expression or a default backend. */
const servesAnyHost = rememberWeakly((version: Contribution) =>
  answersOf(version).some(
    (it) => it.action.type === "forward" && (!("conditions" in it) || hostsOf(it.conditions).length === 0),
  ),
);

/** Where a version's rules name no host, the hosts for which it wants a certificate stand in. */
export const servedHostsOf = rememberWeakly((version: Contribution): readonly string[] =>
  servesAnyHost(version)
    ? uniq([...routedHostsOf(version), ...(version.tls?.hosts ?? version.discoveredFor ?? [])])
    : routedHostsOf(version),
);

/** `members` are those of one HTTPS listener. */
export function untrustedCertificatesOf(
  members: readonly Contribution[],
  hosts: HostOwners | undefined,
  { imports, settings, stack: { hostRules, parent }, attached }: Context,
): UntrustedCertificate[] {
  if (!imports) return [];
  // The parent's namespace owns the listeners, and so may give any of their hosts a certificate.
  const tenants = members.filter(({ member }) => namespaceOf(member) !== (parent && namespaceOf(parent)));
  const held = tenants.flatMap((holder) =>
    certificatesOf(holder)
      .flatMap((arn) => imports.withArn(arn) ?? [])
      .filter((it) => !isTrusted(it, settings.trustedCertificateFingerprints))
      .map(({ arn, names }) => ({ namespace: namespaceOf(holder.member), arn, names })),
  );
  if (held.length === 0) return [];

  const listingOf = (host: string): Ownership | undefined => {
    const ownership = hostRules && hosts?.of(host);
    return ownership?.basis === "listed" ? ownership : undefined;
  };
  const listedByWildcard = groupBy(hostRules?.owners ?? [], ({ host }) => namesCovering(host).at(-1));
  const [all, listed] = [new HostIndex(), new HostIndex()];
  for (const version of members) {
    const namespace = namespaceOf(version.member);
    for (const host of servedHostsOf(version)) {
      all.add(host, namespace);
      if (listingOf(host)?.owners.includes(namespace)) listed.add(host, namespace);
    }
  }
  const withAnyHost = uniq(members.filter(servesAnyHost).map(({ member }) => namespaceOf(member)));

  const faultOf = (
    namespace: string,
    names: readonly string[],
  ): Omit<UntrustedCertificate, "namespace" | "arn"> | undefined => {
    const isOwn = (name: string): boolean => {
      const listing = listingOf(name);
      if (listing?.permitted.has(namespace)) return true;
      // Unless ownership is enforced, a namespace keeps a host that it serves, whoever is listed for it.
      return all.isServed(name, namespace) && !(listing && hosts?.isEnforced);
    };
    for (const name of listed.isEmpty ? [] : names) {
      const host = listed.hostOfOthers(name, namespace, isOwn);
      if (host !== undefined && !isOwn(host)) return { name, covers: "ownersHost", host };
    }
    for (const name of names) {
      // Only the owner of an attached ALB knows which other hosts it serves.
      if (attached && !all.isServed(name, namespace)) return { name, covers: "unknownHost" };
      const host = all.hostOfOthers(name, namespace, isOwn);
      if (host !== undefined) return { name, covers: "host", host };
    }
    for (const name of hostRules && hosts?.isEnforced ? names : []) {
      const covered = [name, ...(listedByWildcard.get(name) ?? []).map(({ host }) => host)];
      if (covered.some((host) => listingOf(host) && !isOwn(host))) return { name, covers: "listedHost" };
    }
    if (withAnyHost.every((it) => it === namespace)) return undefined;
    // Private authorities often put a plain word in the common name.
    const name = names.find((it) => it.includes(".") && !namesCovering(it).some(isOwn));
    return name === undefined ? undefined : { name, covers: "unknownHost" };
  };
  return uniqueBy(held, keyOf).flatMap(({ namespace, arn, names }) => {
    const fault = faultOf(namespace, names);
    return fault ? { namespace, arn, ...fault } : [];
  });
}

/** A certificate that came first must not keep a host from the owner that an operator lists. So the listener does without it. */
export function withoutOverruled(
  members: readonly Contribution[],
  untrusted: readonly UntrustedCertificate[],
): readonly Contribution[] {
  const overruled = new Set(untrusted.filter(({ covers }) => covers === "ownersHost").map(keyOf));
  if (overruled.size === 0) return members;
  return members.map((version) => {
    const { certificates } = version.settings;
    if (!certificates) return version;
    const namespace = namespaceOf(version.member);
    const value = certificates.value.filter((arn) => !overruled.has(keyOf({ namespace, arn })));
    return { ...version, settings: { ...version.settings, certificates: { ...certificates, value } } };
  });
}

function keyOf({ namespace, arn }: Pick<UntrustedCertificate, "namespace" | "arn">): string {
  return `${namespace} ${arn}`;
}

/** By name, and then by namespace, a host that the namespace serves. */
type HostsByName = Map<string, Map<string, string>>;

class HostIndex {
  /** Under the host itself. */
  readonly #exact: HostsByName = new Map();
  /** Under each name by which a certificate would cover the host. */
  readonly #covered: HostsByName = new Map();
  /** Only the wildcards, each under what follows its `*`. */
  readonly #bySuffix: HostsByName = new Map();

  get isEmpty(): boolean {
    return this.#exact.size === 0;
  }

  add(host: string, namespace: string): void {
    const put = (index: HostsByName, name: string): void =>
      void index.set(name, (index.get(name) ?? new Map<string, string>()).set(namespace, host));
    put(this.#exact, host);
    if (host.startsWith("*.")) put(this.#bySuffix, host.slice(1));
    for (const name of namesCovering(host)) put(this.#covered, name);
  }

  isServed(host: string, namespace: string): boolean {
    return this.#exact.get(host)?.has(namespace) ?? false;
  }

  /** A host of another namespace whose clients could get a certificate with this name. */
  hostOfOthers(name: string, namespace: string, isOwn: (name: string) => boolean): string | undefined {
    const ofOthers = (byNamespace: ReadonlyMap<string, string> | undefined): string | undefined => {
      for (const [other, host] of byNamespace ?? []) if (other !== namespace) return host;
      return undefined;
    };
    const covered = ofOthers(this.#covered.get(name));
    if (covered !== undefined || this.#bySuffix.size === 0) return covered;
    // In an ALB's rule, a wildcard stands for any number of labels.
    for (let dot = name.indexOf("."); dot >= 0; dot = name.indexOf(".", dot + 1)) {
      const wildcard = ofOthers(this.#bySuffix.get(name.slice(dot)));
      if (wildcard !== undefined) return isOwn(name) ? undefined : wildcard;
    }
    return undefined;
  }
}
