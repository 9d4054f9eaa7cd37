import { expect, test } from "vitest";
import { quotas } from "../../src/cache/catalogues.ts";
import { targetHealth } from "../../src/cache/health.ts";
import { stagingFor } from "../../src/plan/policies/staging.ts";
import {
  alb,
  changesOf,
  codesIn,
  contextOf,
  listenerOn,
  MINUTE,
  NOW,
  planOf,
  read,
  specOf,
  targetGroup,
} from "./support.ts";

const front = alb("front");

/** The live rule sends "/" to the target group "old", and the spec sends `path` to "next". */
function stage({ path = "/", old = "healthy", next = "initial", minutes = 0, ruleQuota = 100 }) {
  const context = contextOf({
    owned: { loadBalancers: [front], targetGroups: [targetGroup("old"), targetGroup("next")] },
    parts: [
      ...listenerOn(front, { "/": "old" }),
      [targetHealth, "arn:old", [{ state: old }]],
      [targetHealth, "arn:next", [{ state: next }]],
      [quotas, "vpc", { rules: ruleQuota }],
    ],
    recorded: { timers: { "health next": NOW - minutes * MINUTE } },
  });
  const draft = {
    spec: specOf({ [path]: "next" }),
    plan: planOf([], { "TargetGroup/next": "arn:next" }),
    current: front,
    build: {},
  };
  return read(context, (aws) => stagingFor(context, aws, draft, changesOf("ns/a")));
}

test.for([
  { when: "is not healthy yet", codes: ["Staged"] },
  { when: "is healthy", next: "healthy", codes: [] },
  { when: "replaces one that is broken too", old: "unhealthy", codes: [] },
  { when: "gets a path that nothing served", path: "/new", codes: [] },
  { when: "is past the health deadline", minutes: 2, codes: ["HealthDeadlinePassed"] },
  { when: "has no rule quota to be probed with", ruleQuota: 1, codes: ["QuotaForcedOrder"] },
])("a new backend that $when gives $codes", ({ codes, ...given }) => {
  const staging = stage(given);
  expect([codesIn(staging), staging.members]).toEqual([codes, codes.includes("Staged") ? ["ns/a"] : []]);
});

test("while it is staged, the old backend keeps the requests, and a rule that matches nobody starts the probes", () => {
  expect(stage({}).spec.listeners[0].rules).toMatchObject([
    { conditions: [{ values: ["/"] }], actions: [{ targets: [{ arn: "arn:old" }] }] },
    {
      conditions: [{ values: ["0.0.0.0/32"] }],
      actions: [{ targets: [{ targetGroup: "next", weight: 0 }] }],
    },
  ]);
});
