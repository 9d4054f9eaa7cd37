// Which version of each member goes into this plan. The model knows what is valid; this knows what AWS is ready for.
import { equal } from "@albedo/engine";
import {
  keyOf,
  type Accepted,
  type AlbSpec,
  type Build,
  type Diagnostic,
  type IngressKey,
  type Verdict,
} from "@albedo/model";
import { without } from "../lists.ts";
import type { Finding } from "../result.ts";
import { isBlocking, type Refusal } from "../safety/refusals.ts";
import type { Retirement } from "../safety/retirement.ts";
import { stagingFor, withStaged } from "../safety/staging.ts";
import type { Timers } from "../safety/timers.ts";
import { seesAllRoutes } from "../safety/traffic.ts";
import type { ModelInput } from "./decide.ts";
import type { Draft } from "./draft.ts";
import type { GroupRecord } from "./record.ts";

export interface Planner {
  build(changes: Pick<ModelInput, "accepted" | "waiting" | "refused">): Promise<Build>;
  draft(build: Build, spec: AlbSpec | undefined): Promise<Draft>;
  readonly timers: Timers;
  readonly retirement: Retirement;
}

export interface Versions {
  readonly draft: Draft;
  /** What each member's version in the draft takes the place of. */
  readonly base: Accepted;
  /** The members whose new version waits for its targets. */
  readonly staged: readonly IngressKey[];
  readonly notices: readonly Finding[];
  readonly warnings: readonly Finding[];
}

/** Every member stays as the record has it. */
export async function frozenVersions(
  planner: Planner,
  { accepted }: GroupRecord,
  members: readonly IngressKey[],
): Promise<Versions> {
  const build = await planner.build({ accepted, waiting: new Set(members) });
  return {
    draft: await planner.draft(build, build.spec),
    base: accepted,
    staged: [],
    notices: [],
    warnings: [],
  };
}

export async function chooseVersions(
  planner: Planner,
  record: GroupRecord,
  refusals: ReadonlyMap<IngressKey, Refusal>,
  isNewcomer: (key: IngressKey) => boolean,
): Promise<Versions> {
  const { timers, retirement } = planner;
  const current = [...refusals].filter(([, { until }]) => until > timers.now);
  const base = rolledBack(
    record,
    current.map(([key]) => key),
  );
  let build = await planner.build({ accepted: base });

  // An edit is tried at once: a refusal covers only the version that was refused.
  const standing = current.filter(([key, { version }]) => equal(version, build.accepted[key]));
  for (const [, { until, message }] of standing) timers.until(until, message);
  const refused = new Set(standing.map(([key]) => key));
  const waiting = new Set(await retirement.lingering(build, (key) => Object.hasOwn(base, key)));
  const rebuild = async (): Promise<Build> => {
    const next = await planner.build({ accepted: base, waiting, refused });
    return {
      ...next,
      diagnostics: [...next.diagnostics, ...standing.map(([key, refusal]) => refusedByAws(key, refusal))],
    };
  };
  if (refused.size + waiting.size > 0) build = await rebuild();

  const draft = await planner.draft(build, build.spec);
  const hasErrors = (key: IngressKey): boolean =>
    build.diagnostics.some((it) => it.ingress === key && it.severity === "error");
  const changing = changedIn(build.accepted, base).filter(
    (key) => (Object.hasOwn(base, key) || isNewcomer(key)) && !hasErrors(key),
  );
  if (!build.spec || changing.length === 0) return { draft, base, staged: [], notices: [], warnings: [] };

  const { takeovers, notices, warnings } = await stagingFor(
    new Set(changing),
    { ...draft, spec: build.spec },
    timers,
  );
  // Where the routes cannot be read, any new target group may be about to take over working ones.
  const namesIn = (accepted: Accepted, key: IngressKey): string[] =>
    accepted[key]?.targetGroups.map(({ name }) => name) ?? [];
  const unjudged = changing.filter(
    (key) =>
      !seesAllRoutes(draft.stack) &&
      without(namesIn(build.accepted, key), namesIn(base, key), String).length > 0,
  );
  const staged = [...new Set([...takeovers.map(({ member }) => member), ...unjudged])];
  for (const key of staged) waiting.add(key);
  const interim = staged.length > 0 ? await rebuild() : undefined;
  if (!interim?.spec) return { draft, base, staged: [], notices: [], warnings };
  // What is wrong is judged on the versions asked for. In between, members that changed together may seem to conflict.
  const judged = { ...interim, diagnostics: build.diagnostics, holds: build.holds };
  return {
    draft: await planner.draft(judged, withStaged(interim.spec, takeovers)),
    base,
    staged,
    notices,
    warnings,
  };
}

/** Until a new version's routes are wholly in AWS, the record keeps the one to go back to. */
export function fallbacksOf(
  { draft: { build, plan, stack }, base, staged }: Versions,
  record: GroupRecord,
  isNewcomer: (key: IngressKey) => boolean,
): Pick<GroupRecord, "previous" | "newcomers"> {
  const busy = new Set(plan.steps.filter(isBlocking).flatMap(({ askedBy }) => askedBy));
  const isUnfinished = (key: IngressKey): boolean => busy.has(key) || stack.unread.some(isBlocking);
  const previous = Object.keys(build.accepted).flatMap((key) => {
    const earlier = record.previous[key] ?? base[key];
    const version = build.accepted[key];
    return earlier && earlier.uid === version?.uid && !equal(earlier, version) && isUnfinished(key)
      ? [[key, earlier] as const]
      : [];
  });
  const isStillNew = (key: IngressKey, verdict: Verdict): boolean =>
    verdict === "refused"
      ? staged.includes(key) || record.newcomers.includes(key)
      : verdict !== "released" && isUnfinished(key);
  const newcomers = [...build.verdicts].flatMap(([key, verdict]) =>
    isNewcomer(key) && isStillNew(key, verdict) ? [key] : [],
  );
  return { previous: Object.fromEntries(previous), newcomers: newcomers.toSorted() };
}

/** A member that is known never to have had a version wholly in AWS. */
export function newcomerTest(
  { group }: Pick<ModelInput, "group">,
  record: GroupRecord,
): (key: IngressKey) => boolean {
  const unmarked = group.members.filter(({ ingress }) => !ingress.finalizers.includes(group.finalizer));
  const unrecorded = unmarked.filter(({ ingress }) => record.accepted[keyOf(ingress)]?.uid !== ingress.uid);
  const keys = new Set([...record.newcomers, ...unrecorded.map(({ ingress }) => keyOf(ingress))]);
  return (key) => keys.has(key);
}

function changedIn(accepted: Accepted, base: Accepted): IngressKey[] {
  return Object.keys(accepted).filter((key) => !equal(accepted[key], base[key]));
}

function rolledBack({ accepted, previous, newcomers }: GroupRecord, keys: readonly IngressKey[]): Accepted {
  return Object.fromEntries(
    Object.entries(accepted).flatMap(([key, version]) => {
      if (!keys.includes(key)) return [[key, version]];
      return newcomers.includes(key) ? [] : [[key, previous[key] ?? version]];
    }),
  );
}

function refusedByAws(ingress: IngressKey, { message }: Refusal): Diagnostic {
  return {
    severity: "error",
    code: "RefusedByAws",
    ingress,
    object: `Ingress ${ingress}`,
    field: [],
    message: `AWS refused this version. ${message}`,
    fix: "Mend the Ingress, or provide what AWS lacks: it is tried again from time to time.",
    effect: "Its last accepted version, if it has one, stays in force.",
  };
}
