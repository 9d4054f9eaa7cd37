// Albedo's own limits on a stack. They are checked before any costly work, and hold whether or not quotas are known.

import { sum } from "es-toolkit";
import { partsOf } from "../../routing/split.ts";
import {
  listenerAttributes,
  loadBalancerAttributes,
  targetGroupAttributes,
} from "../../spec/attributes/rows.ts";
import { rememberWeakly } from "../../spec/collections.ts";
import { digestsOf } from "../../spec/compaction.ts";
import {
  answersOf,
  versionOn,
  type Contribution,
  type DeclaredTargetGroup,
} from "../../spec/contribution.ts";
import type { Diagnostic, Problem } from "../../spec/diagnostic.ts";
import { limits } from "../../spec/limits.ts";
import { kindOfStack, nounOfMember } from "../../spec/member.ts";
import { isHttps } from "../../spec/ports.ts";
import { attributesKeyOf } from "../../spec/shared-settings.ts";
import type { TextMap } from "../../spec/text.ts";
import type { Versions } from "../admit.ts";
import { countsAsCompact } from "../compaction/request.ts";
import type { Context } from "../context.ts";
import { ruleCount } from "../kept-rules.ts";
import { errorOn } from "./check.ts";

const MEASURES = ["recordBytes", "rulesOnAllPorts", "unknownAttributes"] as const;
type Measure = (typeof MEASURES)[number];
type Size = Readonly<Record<Measure, number>>;

const DESCRIBED: Readonly<Record<Measure, (amount: number, stack: string) => string>> = {
  recordBytes: (bytes, stack) => `${Math.ceil(bytes / 1024)} KiB of the ${stack}'s record`,
  rulesOnAllPorts: (rules) => `${rules} rules on all ports together`,
  unknownAttributes: (count) => `${count} calls to set attributes that Albedo does not know`,
};

/** What the record holds besides the version, in bytes: ARNs, names and timers, and two digests for each OIDC rule. */
const OVERHEAD = { member: 40, port: 20, targetGroup: 300, oidcRule: 280 };

export const sizeOf = rememberWeakly((version: Contribution): Size => {
  const { member, settings, ports, rules, targetGroups } = version;
  const oidcRules = answersOf(version)
    .filter(
      ({ authentication }) =>
        typeof authentication === "object" && authentication.type === "authenticate-oidc",
    )
    .map((answer) => ("conditions" in answer ? partsOf(answer.conditions).length : 1));
  // The record lists the tag keys of the ALB, its security group, each listener and this member's rules.
  const tagKeys = bytesOf(Object.keys(settings.tags?.value ?? {})) * (ports.length + 3);
  const recordBytes = sum([
    bytesOf(version) + 3 * member.length + OVERHEAD.member + ports.length * OVERHEAD.port + tagKeys,
    ...targetGroups.map(overheadOf),
    sum(oidcRules) * ports.filter(isHttps).length * OVERHEAD.oidcRule,
  ]);
  const unknownIn = (table: { readonly rows: object }, attributes: TextMap = {}): number =>
    Object.keys(attributes).filter((key) => !Object.hasOwn(table.rows, key)).length;
  const unknownAttributes = sum([
    unknownIn(loadBalancerAttributes, settings.attributes?.value),
    ...ports.map((port) => unknownIn(listenerAttributes, settings[attributesKeyOf(port)]?.value)),
    ...targetGroups.map(({ attributes }) => unknownIn(targetGroupAttributes, attributes)),
  ]);
  const rulesOnAllPorts = rules.some((it) => it.ports)
    ? sum(ports.map(({ port }) => Math.max(1, ruleCount(versionOn(port, version).rules))))
    : ports.length * Math.max(1, ruleCount(rules));
  return { recordBytes, rulesOnAllPorts, unknownAttributes };
});

const overheadOf = rememberWeakly(
  ({ id, backend, tags }: DeclaredTargetGroup) =>
    bytesOf([id, id, backend, Object.keys(tags)]) + OVERHEAD.targetGroup,
);

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/**
 * Takes the candidates in order, and refuses each that would grow past a limit. A version that does not grow always
 * fits, so a stack that is already too large can still be edited.
 */
export function tooLarge(
  inForce: Versions,
  candidates: readonly Contribution[],
  context: Context,
): Diagnostic[] {
  const totals = { recordBytes: 0, rulesOnAllPorts: 0, unknownAttributes: 0 };
  const usersOfPort = new Map<number, number>();
  const isCompact = countsAsCompact([...inForce.values(), ...candidates], context);
  const usersOfDigest = new Map<string, number>();
  const count = (version: Contribution | undefined, sign: 1 | -1): void => {
    if (version === undefined) return;
    for (const measure of MEASURES) totals[measure] += sign * sizeOf(version)[measure];
    // The overhead of a shared target group is counted for its first user alone.
    for (const group of isCompact ? version.targetGroups : []) {
      const digest = digestsOf(version).get(group.id);
      if (!digest) continue;
      const users = usersOfDigest.get(digest) ?? 0;
      usersOfDigest.set(digest, users + sign);
      if (Math.min(users, users + sign) > 0) totals.recordBytes -= sign * overheadOf(group);
    }
    for (const { port } of version.ports) {
      const users = (usersOfPort.get(port) ?? 0) + sign;
      if (users > 0) usersOfPort.set(port, users);
      else usersOfPort.delete(port);
    }
  };
  for (const version of inForce.values()) count(version, 1);

  return candidates.flatMap((candidate) => {
    const before = inForce.get(candidate.member);
    const mostPorts = Math.max(limits.listeners, usersOfPort.size);
    count(before, -1);
    count(candidate, 1);
    const problem =
      usersOfPort.size > mostPorts
        ? tooManyPorts(usersOfPort.size, context)
        : MEASURES.flatMap(
            (measure) => limitExceeded(measure, candidate, before, totals[measure], isCompact, context) ?? [],
          )[0];
    if (problem === undefined) return [];
    count(candidate, -1);
    count(before, 1);
    return errorOn(candidate.member, problem, context);
  });
}

/** The smallest of refused members' guards, as many as fit the room that the record has for them. */
export function recordable(guards: readonly Contribution[]): Contribution[] {
  let total = 0;
  const fitting = guards
    .toSorted((a, b) => sizeOf(a).recordBytes - sizeOf(b).recordBytes)
    .filter((each) => (total += sizeOf(each).recordBytes) <= limits.refusedGuardBytes);
  return guards.filter((each) => fitting.includes(each));
}

function limitExceeded(
  measure: Measure,
  candidate: Contribution,
  before: Contribution | undefined,
  total: number,
  isCompact: boolean,
  { words, stack }: Context,
): Problem | undefined {
  const { member, smallEdit, groupWithSmallEdits } = limits[measure];
  const group = isCompact && measure === "recordBytes" ? limits.compactRecordBytes : limits[measure].group;
  const own = sizeOf(candidate)[measure];
  const growth = own - (before ? sizeOf(before)[measure] : 0);
  if (growth <= 0) return undefined;
  const [kind, whole] = [nounOfMember(candidate.member, words.kind), kindOfStack(stack.id)];
  const describe = (amount: number): string => DESCRIBED[measure](amount, whole);
  const problem = { code: "TooLarge", field: words.fieldOf("spec") };
  if (own > member) {
    const message = `This ${kind} would take ${describe(own)}, and one ${kind} may take ${describe(member)}.`;
    return { ...problem, message, fix: `Make it smaller, or spread its paths over several ${whole}s.` };
  }
  // The room above `group` is kept for small edits, so that members which fill the stack do not block the others.
  if (total <= (before && growth <= smallEdit ? groupWithSmallEdits : group)) return undefined;
  const message = `With this version, the ${whole}'s ${words.members} would take ${describe(total)}, and may take ${describe(group)}.`;
  return { ...problem, message, fix: `Make it smaller, or move it to another ${whole}.` };
}

function tooManyPorts(count: number, { words, stack }: Context): Problem {
  return {
    code: "TooLarge",
    field: words.fieldOf("ports"),
    message: `With this version, the ${kindOfStack(stack.id)} would listen on ${count} ports, and may listen on ${limits.listeners}.`,
    fix: `Use fewer ports, or ${words.useAnotherAlb}.`,
  };
}
