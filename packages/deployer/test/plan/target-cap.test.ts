import { expect, test } from "vitest";
import { sharingCap, withinCap } from "../../src/plan/target-cap.ts";

const targets = (ids, state) => Array.from(ids, (id) => ({ id, port: 80, ...(state && { state }) }));

test.for([
  ["fills the room that the others leave", { wanted: "abcdef", others: 1 }, "abcd"],
  ["keeps the registered targets first", { wanted: "abcdef", healthy: "f", others: 2 }, "fab"],
  ["gives a backend two targets at a full cap", { wanted: "abc", others: 9 }, "ab"],
  ["takes nothing away over the cap", { wanted: "abcd", healthy: "abc", others: 9 }, "abc"],
  ["replaces a target at once over the cap", { wanted: "bcde", healthy: "abc", others: 9 }, "bcd"],
  ["refills what a rollout has just freed", { wanted: "bcde", healthy: "b", own: 3, others: 9 }, "bcd"],
  ["does not count draining targets", { wanted: "cdefgh", draining: "ab", others: 0 }, "cdefg"],
])("a cap of 5 %s", ([, { wanted, healthy = "", draining = "", own = 0, others }, expected]) => {
  const known = [...targets(healthy, "healthy"), ...targets(draining, "draining")];
  const kept = withinCap(targets(wanted), known, { most: 5, origin: "" }, { own, others });
  expect(kept.map(({ id }) => id).join("")).toBe(expected);
});

test("a cap is shared within a namespace, but not with a target group that is being replaced", () => {
  const source = (arn, namespace, retiring = false) => ({ arn, backend: { namespace }, retiring });
  const all = [source("own", "a"), source("sibling", "a"), source("old", "a", true), source("other", "b")];
  expect(sharingCap(all[0], all).map(({ arn }) => arn)).toEqual(["sibling"]);
});
