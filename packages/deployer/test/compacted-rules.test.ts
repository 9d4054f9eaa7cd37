// Compaction must change no request's answer, neither once it is done nor after any single call on the way.
// Requests are judged by the code in this file, against the rules that the same Ingresses have without compaction.
import { withMergedRules } from "@albedo/model";
import { pickBy } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { IS_LONG } from "../../../test/support/seeds.ts";
import { actionPath, built, errors, member, service } from "../../model/test/fixtures.ts";
import { matchKey } from "../src/rules/canonical.ts";
import { resizing } from "../src/rules/resize.ts";
import { transition } from "../src/rules/transition.ts";
import { toWireCondition } from "../src/rules/wire.ts";

const HOSTS = "abcdefg".split("").map((it) => `${it}.x.test`);
const requests = [...HOSTS, "z.x.test", "other.test"].flatMap((host) =>
  ["/", "/a", "/a/b", "/b", "/c"].flatMap((path) =>
    ["GET", "POST"].map((method) => ({ host, path, method })),
  ),
);

const patterns = new Map();
function fits(value, text, isRegex) {
  const source = isRegex ? value : `^${value.replaceAll(".", "\\.").replaceAll("*", ".*")}$`;
  if (!patterns.has(source)) patterns.set(source, new RegExp(source, "i"));
  return patterns.get(source).test(text);
}
const PART = { "host-header": "host", "path-pattern": "path", "http-request-method": "method" };
const answersOf = (rules) =>
  requests.map(
    (request) =>
      rules.find(({ plain }) =>
        plain.every(({ field, values, regex }) => values.some((it) => fits(it, request[PART[field]], regex))),
      )?.answer ?? "404",
  );

const forward = (serviceName) =>
  JSON.stringify({
    type: "forward",
    forwardConfig: { targetGroups: [{ serviceName, servicePort: 80, weight: 1 }] },
  });
const BACKENDS = {
  "actions.web": forward("web"),
  "actions.api": forward("api"),
  "actions.deny": JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "403" } }),
  "actions.post": forward("web"),
  "conditions.post": JSON.stringify([
    { field: "http-request-method", httpRequestMethodConfig: { values: ["POST"] } },
  ]),
  "actions.alias": forward("web"),
  "conditions.alias": JSON.stringify([
    { field: "host-header", hostHeaderConfig: { values: ["A.x.test", "g.x.test"] } },
  ]),
  "actions.regex": forward("api"),
  "conditions.regex": JSON.stringify([
    { field: "host-header", hostHeaderConfig: { regexValues: ["^[ab]\\."] } },
  ]),
};
const services = [service("web"), service("api")];

const weighted = (common, rare) =>
  fc.oneof({ arbitrary: fc.constantFrom(...common), weight: 4 }, fc.constantFrom(...rare));
const route = fc.record({
  host: weighted(HOSTS, ["*.x.test", undefined]),
  path: weighted(["/", "/", "/a"], ["/a/b", "/b"]),
  pathType: weighted(["Prefix"], ["Exact"]),
  backend: weighted(["web", "web", "api"], ["deny", "post", "alias", "regex"]),
});
const site = fc.record({
  routes: fc.array(route, { minLength: 1, maxLength: 2 }),
  check: weighted(["/"], ["/ready"]),
  order: weighted([0], [-1, 1]),
});
const step = fc.record({
  edits: fc.array(fc.tuple(fc.nat(11), fc.option(site, { freq: 3 })), { maxLength: 3 }),
  isCompact: weighted([true], [false]),
  isCrowded: fc.boolean(),
});

function specOf(sites, isCompact) {
  const ingresses = sites.flatMap((it, at) => {
    if (!it) return [];
    const rules = it.routes.map(({ host, path, pathType, backend }) => ({
      host: backend === "regex" ? undefined : host,
      http: { paths: [actionPath(path, backend, pathType)] },
    }));
    const own = {
      "healthcheck-path": it.check,
      "group.order": String(it.order),
      "albedo.ingress/compact": String(isCompact),
    };
    const used = pickBy(BACKENDS, (_, key) => it.routes.some(({ backend }) => key.endsWith(`.${backend}`)));
    return [member(`m${at}`, { ...used, ...own }, { rules })];
  });
  const result = built(ingresses, { services });
  expect(errors(result)).toEqual([]);
  return result.spec;
}

function rulesOf({ listeners: [{ rules }], targetGroups }) {
  return rules.map(({ conditions: plain, actions }) => {
    const target = targetGroups.find(({ id }) => id === actions[0].targets?.[0].targetGroup);
    const answer = target ? `${target.backend.service} ${target.healthCheck.path}` : actions[0].statusCode;
    const conditions = plain.map(toWireCondition);
    return {
      plain,
      answer,
      conditions,
      actions,
      match: matchKey(conditions),
      effect: JSON.stringify(actions),
    };
  });
}

/** Makes the calls one by one, and gives the listener's rules after each. */
function* statesOnTheWay(live, wanted) {
  const resized = resizing(live, wanted);
  const { edits, kept } = transition(resized.live, resized.wanted, false);
  let rules = live;
  for (const edit of [...resized.first, ...edits, ...resized.last(kept)]) {
    const isEdited = ({ handle }) => handle === edit.live.handle;
    if (edit.type === "create")
      rules = [...rules, { ...edit.wanted, priority: edit.priority, handle: Symbol() }];
    if (edit.type === "delete") rules = rules.filter((it) => !isEdited(it));
    if (edit.type === "modify")
      rules = rules.map((it) =>
        isEdited(it) ? { ...edit.wanted, priority: it.priority, handle: it.handle } : it,
      );
    if (edit.type === "reorder")
      rules = rules.map((it) => ({
        ...it,
        priority: edit.shifts.find(({ from }) => from === it.priority)?.to ?? it.priority,
      }));
    rules = rules.toSorted((a, b) => a.priority - b.priority);
    yield rules;
  }
}

test("no request changes its answer, after each call and at the end", { timeout: 1_800_000 }, () => {
  const story = fc.tuple(
    fc.array(site, { minLength: 12, maxLength: 12 }),
    fc.array(step, { minLength: 4, maxLength: 4 }),
  );
  let saved = 0;
  const property = fc.property(story, ([first, steps]) => {
    let [sites, live, wasCompact] = [first, [], false];
    for (const { edits, isCompact, isCrowded } of steps) {
      sites = edits.reduce((all, [at, edited]) => all.with(at, edited), sites);
      const spec = specOf(sites, isCompact);
      const plain = rulesOf(specOf(sites, false));
      const [before, after] = [answersOf(live), answersOf(plain)];
      const wantedNow = () =>
        rulesOf(
          withMergedRules(spec, {
            rulesOn: () => live.map(({ plain: conditions, actions }) => ({ conditions, actions })),
            isSwitchingOn: !wasCompact,
            isCrowded: () => isCrowded,
          }),
        );

      // A plan may find more to merge once the previous plan is applied, but it must come to rest.
      for (let plans = 0; ; plans++) {
        const wanted = wantedNow();
        expect(answersOf(wanted)).toEqual(after);
        for (const { plain: conditions } of wanted) {
          const values = conditions.flatMap((it) => it.values);
          expect(new Set(values.map((it) => it.toLowerCase())).size).toBe(values.length);
          expect(values.length).toBeLessThanOrEqual(5);
        }
        const states = [...statesOnTheWay(live, wanted)];
        if (states.length === 0) break;
        expect(plans).toBeLessThan(3);
        for (const state of states)
          expect(answersOf(state).filter((it, at) => it !== before[at] && it !== after[at])).toEqual([]);
        live = states.at(-1);
        expect(live.map((it) => it.match + it.effect)).toEqual(wanted.map((it) => it.match + it.effect));
      }
      saved += plain.length - live.length;
      wasCompact = isCompact;
    }
  });
  const numRuns = IS_LONG ? Math.max(25, Number(process.env.ALBEDO_SEEDS)) : 10;
  fc.assert(property, {
    numRuns,
    seed: 20261231 + Number(process.env.ALBEDO_FIRST_SEED ?? 0),
    endOnFailure: true,
  });
  expect(saved).toBeGreaterThan(4 * numRuns);
});
