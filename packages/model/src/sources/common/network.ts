// Finds the subnets and security groups that a member or its class names.

import { uniq } from "es-toolkit";
import type { LoadBalancerSpec } from "../../spec/alb.ts";
import { groupBy, rememberWeakly } from "../../spec/collections.ts";
import { FactReader, unreadable, type FactTypes, type Lookup, type Subnet } from "../../spec/facts.ts";
import { compare, lookUp, quote } from "../../spec/text.ts";
import type { Context } from "../../stack/context.ts";
import { chooseSubnets, layoutProblem } from "../../stack/subnets.ts";

type Known = Pick<Context, "facts" | "settings">;

const MOST_NAMES_SHOWN = 6;

const indexOf = rememberWeakly((groups: FactTypes["securityGroups"]) => ({
  byId: groupBy(groups, ({ id }) => id),
  byName: groupBy(groups, ({ tags }) => tags["Name"]),
}));

export function findSecurityGroups(names: readonly string[], facts: FactReader): Lookup {
  if (names.length === 0) return { ids: [] };
  const fact = facts.read("securityGroups");
  if (fact === undefined) return { ids: uniq(names) };
  if ("error" in fact) return unreadable("The VPC's security groups", "EC2", fact.error);

  const idsOf = (name: string): string[] =>
    (indexOf(fact.value)[name.startsWith("sg-") ? "byId" : "byName"].get(name) ?? [])
      .map(({ id }) => id)
      .sort(compare);
  const missing = names.filter((name) => idsOf(name).length === 0);
  for (const name of missing) if (/^sg-[0-9a-f]{1,32}$/.test(name)) facts.unlistedSecurityGroups.add(name);
  if (missing.length > 0) return notFound("SecurityGroupNotFound", "security group", missing);
  return { ids: uniq(names.flatMap(idsOf)) };
}

/** A name that matches no group is not an error, because the other tool may not have created its group yet. */
export function findUnmanagedSecurityGroups(names: readonly string[], facts: FactReader): Lookup {
  const ids = names.filter((name) => name.startsWith("sg-"));
  const fact = ids.length < names.length ? facts.read("securityGroups") : undefined;
  if (fact && "error" in fact) return unreadable("The VPC's security groups", "EC2", fact.error);
  const named = names.flatMap((name) => (fact && indexOf(fact.value).byName.get(name)) ?? []);
  return { ids: uniq([...ids, ...named.map(({ id }) => id)]).sort(compare) };
}

export function findSubnets(names: readonly string[], { facts, settings }: Known, field = "subnets"): Lookup {
  const fact = facts.read("subnets");
  if (fact === undefined) return { ids: names };
  if ("error" in fact) return unreadable("The VPC's subnets", "EC2", fact.error);

  const subnets = fact.value.toSorted((a, b) => compare(a.id, b.id));
  const chosen = new Set<Subnet>();
  const missing: string[] = [];
  for (const name of names) {
    const matches = subnets.filter(
      ({ id, tags }) => name === (name.startsWith("subnet-") ? id : tags["Name"]),
    );
    // Subnets may share a name, and each use of it takes the next one.
    const subnet = matches.find((match) => !chosen.has(match)) ?? matches[0];
    if (subnet) chosen.add(subnet);
    else missing.push(name);
  }
  if (missing.length > 0) return notFound("SubnetNotFound", "subnet", missing);

  const flaw = layoutProblem([...chosen], settings);
  if (flaw === undefined) return { ids: [...chosen].map(({ id }) => id) };
  return {
    code: "UnusableSubnets",
    message: `${field} is ${quote(names.join(","))}: ${flaw}.`,
    fix: "Name one subnet in each of two or more availability zones.",
  };
}

/** Chooses among the subnets that have one of the listed values for each key. */
export function selectSubnets(
  selector: Readonly<Record<string, readonly string[]>>,
  ipAddressType: LoadBalancerSpec["ipAddressType"],
  { facts, settings }: Known,
  { selectedBy, field } = {
    selectedBy: "the class's parameters select",
    field: "subnets.tags in the parameters",
  },
): Lookup {
  const fact = facts.read("subnets");
  if (fact === undefined) return { ids: [] };
  if ("error" in fact) return unreadable("The VPC's subnets", "EC2", fact.error);
  const candidates = fact.value.filter(({ tags }) =>
    Object.entries(selector).every(([key, values]) => values.some((value) => value === lookUp(tags, key))),
  );
  const choice = chooseSubnets(candidates, ipAddressType, settings);
  if ("ids" in choice) return choice;
  return {
    code: "SubnetDiscoveryFailed",
    message: `Of the subnets that ${selectedBy} by tag, ${choice.reasons}.`,
    fix: `Tag a usable subnet in each of two availability zones, or change ${field}.`,
  };
}

function notFound(code: string, noun: string, names: readonly string[]): Lookup {
  return {
    code,
    message: `No ${noun} in the VPC has the id or Name tag ${uniq(names).slice(0, MOST_NAMES_SHOWN).map(quote).join(" or ")}.`,
    fix: `Correct the id or name, or create the ${noun}.`,
  };
}
