import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { EDITS } from "../support/tenants/edits.ts";
import { PASSING_FAULTS } from "../support/tenants/faults.ts";
import { editsFor, GATEWAY_EDITS } from "../support/tenants/gateway/edits.ts";
import { GatewayObjects } from "../support/tenants/gateway/objects.ts";
import { QUOTAS as GATEWAY_QUOTAS, gatewayStoryOf } from "../support/tenants/gateway/story.ts";
import { Run } from "../support/tenants/run.ts";
import { QUOTAS, storyOf } from "../support/tenants/story.ts";

const QUICK_SEEDS = 2;
const FIRST_SEED = Number(process.env.ALBEDO_FIRST_SEED ?? 0);
const SEEDS = Number(process.env.ALBEDO_SEEDS ?? QUICK_SEEDS);
const ATTACHED_SEEDS = Number(process.env.ALBEDO_SEEDS ?? 1);
const attachedStoryOf = (seed) => storyOf(seed, { isOnAttachedAlb: true });
const compactStoryOf = (seed) => storyOf(seed, { hasCompaction: true, isOnAttachedAlb: seed % 3 === 2 });

const range = (first, count) => Array.from({ length: count }, (_, at) => first + at);

/** Not every story gives two tenants the same backend, port and login. These do. */
const SEEDS_THAT_MERGE = [1];
const COMPACT_SEEDS = process.env.ALBEDO_SEEDS ? range(FIRST_SEED, SEEDS) : SEEDS_THAT_MERGE;

const CASES = [
  ...Object.keys(EDITS),
  ...Object.keys(PASSING_FAULTS),
  ...QUOTAS.map((name) => `over ${name}`),
  ...[
    "listener",
    "redirect",
    "certificate",
    "permission",
    "route",
    "source",
    "login",
    "backend",
    "webAcl",
  ].map((value) => `AWS refuses a ${value}`),
  "over a quota that can be read",
  "over a quota that cannot be read",
  "a staged backend",
  "a staged backend with a guard",
  "two edits at once",
  "a member joins",
  "a member leaves",
  "a move",
  "an edit during a move",
  "a replacement",
  "an edit during a replacement",
  "the records are lost",
  "the estate is LBC's",
  "an invalid edit",
  "a conflict",
  "an unknown certificate",
  "an unknown TLS policy",
  "an unknown log bucket",
  "authentication that cannot be built",
  "a huge Ingress",
  "a huge Ingress whose authentication cannot be built",
  "a newcomer is paused",
  "a newcomer approves its own scheme",
  "a newcomer sets retire-grace",
  "a copied finalizer",
  "a copied status",
  "a sibling's edit at once",
  "a sibling's next edit",
  "a sibling's rollout",
];

const GATEWAY_SEEDS = process.env.ALBEDO_SEEDS ? range(FIRST_SEED, SEEDS) : [1];

const GATEWAY_CASES = [
  ...[editsFor({}), GATEWAY_EDITS, PASSING_FAULTS].flatMap(Object.keys),
  ...GATEWAY_QUOTAS.map((name) => `over ${name}`),
  ...CASES.filter((it) =>
    /^(AWS refuses a (?!redirect)|over a quota|a staged|a member|a sibling's (?!rollout))/.test(it),
  ),
  "two edits at once",
  "a route and the Gateway at once",
  "an unsupported filter",
  "an unsupported field",
  "an invalid newcomer",
  "an invalid LoadBalancerConfiguration",
  "a route is paused",
  "authentication that cannot be built",
  "a right is withdrawn while a backend is staged",
  "a right is withdrawn while a version is kept",
  "a right is withdrawn on an old ALB",
  "a replacement",
  "an edit during a replacement",
  "a route sets retire-grace",
  "the records are lost",
];

describe("tenants", () => {
  test("the first 1,000 seeds have each kind of case at least five times", () => {
    const stories = range(0, 1000).map((seed) => storyOf(seed));
    const counts = CASES.map((kind) => [kind, stories.filter(({ reached }) => reached.has(kind)).length]);
    expect(counts.filter(([, count]) => count < 5)).toEqual([]);
  });

  test.for(range(FIRST_SEED, SEEDS))("seed %i", async (seed, context) => {
    expect(await failuresIn(storyOf(seed), "seed", seed, context)).toEqual([]);
  });

  test("on an attached ALB, the first 300 seeds have each case of its own at least five times", () => {
    const stories = range(0, 300).map(attachedStoryOf);
    const cases = ["a tenant asks for the owner's requests", "over rulesPerListener", "a move", "redirect"];
    expect(cases.filter((kind) => stories.filter(({ reached }) => reached.has(kind)).length < 5)).toEqual([]);
  });

  test.for(range(FIRST_SEED, ATTACHED_SEEDS))("attached seed %i", async (seed, context) => {
    expect(await failuresIn(attachedStoryOf(seed), "attached seed", seed, context)).toEqual([]);
  });

  test("with compaction, the first 300 seeds have each case of its own at least five times", () => {
    const stories = range(0, 300).map(compactStoryOf);
    const switches = ["on", "off", "on during an edit", "off during an edit"].map(
      (it) => `compaction is switched ${it}`,
    );
    const cases = [
      ...switches,
      "a staged backend",
      "a member leaves",
      "AWS refuses a route",
      "the records are lost",
    ];
    expect(cases.filter((kind) => stories.filter(({ reached }) => reached.has(kind)).length < 5)).toEqual([]);
  });

  test.for(COMPACT_SEEDS)("compact seed %i", async (seed, context) => {
    const run = new Run();
    expect(await failuresIn(compactStoryOf(seed), "compact seed", seed, context, run)).toEqual([]);
    expect(run.hasMerged || !SEEDS_THAT_MERGE.includes(seed), "the story merges rules").toBe(true);
  });

  test("on a Gateway, the first 500 seeds have each kind of case at least twice", () => {
    const stories = range(0, 500).map(gatewayStoryOf);
    const counts = GATEWAY_CASES.map((kind) => [
      kind,
      stories.filter(({ reached }) => reached.has(kind)).length,
    ]);
    expect(counts.filter(([, count]) => count < 2)).toEqual([]);
  });

  test.for(GATEWAY_SEEDS)("gateway seed %i", async (seed, context) => {
    const run = new Run(GatewayObjects);
    expect(await failuresIn(gatewayStoryOf(seed), "gateway seed", seed, context, run)).toEqual([]);
  });
});

async function failuresIn(story, title, seed, { onTestFailed }, run = new Run()) {
  onTestFailed(() => {
    const path = join(tmpdir(), `albedo-tenants-${title.replace(" ", "-")}-${seed}.log`);
    writeFileSync(path, `${run.log.join("\n")}\n`);
    const command = `ALBEDO_FIRST_SEED=${seed} ALBEDO_SEEDS=1 npm run test:long -- -t "tenants ${title}"`;
    process.stderr.write(`Seed ${seed} failed. Its log is ${path}. To repeat it: ${command}\n`);
  });
  const violations = await run.play(
    story,
    story.flags ?? { "host-ownership": seed % 2 === 0 ? "warn" : "enforce" },
  );
  const firstOfEachCheck = violations.filter(
    (it, at) => violations.findIndex(({ check }) => check === it.check) === at,
  );
  return firstOfEachCheck.map(({ check, text }) => `${check}: ${text}`);
}
