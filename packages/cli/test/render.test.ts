import { expect, test } from "vitest";
import { challenge } from "../../../test/support/cert-manager.ts";
import { albClass, annotated, app, backend, ingress } from "../../../test/support/manifests.ts";
import { renderCommand } from "../src/commands/render.ts";
import { runOn, yamlOf } from "./support.ts";

const render = (content, ...args) => runOn(renderCommand, content, ...args);

async function rendered(content, ...args) {
  const { stdout, code } = await render(content, "-o", "json", ...args);
  return { ...JSON.parse(stdout), code };
}

const codesOf = ({ diagnostics }) => diagnostics.map(({ code }) => code);
const group = { "group.name": "public" };
const split = JSON.stringify({
  type: "forward",
  forwardConfig: {
    targetGroups: [
      { serviceName: "web", servicePort: 80, weight: 9 },
      { serviceName: "canary", servicePort: "http", weight: 1 },
    ],
  },
});
const shop = [
  ...app("web"),
  ingress(
    "shop",
    { "shop.example.com/": backend("split", "use-annotation") },
    {
      ...group,
      "actions.split": split,
      "listen-ports": '[{"HTTP":80},{"HTTPS":443}]',
      "ssl-redirect": "443",
      "load-balancer-attributes": "idle_timeout.timeout_seconds=120",
      "target-group-attributes": "slow_start.duration_seconds=30",
    },
  ),
];

test("the text shows listeners, rules, backends, attributes and quota use", async () => {
  expect(await render(shop)).toEqual({
    code: 0,
    stderr: "",
    stdout: `ALB public  internal, ipv4
  Ingresses   default/shop
  Name        (known at deploy)
  Subnets     (known at deploy)
  Attributes  idle_timeout.timeout_seconds = 120
  Quota use   2 of 50 listeners, 1 of 100 rules, 2 of 100 target groups, 1 of 25 certificates

  HTTP:80  open to 0.0.0.0/0
    every request  → redirect 301 to HTTPS:443

  HTTPS:443  open to 0.0.0.0/0
    Certificates  (known at deploy)
    TLS policy    ELBSecurityPolicy-2016-08
    1  shop.example.com  /*  → default/web:80 90%, default/canary:http 10%
       otherwise             → answer 404

  Backend                Targets  Protocol  Port               Health check
    default/web:80       ip       HTTP      8080               / every 15 s, expects 200
      slow_start.duration_seconds = 30
    default/canary:http  ip       HTTP      (known at deploy)  / every 15 s, expects 200
      slow_start.duration_seconds = 30
    Services not in the files, assumed to exist: default/canary

1 ALB for 1 Ingress: no errors, no warnings.
`,
  });
});

test("the diagram goes from listeners through hosts and rules to backends", async () => {
  const { stdout } = await render(shop, "-o", "mermaid");
  const labels = new Map([...stdout.matchAll(/^ +(\w+)[[({]+"(.*)"/gm)].map(([, id, label]) => [id, label]));
  const edges = [...stdout.matchAll(/(\w+) -->(?:\|"(.*)"\|)? (\w+)/g)].map(([, from, label = "", to]) =>
    [labels.get(from), label, labels.get(to)].join("|"),
  );
  expect(stdout).toMatch(/^flowchart LR\n/);
  expect(edges).toEqual([
    "HTTP:80||every request",
    "every request||redirect 301 to HTTPS:443",
    "HTTPS:443||shop.example.com",
    "shop.example.com||rule 1<br>/#42;",
    "rule 1<br>/#42;|90%|default/web:80",
    "rule 1<br>/#42;|10%|default/canary:http",
    "HTTPS:443||otherwise",
    "otherwise||answer 404",
  ]);
});

test("no stand-in for what only AWS or the cluster knows is shown as a value", async () => {
  const nodes = { "target-type": "instance", "healthcheck-port": "admin", "listen-ports": '[{"HTTPS":443}]' };
  const files = [ingress("a", { "a.example.com/": "absent" }, nodes)];
  const result = await rendered(files);
  const later = "(known at deploy)";
  expect(result).toMatchObject({ code: 0, diagnostics: [] });
  expect(result.loadBalancers).toMatchObject([
    {
      name: later,
      subnets: later,
      listeners: [{ certificates: [later], rules: [{ backends: ["default/absent:80"] }] }],
      targetGroups: [{ isServiceInFiles: false, port: later, healthCheck: { port: later } }],
    },
  ]);
  expect(JSON.stringify(result)).not.toMatch(/65536|to-be-discovered/);
  expect((await rendered(files, "--cluster-name", "prod")).loadBalancers[0].name).toMatch(
    /^k8s-default-a-\w{10}$/,
  );
});

test("objects exported from a cluster give the same as those that were applied", async () => {
  const written = [app("web", { type: "NodePort" })[1], ingress("a", { "/": "web" }, group)];
  const items = written.map((object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      namespace: "default",
      uid: "0b1c",
      generation: 7,
      finalizers: ["ingress.k8s.aws/resources"],
      managedFields: [{ manager: "kubectl", fieldsV1: { "f:spec": {} } }],
      annotations: { ...object.metadata.annotations, "albedo.ingress/status": "{}" },
    },
    status: { loadBalancer: { ingress: [{ hostname: "old.elb.example" }] } },
  }));
  expect(await render([{ apiVersion: "v1", kind: "List", items }])).toEqual(await render(written));
});

test("a diagnostic points at the line of the object at fault, and its siblings are still shown", async () => {
  const text = yamlOf(
    app("web"),
    ingress("good", { "/": "web" }, group),
    ingress("nodes", { "/n": "web" }, { ...group, "target-type": "instance" }),
    ingress("typo", { "/t": "web" }, { ...group, scheme: "public" }),
  );
  const lineOf = (words) => text.split("\n").findIndex((line) => line.includes(words)) + 1;
  expect(await rendered(text)).toMatchObject({
    code: 1,
    loadBalancers: [{ ingresses: ["default/good"] }],
    diagnostics: [
      { code: "NoNodePort", file: "in.yaml", line: lineOf("type: ClusterIP"), ingress: "default/nodes" },
      { code: "InvalidAnnotation", file: "in.yaml", line: lineOf("scheme: public") },
    ],
  });
  expect((await render(text)).stdout).toMatch(
    new RegExp(
      `^error InvalidAnnotation: scheme.*\n  in.yaml:${lineOf("scheme: public")} .*\n.*\n  Fix: `,
      "m",
    ),
  );
  expect((await render(text, "-o", "github")).stdout).toContain(
    `\n::error file=in.yaml,line=${lineOf("scheme: public")},title=InvalidAnnotation in Ingress default/typo::scheme`,
  );
  expect(await render(text, "-o", "mermaid")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("NoNodePort"),
  });
});

test("a warning fails only with --strict", async () => {
  const files = [ingress("a", { "/": "web" }, { shceme: "internal" })];
  expect([(await render(files)).code, (await render(files, "--strict")).code]).toEqual([0, 1]);
  expect((await render(shop, "--strict")).code).toBe(0);
});

const named = (name, more) => ({ ...albClass, metadata: { name }, ...more });
const byDefault = {
  ...albClass,
  metadata: { name: "main", annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
};

test.for([
  { className: "alb", isOurs: true },
  { className: "edge", isOurs: true },
  { className: "edge", args: ["--ingress-class", "edge"], isOurs: true },
  { className: "alb", args: ["--ingress-class", "edge"], isOurs: true },
  { className: "edge", classes: [named("edge")], isOurs: true },
  {
    className: "alb",
    classes: [named("alb", { spec: { controller: "k8s.io/ingress-nginx" } })],
    isOurs: false,
    codes: ["NothingChecked"],
  },
  { classes: [byDefault], isOurs: true },
  { isOurs: true },
  {
    classes: [byDefault, { ...byDefault, metadata: { ...byDefault.metadata, name: "other" } }],
    isOurs: false,
    codes: ["UnclearClass", "NothingChecked"],
  },
])(
  "class case %#: $className is Albedo's: $isOurs",
  async ({ className, classes = [], args = [], isOurs, codes = [] }) => {
    const result = await rendered(
      [...classes, ingress("a", { "/": "web" }, {}, { ingressClassName: className })],
      ...args,
    );
    expect([result.loadBalancers.length, result.ignored.length]).toEqual(isOurs ? [1, 0] : [0, 1]);
    expect([result.code, codesOf(result)]).toEqual([0, codes]);
  },
);

test("a class's parameters apply, and what the files lack of them is no error", async () => {
  const parameters = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "edge" };
  const files = [named("alb", { spec: { ...albClass.spec, parameters } }), ingress("a", { "/": "web" })];
  const params = {
    apiVersion: "elbv2.k8s.aws/v1beta1",
    kind: "IngressClassParams",
    metadata: { name: "edge" },
    spec: { scheme: "internet-facing", namespaceSelector: { matchLabels: { edge: "yes" } } },
  };
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "default" } };
  expect(await rendered(files)).toMatchObject({ code: 0, diagnostics: [{ code: "ParametersNotInFiles" }] });
  expect(await rendered([...files, params])).toMatchObject({
    diagnostics: [],
    loadBalancers: [{ scheme: "internet-facing" }],
  });
  expect(codesOf(await rendered([...files, params, namespace]))).toEqual(["NamespaceNotAllowed"]);
});

test("an OIDC Secret need not be in the files, and if it is, it is checked and never printed", async () => {
  const [issuer, ...endpoints] = ["", "/auth", "/token", "/user"].map(
    (path) => `https://id.example.com${path}`,
  );
  const [authorizationEndpoint, tokenEndpoint, userInfoEndpoint] = endpoints;
  const guarded = ingress("a", { "a.example.com/": "web" });
  Object.assign(
    guarded.metadata.annotations,
    annotated({
      "listen-ports": '[{"HTTPS":443}]',
      "auth-type": "oidc",
      "auth-idp-oidc": JSON.stringify({
        issuer,
        authorizationEndpoint,
        tokenEndpoint,
        userInfoEndpoint,
        secretName: "id",
      }),
    }),
  );
  const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "id" }, stringData });
  expect((await render([guarded])).stdout).toContain(`authenticate with ${issuer}, then default/web:80`);
  expect((await rendered([guarded, secret({ clientID: "shop" })])).code).toBe(1);
  const result = await rendered([guarded, secret({ clientID: "shop", clientSecret: "hunter2" })]);
  expect(result.code).toBe(0);
  expect(JSON.stringify(result)).not.toContain("hunter2");
});

test("passing a default quota is a warning, as the account's may be higher", async () => {
  const routes = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`/p${at}`, "web"]));
  expect(codesOf(await rendered([ingress("a", routes(100))]))).toEqual([]);
  expect(await rendered([ingress("a", routes(101))])).toMatchObject({
    code: 0,
    diagnostics: [{ code: "OverDefaultQuota", message: expect.stringContaining("101 rules") }],
  });
});

test("a quota warning suggests compaction, and a compacted group is shown with its merged rules", async () => {
  const shops = (annotations) =>
    Array.from({ length: 101 }, (_, at) =>
      ingress(`s${100 + at}`, { [`s${at}.example.com/`]: "web" }, { ...group, ...annotations }),
    );
  expect((await rendered(shops())).diagnostics.map(({ fix }) => fix)).toEqual([
    expect.stringMatching(/^Set albedo.ingress\/compact to "true" .* needs only 21\. Or have AWS/),
    expect.stringMatching(/^Set albedo.ingress\/compact to "true" .* needs only 1\. AWS does not/),
  ]);
  const { stdout, stderr } = await render(shops({ "albedo.ingress/compact": "true" }));
  expect(stdout).toContain("21 of 100 rules, 1 of 100 target groups");
  expect(stdout).toMatch(/s0.example.com.*s4.example.com.*from default\/s100, default\/s101/);
  expect(stdout + stderr).not.toContain("OverDefaultQuota");
});

test("more inbound rules than a security group holds by default is a warning", async () => {
  const cidrs = (count) => ({
    "inbound-cidrs": Array.from({ length: count }, (_, at) => `10.0.${at}.0/24`).join(),
  });
  expect(codesOf(await rendered([ingress("a", { "/": "web" }, cidrs(60))]))).toEqual([]);
  expect((await rendered([ingress("a", { "/": "web" }, cidrs(61))])).diagnostics).toMatchObject([
    { code: "OverDefaultQuota", message: expect.stringContaining("61 inbound rules") },
  ]);
});

test.for(["text", "json", "mermaid", "github"])("a user's text stays text in -o %s", async (format) => {
  const messageBody = '"]\u001B[2J\n::error::x<img>';
  const answer = JSON.stringify({
    type: "fixed-response",
    fixedResponseConfig: { statusCode: "200", messageBody },
  });
  const annotations = { "actions.say": answer, "actions.\n::error::\u001B[2J": answer };
  const { stdout, stderr } = await render(
    [ingress("a", { "/": backend("say", "use-annotation") }, annotations)],
    "-o",
    format,
  );
  expect(stdout).toContain("2J");
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|^\s*::error::/mu);
});

test("cert-manager's solver is shown as a rule on its host's ALB", async () => {
  const solver = challenge("a", "shop.example.com");
  const objects = [...app("web"), ingress("shop", { "shop.example.com/": "web" }), ...solver.objects];
  const { stdout, code } = await render(yamlOf(...objects), "--import-tls-secrets", "--strict");
  expect(stdout).toContain(solver.path);
  expect([code, stdout.match(/^ALB /gm).length]).toEqual([0, 1]);
});

test("host ownership is checked among the files, across ALBs", async () => {
  const of = (namespace, annotations) =>
    [...app("web"), ingress("main", { "shop.example.com/": "web" }, annotations)].map((it) => ({
      ...it,
      metadata: { ...it.metadata, namespace },
    }));
  const told = ({ diagnostics }) =>
    diagnostics.map((it) => `${it.severity} ${it.ingress} ${it.code}`).toSorted();
  const both = [...of("a"), ...of("b")];
  expect(told(await rendered(both))).toEqual(["warning a/main HostContested", "warning b/main HostOwned"]);
  expect(told(await rendered(both, "--host-ownership=enforce"))).toEqual(["error b/main HostOwned"]);
  const shared = [...of("a"), ...of("b", { "albedo.ingress/share-hosts": "a" })];
  expect(told(await rendered(shared, "--host-ownership=enforce"))).toEqual([]);
});
