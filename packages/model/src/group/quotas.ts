// An ALB's quotas are counted before any write, so that the member that would exceed one is refused, and no other.

import { sum } from "../collections.ts";
import type { Context } from "../context.ts";
import { answersOf, idOfTarget, targetsIn, type Contribution } from "../contribution.ts";
import type { Quotas } from "../facts.ts";
import { split } from "../rules/split.ts";
import type { AlbSpec } from "../spec.ts";
import { assemble } from "./assemble.ts";
import { fault, type Fault } from "./fault.ts";
import type { Merged } from "./merge.ts";
import { routingOf } from "./routing.ts";

interface Counted {
  readonly noun: string;
  readonly fix: string;
  readonly used: (spec: AlbSpec) => number;
  /** No less than the member adds to `used`. It spares most builds from assembling a spec for each attempt. */
  readonly atMost: (member: Contribution) => number;
}

const RAISE = "Ask AWS to raise the quota, or move this Ingress to another group.";

const COUNTED: Readonly<Record<keyof Quotas, Counted>> = {
  listeners: {
    noun: "listeners",
    fix: RAISE,
    used: ({ listeners }) => listeners.length,
    atMost: ({ ports }) => ports.length,
  },
  rules: {
    noun: "rules",
    fix: RAISE,
    used: ({ listeners }) => sum(listeners.map(({ rules }) => rules.length)),
    atMost: ({ ports, rules }) =>
      ports.length *
      sum(
        rules
          .map(({ conditions }) => split(conditions))
          .map((parts) => ("value" in parts ? parts.value.length : 1)),
      ),
  },
  targetGroups: {
    noun: "target groups",
    fix: "AWS does not raise this quota. Move this Ingress to another group.",
    used: ({ listeners }) =>
      new Set(
        listeners
          .flatMap(({ rules, defaultActions }) => [
            ...defaultActions,
            ...rules.flatMap(({ actions }) => actions),
          ])
          .flatMap(targetsIn)
          .map(idOfTarget),
      ).size,
    atMost: (member) => sum(answersOf(member).map(({ action }) => targetsIn(action).length)),
  },
  certificates: {
    noun: "certificates in its listeners' lists",
    fix: RAISE,
    // AWS exempts a default certificate, but each listener's list holds it again, and that entry is taken to count.
    used: ({ listeners }) => sum(listeners.map(({ certificates = [] }) => certificates.length)),
    atMost: ({ claims, overrides, ports }) =>
      ports.length * (JSON.stringify([claims, overrides]).match(/certificate\//g)?.length ?? 0),
  },
};

const NAMES = Object.keys(COUNTED) as (keyof Quotas)[];
const bounds = new WeakMap<Contribution, Required<Quotas>>();

export function quotaUse(spec: AlbSpec): Required<Quotas> {
  return byQuota(({ used }) => used(spec));
}

export function quotasExceeded(merged: Merged, context: Context): Fault[] {
  const limits = context.facts.known("quotas") ?? {};
  const atRisk = NAMES.filter(
    (name) =>
      limits[name] !== undefined &&
      sum(merged.members.map((member) => boundsOf(member)[name])) > limits[name],
  );
  if (atRisk.length === 0) return [];
  const spec = assemble(
    merged,
    merged.listeners.map((listener) => routingOf(listener, [])),
    context,
  );

  return atRisk.flatMap((name): Fault[] => {
    const { noun, fix, used } = COUNTED[name];
    const count = spec ? used(spec) : 0;
    if (count <= (limits[name] ?? Infinity)) return [];
    const message = `The ALB of group ${context.group.id} would have ${count} ${noun}, and this account's quota is ${limits[name]}.`;
    const problem = { code: "QuotaExceeded", field: ["spec"], message, fix, recheck: true };
    return [fault((member) => String(boundsOf(member)[name] || ""), problem)];
  });
}

function boundsOf(member: Contribution): Required<Quotas> {
  const known = bounds.get(member) ?? byQuota(({ atMost }) => atMost(member));
  bounds.set(member, known);
  return known;
}

function byQuota(count: (counted: Counted) => number): Required<Quotas> {
  return Object.fromEntries(NAMES.map((name) => [name, count(COUNTED[name])])) as Required<Quotas>;
}
