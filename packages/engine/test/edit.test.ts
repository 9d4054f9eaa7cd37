import { expect, test } from "vitest";
import { append, keepSteps, order, Ref } from "../src/index.ts";

const planOf = (waits) => ({
  steps: Object.entries(waits).map(([id, after]) => ({ kind: "File", id, label: "write", after })),
  deferred: [],
  handles: {},
});
const waitsIn = ({ steps }) =>
  steps.map(({ id, after }) => [id, ...after.map((at) => steps[at].id)].join(" after "));

test("an added constraint moves the awaited step ahead", () => {
  const plan = planOf({ a: [], b: [0], c: [] });
  const [a, , c] = plan.steps;
  expect(waitsIn(order(plan, [[a, [c]]]))).toEqual(["c", "a after c", "b after a"]);
});

test("of two constraints that contradict each other, the first holds", () => {
  const plan = planOf({ a: [], b: [0], c: [] });
  const [a, b, c] = plan.steps;
  const ordered = order(plan, [
    [c, [b]],
    [a, [c]],
  ]);
  expect(waitsIn(ordered)).toEqual(["a", "b after a", "c after b"]);
});

test("a step that is left out is no longer waited for", () => {
  const kept = keepSteps(planOf({ a: [], b: [], c: [0, 1] }), ({ id }) => id !== "a");
  expect(waitsIn(kept)).toEqual(["b", "c after b"]);
});

test("an appended plan keeps its own order and references, under ids of its own", () => {
  const other = planOf({ a: [], b: [0] });
  other.steps[1].input = { parent: new Ref("File", "a") };
  const both = append(planOf({ a: [] }), other, "2");
  expect(waitsIn(both)).toEqual(["a", "a2", "b2 after a2"]);
  expect(both.steps[2].input.parent.address).toBe("File/a2");
});
