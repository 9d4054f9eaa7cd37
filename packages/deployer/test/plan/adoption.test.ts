import { expect, test } from "vitest";
import { obstaclesIn } from "../../src/plan/adoption/proposal.ts";
import { contextOf } from "./support.ts";

const build = { results: new Map([["ns/a", "retained"]]), holds: [], diagnostics: [] };
const cluster = { loadBalancers: [{ stackId: "shop" }], targetGroups: [], securityGroups: [], locks: [] };

test.for([
  { says: undefined },
  { says: /attached to an ALB that another tool owns/, former: { attached: {} } },
  { says: /in the middle of a change/, former: { hasOpenEdit: true } },
  { says: /Ingress ns\/a is invalid or held/, former: { build: { ...build, holds: [{ ingress: "ns/a" }] } } },
  { says: /is moving to Gateway ns\/other/, record: { handedOverTo: "ns/Gateway/other" } },
  { says: /has not taken the group over yet/, record: null },
])("what keeps a group's ALB from being adopted: $says", ({ says, former, record = {} }) => {
  const input = contextOf({
    stack: { id: "ns/Gateway/main" },
    cluster,
    former: { build, ...former },
    recordOf: () => record ?? undefined,
  });
  const reason = expect.stringMatching(says ?? "");
  expect(obstaclesIn(input, "shop")).toEqual(says ? [reason] : []);
});
