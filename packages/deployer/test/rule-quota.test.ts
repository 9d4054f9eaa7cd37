import { expect, test } from "vitest";
import { transitionWithin } from "../src/rules/quota.ts";

const FORWARD = { Type: "forward" };
const LOGIN = { Type: "authenticate-oidc" };

const rule = (path, ...actions) => ({
  match: path,
  effect: JSON.stringify(actions),
  conditions: [{ Field: "path-pattern", PathPatternConfig: { Values: [path] } }],
  actions,
});
const placed = (rules) => rules.map((it, at) => ({ ...it, priority: (at + 1) * 10 }));

/** The paths whose rules are deleted ahead of the rest, when no rule can be added. */
function sacrificed(live, wanted, fallback = { Type: "fixed-response" }) {
  const defaults = { rules: [{ conditions: [], actions: [fallback] }], changes: false };
  return transitionWithin(0, placed(live), wanted, defaults).early?.map(({ match }) => match);
}

test("with no quota left, the rule that goes first is one whose requests nobody wants", () => {
  const live = [rule("/shop/*", FORWARD), rule("/gone", FORWARD), rule("/kept", FORWARD)];
  const wanted = [rule("/kept", FORWARD), rule("/shop*", { Type: "redirect" })];
  expect(sacrificed(live, wanted)).toEqual(["/gone"]);
});

test.for([
  { open: "a later rule", rest: [rule("/*", FORWARD)], fallback: undefined },
  { open: "the default action", rest: [], fallback: FORWARD },
])("an authenticated rule never goes first when $open would serve its path", ({ rest, fallback }) => {
  const live = [rule("/admin/*", LOGIN, FORWARD), rule("/staff/*", LOGIN, FORWARD), ...rest];
  const wanted = [rule("/admin*", LOGIN, FORWARD), rule("/staff*", LOGIN, FORWARD), ...rest];
  expect(sacrificed(live, wanted, fallback)).toBeUndefined();
});

test("nor does the 503 that stands in for authentication which cannot be built", () => {
  const unavailable = {
    Type: "fixed-response",
    FixedResponseConfig: { StatusCode: "503", MessageBody: "Authentication is unavailable" },
  };
  const live = [rule("/admin/*", unavailable), rule("/staff/*", unavailable)];
  const wanted = [rule("/admin*", LOGIN, FORWARD), rule("/staff*", LOGIN, FORWARD)];
  expect(sacrificed(live, wanted, FORWARD)).toBeUndefined();
});

test("authenticated rules may go first when their paths would only be refused", () => {
  const live = [rule("/admin/*", LOGIN, FORWARD), rule("/staff/*", LOGIN, FORWARD)];
  const wanted = [rule("/admin*", LOGIN, FORWARD), rule("/staff*", LOGIN, FORWARD)];
  expect(sacrificed(live, wanted)?.toSorted()).toEqual(["/admin/*", "/staff/*"]);
});
