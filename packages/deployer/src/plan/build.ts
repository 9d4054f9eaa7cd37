// Runs the model, and reads the facts that it asks for.
import {
  buildStack,
  type Build,
  type BuildState,
  type FactName,
  type Facts,
  type LiveTargetGroup,
  type SecretImportAnswer,
} from "@albedo/model";
import { memoize } from "es-toolkit";
import { existsElsewhere } from "../cache/associated-groups.ts";
import type { Table } from "../cache/cloud.ts";
import { FACT_MAX_AGE_MS, factTablesFor } from "../cache/facts.ts";
import { targetHealth } from "../cache/health.ts";
import { secretImports } from "../cache/secret-imports.ts";
import { AwsReader, withReads, type Part, type Planning } from "../cache/snapshot.ts";
import type { PlanInput } from "./input.ts";

/** By id, whether a security group that the VPC's listing lacks exists in another VPC. */
type OtherGroups = ReadonlyMap<string, Part<boolean> | undefined>;

/** Starts from the cached facts. A build that lacks one, or reports an error that may rest on a stale one, is repeated. */
export function* buildWithFacts(
  { stack, settings, imports, now, aws: snapshot }: PlanInput,
  state: Omit<BuildState, "facts" | "liveTargetGroups">,
): Planning<Build> {
  const { vpcId, owned, policy, startedAt } = snapshot;
  let liveTargetGroups: readonly LiveTargetGroup[] = owned.targetGroups.map(
    ({ id, TargetGroupName: name = "", IpAddressType: ipAddressType }) => ({ id, name, ipAddressType }),
  );
  const tables: Readonly<Record<FactName, Table<unknown>>> = factTablesFor(settings);
  const since = Math.max(policy.since, startedAt - FACT_MAX_AGE_MS);
  const cached = Object.entries(tables).flatMap(([name, table]) => {
    const value = snapshot.peek(table, vpcId, policy.since);
    return value === undefined ? [] : [[name, { value }] as const];
  });
  let fresh: Facts = {};
  let otherGroups: OtherGroups = new Map();

  for (;;) {
    yield [];
    const facts = withOtherGroups({ ...Object.fromEntries(cached), ...fresh }, otherGroups);
    const tags = new AwsReader(snapshot);
    const isSecretImport = memoize((arn: string) => toAnswer(tags.attempt(secretImports, arn, policy.since)));
    const build = buildStack(stack, settings, {
      ...state,
      facts,
      liveTargetGroups,
      imports,
      now,
      isSecretImport,
    });
    if (tags.missing.length > 0) {
      yield tags.missing;
      continue;
    }

    const unlisted = build.unlistedSecurityGroups.filter((id) => !otherGroups.has(id));
    if (unlisted.length > 0) {
      const { found } = yield* withReads(snapshot, (aws) => ({
        found: unlisted.map((id) => [id, lookElsewhere(aws, id)] as const),
      }));
      otherGroups = new Map([...otherGroups, ...found]);
      continue;
    }

    // Without compaction each member's target group has its own copy of the targets, and those must fit the quota too.
    if (
      build.compaction?.phase === "switchingOff" &&
      liveTargetGroups.some((it) => it.targets === undefined)
    ) {
      const { counts } = yield* withReads(snapshot, (aws) => ({
        counts: owned.targetGroups.map(({ handle }) => aws.read(targetHealth, handle)?.length ?? 0),
      }));
      liveTargetGroups = liveTargetGroups.map((it, at) => ({ ...it, targets: counts[at] }));
      continue;
    }

    const mayBeStale = build.diagnostics.some(({ recheck }) => recheck);
    const names = (mayBeStale ? build.uses : build.wants).filter((name) => !(name in fresh));
    if (names.length === 0) return build;
    const { found } = yield* withReads(snapshot, (aws) => ({
      found: names.map((name) => [name, toFact(aws.attempt(tables[name], vpcId, since))] as const),
    }));
    fresh = { ...fresh, ...Object.fromEntries(found) };
  }
}

function toFact(part: Part<unknown> | undefined): object | undefined {
  return part && "error" in part ? { error: part.error.message } : part;
}

function toAnswer(part: Part<SecretImportAnswer> | undefined): SecretImportAnswer | undefined {
  return part && "error" in part ? { error: part.error.message, isDenied: false } : part?.value;
}

function lookElsewhere(aws: AwsReader, id: string): Part<boolean> | undefined {
  if (aws.peek(existsElsewhere, id)) return { value: true };
  return aws.attempt(existsElsewhere, id, aws.startedAt - FACT_MAX_AGE_MS);
}

/** Adds the security groups of other VPCs. They get no tags, so that a Name tag means the same for every member. */
function withOtherGroups(facts: Facts, others: OtherGroups): Facts {
  const failure = [...others.values()].find((part) => part && "error" in part);
  if (failure && "error" in failure) return { ...facts, securityGroups: { error: failure.error.message } };
  const added = [...others].flatMap(([id, part]) =>
    part && "value" in part && part.value ? [{ id, tags: {} }] : [],
  );
  const { securityGroups: listed } = facts;
  if (added.length === 0 || !listed || "error" in listed) return facts;
  return { ...facts, securityGroups: { value: [...listed.value, ...added] } };
}
