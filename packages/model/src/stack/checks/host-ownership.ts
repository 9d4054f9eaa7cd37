// With --host-ownership=enforce, no edit may add a host that belongs to another namespace. A version that had the host
// before is not refused for it: `enforceOwnership` leaves those rules out, and the member can still make other edits.

import { sum } from "es-toolkit";
import type { Contribution } from "../../spec/contribution.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { namespaceOf } from "../../spec/member.ts";
import { quote } from "../../spec/text.ts";
import type { Context } from "../context.ts";
import { routesByHost } from "../hosts/claims.ts";
import type { HostOwners } from "../hosts/owners.ts";
import type { Ownership } from "../hosts/ownership.ts";
import type { Merged } from "../merge.ts";
import { routesOn } from "../routing.ts";
import type { Check, CheckFailure } from "./check.ts";

export const MOST_HOSTS_REPORTED = 5;

export const hostsOfOthers: Check = ({ members, hosts }, context) => {
  if (!hosts?.isEnforced) return [];
  const addedBy = (version: Contribution): Ownership[] =>
    forbiddenHostsOf(version, hosts).filter(({ host }) => !hosts.hadBefore(version.member, host));
  return members.flatMap((version) =>
    addedBy(version)
      .slice(0, MOST_HOSTS_REPORTED)
      .map((ownership): CheckFailure => ({
        partOf: (it) => (it === version ? ownership.host : ""),
        problem: hostOwned(version, ownership, context),
      })),
  );
};

/** The hosts that the version names, and that its namespace may not serve. */
export function forbiddenHostsOf(version: Contribution, hosts: HostOwners): Ownership[] {
  return [...routesByHost(version).keys()].flatMap((host) =>
    hosts.permits(version.member, host) ? [] : (hosts.of(host) ?? []),
  );
}

/** It names the owners' namespaces, and nothing else of theirs. */
export function hostOwned(version: Contribution, ownership: Ownership, { words }: Context): Problem {
  const { host, owners, basis } = ownership;
  const namespace = namespaceOf(version.member);
  const reason = basis === "listed" ? `as ${words.hostOwners} says` : "which had it first";
  return {
    code: "HostOwned",
    field: routesByHost(version).get(host)?.field ?? words.fieldOf("routes"),
    message: `The host ${quote(host)} belongs to ${namespacesIn(owners)}, ${reason}.`,
    fix: `Use another host, or have its owner add ${namespace} to ${words.shareHosts}.`,
  };
}

export function namespacesIn(names: readonly string[]): string {
  const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
  return `namespace${names.length > 1 ? "s" : ""} ${names.slice(0, 3).join(", ")}${more}`;
}

/** Refuses the edit that would make `enforceOwnership` give up on a host. */
export const tooCostlyToProtect: Check = (merged, { words }) => {
  const closedIn = ({ listeners }: Merged): string[] =>
    listeners.flatMap((it) => routesOn(it).closedHosts ?? []).flatMap(({ member }) => member ?? []);
  const closed = merged.hosts?.isEnforced ? closedIn(merged) : [];
  if (closed.length === 0) return [];
  const owners = new Set(closed);
  const problem = {
    code: "TooLarge",
    field: words.fieldOf("routes"),
    message:
      "To keep one namespace's hosts from another's wider rule, too many of its own wider rules would have to be repeated for each host.",
    fix: `Use fewer rules that have a wildcard, a regular expression or no host, or ${words.useAnotherAlb}.`,
  };
  return [
    {
      partOf: ({ member, rules }) =>
        owners.has(member) ? String(sum(rules.map((it) => it.conditions.length))) : "",
      isWorseThan: (before) => closed.length > closedIn(before).length,
      problem,
    },
  ];
};
