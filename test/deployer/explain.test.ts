import { join } from "node:path";
import { defaultSettings } from "@albedo/model";
import { UNPACED } from "@albedo/sandbox";
import fc from "fast-check";
import { desiredByFiles } from "../../packages/cli/src/desired/files.ts";
import { explain } from "../../packages/cli/src/explain/explanation.ts";
import { requestOf } from "../../packages/cli/src/explain/request.ts";
import { readManifests } from "../../packages/cli/src/input/manifests.ts";
import { folderWith, yamlOf } from "../../packages/cli/test/support.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress } from "../support/manifests.ts";

const seed = 20_250_101;
const APPS = ["red", "green", "blue"];

const pick = fc.constantFrom;
const some = (...values) => fc.shuffledSubarray(values, { minLength: 1 });
const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2, nil: undefined });
const condition = (field, config, values, more) =>
  values.map((each) => ({ field, [config]: { ...more, values: each } }));

const anyCondition = fc.oneof(
  condition("http-header", "httpHeaderConfig", some("1", "2*", "Yes"), { httpHeaderName: "X-Test" }),
  condition("http-request-method", "httpRequestMethodConfig", some("GET", "PUT", "POST")),
  condition("query-string", "queryStringConfig", some({ key: "k", value: "1" }, { value: "t?o" })),
  condition("source-ip", "sourceIpConfig", some("198.51.100.0/25", "192.0.2.0/24")),
  condition("host-header", "hostHeaderConfig", some("b.test", "?.b.test")),
  pick({
    field: "http-header",
    httpHeaderConfig: { httpHeaderName: "x-test", regexValues: ["^(y.s|\\d\\d)$"] },
  }),
);

const anyAction = fc.oneof(
  pick("202", "410").map((statusCode) => ({ type: "fixed-response", fixedResponseConfig: { statusCode } })),
  fc
    .record({
      path: maybe(pick("/new/#{path}")),
      query: maybe(pick("", "from=#{host}")),
      port: maybe(pick("8443")),
    })
    .map((parts) => ({
      type: "redirect",
      redirectConfig: { statusCode: "HTTP_302", host: "to.test", ...parts },
    })),
  fc.tuple(pick(0, 1), pick(1, 5)).map((weights) => ({
    type: "forward",
    forwardConfig: {
      targetGroups: weights.map((weight, at) => ({ serviceName: APPS[at], servicePort: 80, weight })),
    },
  })),
);

const anyPath = fc.oneof(
  fc.record({ pathType: pick("Prefix", "Exact"), path: pick("/a", "/a/", "/a/b", "/ab", "/B") }),
  fc.record({ pathType: pick("ImplementationSpecific"), path: pick("/a*", "/?/b", "/*.png", "/B") }),
  pick({ pathType: "Prefix", path: "/" }),
);
const anyBackend = pick(
  ...APPS.map((name) => backend(name)),
  ...["x", "y", "z"].map((name) => backend(name, "use-annotation")),
);
const anyRule = fc.record({
  host: pick(undefined, "a.test", "a.test", "b.test", "*.b.test"),
  http: fc.record({
    paths: fc.array(
      fc.tuple(anyPath, anyBackend).map(([path, to]) => ({ ...path, backend: to })),
      { minLength: 1, maxLength: 3 },
    ),
  }),
});
const json = (arbitrary) => arbitrary.map((value) => JSON.stringify(value));
const conditions = maybe(
  json(fc.uniqueArray(anyCondition, { minLength: 1, maxLength: 2, selector: ({ field }) => field })),
);
const rewrite = [
  { type: "url-rewrite", urlRewriteConfig: { rewrites: [{ regex: "^/a/(.*)$", replace: "/$1" }] } },
];

const anyMember = fc.record({
  rules: fc.array(anyRule, { minLength: 2, maxLength: 3 }),
  annotations: fc.record({
    "group.order": pick("-1", "0", "5"),
    "listen-ports": pick('[{"HTTP":80}]', '[{"HTTP":80},{"HTTP":8080}]'),
    "inbound-cidrs": pick("192.0.2.0/24,198.51.100.0/24"),
    "transforms.blue": maybe(json(pick(rewrite))),
    ...Object.fromEntries(["x", "y", "z"].map((name) => [`actions.${name}`, json(anyAction)])),
    ...Object.fromEntries(["x", "y", "red", "green"].map((name) => [`conditions.${name}`, conditions])),
  }),
});
const anyGroup = fc.record({
  members: fc.array(anyMember, { minLength: 1, maxLength: 3 }),
  defaultBackend: maybe(pick(backend("blue"))),
});

const anyRequest = fc.record({
  host: pick("a.test", "a.test", "b.test", "x.b.test", "x.y.b.test", "c.test"),
  port: pick(80, 80, 80, 8080),
  path: pick(
    "/",
    "/a",
    "/a/",
    "/a/b",
    "/a/b/c",
    "/ab",
    "/abc",
    "/A",
    "/B",
    "/b",
    "/x/b",
    "/x/y.png",
    "/%61/b",
    "/a%2Fb",
  ),
  query: pick("", "", "?k=1", "?K=1&j=2", "?j=two", "?k=2"),
  method: pick("GET", "GET", "PUT", "DELETE"),
  header: fc.subarray(["X-Test: 1", "X-Test: 22", "x-test: yes", "X-Test: no"], { maxLength: 1 }),
  sourceIp: pick("192.0.2.9", "192.0.2.9", "198.51.100.7", "198.51.100.7", "198.51.100.200", "203.0.113.1"),
});

function ingressesOf({ members, defaultBackend }, group) {
  return members.map(({ rules, annotations }, at) =>
    ingress(
      `${group}-${at}`,
      {},
      { ...annotations, "group.name": group },
      { rules, ...(at === 0 && { defaultBackend }) },
    ),
  );
}

/** What a client and the pod see of a real request, in the shape of an explanation. */
async function observe(site, hostname, { host, port, path, method, headers, sourceIp }) {
  const options = { host, port, path, method, headers, sourceAddress: sourceIp };
  const reply = await site.aws.request(hostname, options).catch((error) => {
    if (!/closed the connection|has a listener/.test(error.message)) throw error;
  });
  if (!reply) return { type: "unreachable" };
  const { status, body } = reply;
  if (reply.headers.location) return { type: "redirect", status, location: reply.headers.location };
  if (status !== 200) return { type: "fixed-response", status };
  const echo = JSON.parse(body);
  return { type: "forward", path: echo.path, backend: `${echo.namespace}/${echo.pod.split("-")[0]}:80` };
}

test("explain on files says what the data plane does, for random Ingresses and requests", async ({
  bareSite: site,
}) => {
  const groups = fc.sample(anyGroup, { seed, numRuns: 6 });
  const ingresses = groups.flatMap((group, at) => ingressesOf(group, `g${at}`));
  const objects = JSON.parse(JSON.stringify([...APPS.flatMap((name) => app(name)), ...ingresses]));
  const manifests = await site.clock.standingStill(
    readManifests([join(folderWith({ "in.yaml": yamlOf(objects) }), "in.yaml")], site.namespace),
  );
  const { albs, notes } = desiredByFiles(manifests, { ...defaultSettings, clusterName: "" });
  expect(notes.filter(({ severity }) => severity === "error")).toEqual([]);

  await site.apply(objects);
  await site.start({ "drift-interval": "1h", ...UNPACED });
  for (const { metadata } of ingresses) await site.reaches(metadata.name, "Ready");
  const hostnames = await Promise.all(albs.map(({ group }) => site.hostname(`${group}-0`)));

  const seen = { forward: 0, redirect: 0, "fixed-response": 0, unreachable: 0 };
  await fc.assert(
    fc.asyncProperty(
      fc.nat(albs.length - 1),
      anyRequest,
      async (at, { host, port, path, query, ...options }) => {
        const url = `http://${host}:${port}${path}${query}`;
        const request = requestOf(url, options);
        const { outcome, backends } = explain([albs[at]], request, () => ({}));
        const { backend: reached, ...observed } = await observe(site, hostnames[at], request);
        expect(outcome).toMatchObject(observed);
        expect(backends).toEqual(reached ? expect.arrayContaining([reached]) : []);
        seen[observed.type]++;
      },
    ),
    { seed, numRuns: 600 },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(20);
}, 180_000);
