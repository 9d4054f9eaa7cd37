// Decides whose one host is, from the operators' rules and all claims to the host.

import { uniq } from "es-toolkit";
import { wildcardsOver } from "../../routing/hosts.ts";
import { groupBy, rememberWeakly } from "../../spec/collections.ts";
import type { HostClaim, HostRules, Standing } from "../../spec/host-ownership.ts";
import { namespaceOf } from "../../spec/member.ts";
import { compare } from "../../spec/text.ts";

export interface Ownership {
  readonly host: string;
  /** Sorted. Several if an operator names them, or if nothing tells which of them was served first. */
  readonly owners: readonly string[];
  /** Why they own it: an operator names them, or theirs are the strongest claims. */
  readonly basis: "listed" | Standing;
  /** The owners, and the namespaces with which the host is shared. */
  readonly permitted: ReadonlySet<string>;
  readonly claims: readonly HostClaim[];
}

const STRONGEST_FIRST = ["holder", "later", "presumed", "asking"] as const;

/** Undefined if the host is nobody's. */
export function ownershipOf(
  host: string,
  claims: readonly HostClaim[],
  rules?: HostRules,
): Ownership | undefined {
  const listed = rules ? listedOwnersOf(host, rules) : [];
  const basis =
    listed.length > 0
      ? "listed"
      : STRONGEST_FIRST.find((it) => claims.some(({ standing }) => standing === it));
  if (basis === undefined) return undefined;
  const strongest = claims.filter(({ standing }) => standing === basis);
  const winners = basis === "asking" ? [firstOf(strongest)] : strongest;
  const owners = new Set([...listed, ...winners.map(({ member }) => namespaceOf(member))]);
  const shared = claims.flatMap((it) => (owners.has(namespaceOf(it.member)) ? it.sharedWith : []));
  const permitted = new Set([...owners, ...shared, ...(rules?.sharedWith ?? [])]);
  return { host, owners: [...owners].sort(compare), basis, permitted, claims };
}

/**
 * Of members that ask at once, the oldest. The API server sets that time, whereas a tenant picks its own order.
 * If they are equally old, as in files, one that shares the host with another of them goes first.
 */
function firstOf(claims: readonly HostClaim[]): HostClaim {
  const asking = new Set(claims.map(({ member }) => namespaceOf(member)));
  const timeOf = ({ createdAt = "unknown" }: HostClaim): string => createdAt;
  const sharersOf = ({ sharedWith }: HostClaim): number => sharedWith.filter((it) => asking.has(it)).length;
  return claims.reduce((a, b) =>
    (compare(timeOf(a), timeOf(b)) || sharersOf(b) - sharersOf(a) || compare(a.member, b.member)) <= 0
      ? a
      : b,
  );
}

const listedByHost = rememberWeakly(({ owners }: HostRules) => groupBy(owners, ({ host }) => host));

function listedOwnersOf(host: string, rules: HostRules): string[] {
  if (rules.owners.length === 0) return [];
  const byHost = listedByHost(rules);
  const entries = [host, ...wildcardsOver(host)].map((it) => byHost.get(it)).find((it) => it !== undefined);
  return uniq((entries ?? []).map(({ namespace }) => namespace));
}
