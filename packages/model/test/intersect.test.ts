import fc from "fast-check";
import { expect, test } from "vitest";
import { commonSources, holds, overlapsWith } from "../src/index.ts";

const condition = (field, values) =>
  fc.option(
    fc
      .uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 2 })
      .map((some) => ({ field, values: some })),
    { nil: undefined },
  );
const anyMatch = fc
  .tuple(
    condition("host-header", ["a.shop.test", "b.shop.test", "*.shop.test", "a.*.test"]),
    condition("path-pattern", ["/*", "/a", "/a/*", "/a/b/*", "/b", "*.js"]),
    condition("source-ip", ["10.0.0.0/8", "10.1.0.0/16", "192.0.2.0/24"]),
  )
  .map((conditions) => conditions.filter(Boolean));
const requests = ["a.shop.test", "b.shop.test", "a.other.test"].flatMap((host) =>
  ["/", "/a", "/a/1", "/a/b/1", "/a/x.js", "/b"].flatMap((path) =>
    ["10.1.0.1", "10.2.0.1", "192.0.2.1"].map((sourceIp) => ({ port: 80, host, path, sourceIp })),
  ),
);
const matches = (conditions, request) => conditions.every((each) => holds(each, request));

test("the overlaps send each request of a rule to the old rule that answered it, and take no other request", () => {
  let exact = 0;
  fc.assert(
    fc.property(
      anyMatch,
      fc.array(anyMatch, { maxLength: 4 }),
      fc.array(anyMatch, { maxLength: 2 }),
      (match, old, earlier) => {
        const oldRules = old.map((conditions) => ({ conditions }));
        const { overlaps, isExact } = overlapsWith(match, oldRules, earlier);
        exact += Number(isExact && overlaps.length > 1);
        const reaching = requests.filter((request) => !earlier.some((each) => matches(each, request)));
        const astray = reaching.filter((request) => {
          const found = overlaps.find(({ conditions }) => matches(conditions, request))?.old;
          if (!matches(match, request)) return found !== undefined;
          return isExact && found !== oldRules.find(({ conditions }) => matches(conditions, request));
        });
        expect(astray).toEqual([]);
      },
    ),
    { seed: 20_260_101, numRuns: 400 },
  );
  expect(exact).toBeGreaterThan(10);
});

test.for([
  { left: ["0.0.0.0/0"], right: ["10.0.0.0/8", "pl-1"], common: ["10.0.0.0/8", "pl-1"] },
  { left: ["10.1.0.0/16", "192.0.2.0/24"], right: ["10.0.0.0/8"], common: ["10.1.0.0/16"] },
  { left: ["10.0.0.0/8"], right: ["10.0.0.0/8"], common: ["10.0.0.0/8"] },
  { left: ["10.0.0.0/8", "pl-1"], right: ["192.0.2.0/24", "pl-2", "::/0"], common: [] },
])("$left and $right both admit $common", ({ left, right, common }) => {
  expect(commonSources(left, right)).toEqual(common);
});
