import { createContext, Script } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  listenerAttributes,
  loadBalancerAttributes,
  targetGroupAttributes,
} from "../src/spec/attributes/rows.ts";
import { annotationReference } from "../src/index.ts";
import { built, errors, member, path, reread, service } from "./fixtures.ts";
import { anyText, damaged, longText, stuttered } from "./texts.ts";

const seed = Number(process.env.ALBEDO_FIRST_SEED ?? 0);
const numRuns = Math.max(100, Number(process.env.ALBEDO_SEEDS ?? 0));
/** Far above any honest build. Only a script's timeout can interrupt a pattern that is backtracking. */
const HANG_MS = 30_000;
const guard = { script: new Script("run()"), context: createContext() };

const json = (...values) => values.map((value) => JSON.stringify(value));
const attributes = ({ rows }) => Object.keys(rows).map((key) => `${key}=1`);

/** The shapes that the annotations' own examples do not reach. */
const MORE_EXAMPLES = {
  "actions.*": json(
    {
      type: "redirect",
      redirectConfig: {
        statusCode: "HTTP_301",
        host: "a.test",
        port: "443",
        path: "/#{path}",
        query: "#{query}",
      },
    },
    {
      type: "fixed-response",
      fixedResponseConfig: { statusCode: "503", contentType: "text/plain", messageBody: "Shut" },
    },
    {
      type: "forward",
      targetGroupARN: "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/a/1",
    },
    {
      type: "forward",
      forwardConfig: {
        targetGroups: [{ targetGroupName: "a" }],
        targetGroupStickinessConfig: { enabled: true, durationSeconds: 60 },
      },
    },
  ),
  "conditions.*": json(
    [{ field: "host-header", hostHeaderConfig: { values: ["*.a.test", "b.test"] } }],
    [{ field: "path-pattern", pathPatternConfig: { regexValues: ["^/a+(b|c){2}$"] } }],
    [{ field: "http-request-method", httpRequestMethodConfig: { values: ["GET", "PUT"] } }],
    [{ field: "query-string", queryStringConfig: { values: [{ key: "a", value: "1" }, { value: "2" }] } }],
    [{ field: "source-ip", sourceIPConfig: { values: ["10.0.0.0/8", "2001:db8::/32"] } }],
  ),
  "transforms.*": json([
    {
      type: "host-header-rewrite",
      hostHeaderRewriteConfig: { rewrites: [{ regex: "^(.+)$", replace: "$1" }] },
    },
  ]),
  "load-balancer-attributes": attributes(loadBalancerAttributes),
  "target-group-attributes": attributes(targetGroupAttributes),
  "listener-attributes.*": attributes(listenerAttributes),
};

function valuesFor({ name, example }) {
  const examples = [example, ...(MORE_EXAMPLES[name.split("/")[1]] ?? [])];
  const damagedBy = (text) => fc.oneof(text, ...examples.map((it) => damaged(it, text)));
  return fc.oneof(
    { weight: 14, arbitrary: damagedBy(anyText) },
    { weight: 4, arbitrary: fc.oneof(...examples.map(stuttered)) },
    { weight: 2, arbitrary: damagedBy(longText) },
  );
}

function expectSpecOrError(ingress, web = service("web")) {
  guard.context.run = () => built([ingress], { services: [web, service("web-canary")] });
  const result = guard.script.runInContext(guard.context, { timeout: HANG_MS });
  expect(result.spec !== undefined || errors(result).length > 0).toBe(true);
  expect(reread(result.accepted)).toEqual(result.accepted);
}

const bearersOf = ({ where }) => where.filter((kind) => /^(Ingress|Service)/.test(kind));
const ofIngresses = annotationReference.filter((row) => bearersOf(row).length > 0);

test.each(ofIngresses)("$name gives a spec or an error", (row) => {
  const paths = [path("/", row.exampleBackend.name, "Prefix", row.exampleBackend.port)];
  fc.assert(
    fc.property(valuesFor(row), fc.constantFrom(...bearersOf(row)), (text, bearer) => {
      const on = (kind) => (kind === bearer ? { [row.exampleName]: text } : {});
      expectSpecOrError(
        member("a", { ...row.exampleNeeds, ...on("Ingress") }, { paths }),
        service("web", on("Service")),
      );
    }),
    { seed, numRuns },
  );
});

test("several annotations and their names gives a spec or an error", () => {
  const suffix = fc.stringMatching(/^[\w.-]{0,12}$/);
  const entries = annotationReference.map((row) =>
    fc.tuple(
      fc.oneof(
        { weight: 5, arbitrary: fc.constant(row.exampleName) },
        suffix.map((text) => row.name.replace("*", "") + text),
      ),
      fc.oneof({ weight: 5, arbitrary: fc.constant(row.example) }, damaged(row.example, anyText)),
    ),
  );
  const paths = [path("/"), path("/weighted", "weighted", "Prefix", "use-annotation")];
  fc.assert(
    fc.property(fc.array(fc.oneof(...entries), { minLength: 2, maxLength: 8 }), (some) =>
      expectSpecOrError(member("a", Object.fromEntries(some), { paths })),
    ),
    { seed, numRuns: numRuns * 10 },
  );
});
