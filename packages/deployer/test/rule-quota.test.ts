import { expect, test } from "vitest";
import { transitionWithin } from "../src/rules/quota.ts";

const FORWARD = { Type: "forward" };
const DENY = { Type: "fixed-response", FixedResponseConfig: { StatusCode: "403" } };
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
  const defaults = { live: { conditions: [], actions: [fallback] }, changes: false };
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

test.for([
  { guard: "a fixed response", actions: [DENY], behind: [FORWARD] },
  { guard: "a redirect", actions: [{ Type: "redirect" }], behind: [FORWARD] },
  { guard: "a fixed response above a login", actions: [DENY], behind: [LOGIN, FORWARD] },
  {
    guard: "a login above another",
    actions: [{ Type: "authenticate-cognito" }, FORWARD],
    behind: [LOGIN, FORWARD],
  },
])("$guard never goes first when a backend would get its requests", ({ actions, behind }) => {
  const rest = rule("/*", ...behind);
  const live = [rule("/admin/*", ...actions), rule("/staff/*", ...actions), rest];
  const wanted = [rule("/admin*", ...actions), rule("/staff*", ...actions), rest];
  expect(sacrificed(live, wanted)).toBeUndefined();
});

test("a denial may go first when its requests then go where the edit sends them", () => {
  const live = [rule("/admin/*", DENY), rule("/*", FORWARD)];
  const wanted = [rule("/*", FORWARD), rule("/new", FORWARD)];
  expect(sacrificed(live, wanted)).toEqual(["/admin/*"]);
});

test("an authenticated rule may go first when the same login is behind it", () => {
  const rest = rule("/*", LOGIN, FORWARD);
  const live = [rule("/admin/*", LOGIN, FORWARD), rule("/staff/*", LOGIN, FORWARD), rest];
  const wanted = [rule("/admin*", LOGIN, FORWARD), rule("/staff*", LOGIN, FORWARD), rest];
  expect(sacrificed(live, wanted)).toHaveLength(2);
});
