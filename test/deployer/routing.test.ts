import { expect, test } from "../support/deployer/fixture.ts";
import { albClass, app, backend, ingress } from "../support/manifests.ts";

const action = (name) => backend(name, "use-annotation");
const answer = (statusCode) =>
  JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode } });

// The examples of the Kubernetes Ingress specification. A path is "pathType path", and `wins` is a position among them.
const pathExamples = [
  { paths: ["Prefix /"], request: "/any/thing", wins: 0 },
  { paths: ["Exact /foo"], request: "/foo", wins: 0 },
  { paths: ["Exact /foo"], request: "/bar" },
  { paths: ["Exact /foo"], request: "/foo/" },
  { paths: ["Exact /foo/"], request: "/foo" },
  { paths: ["Prefix /foo"], request: "/foo", wins: 0 },
  { paths: ["Prefix /foo"], request: "/foo/", wins: 0 },
  { paths: ["Prefix /foo/"], request: "/foo", wins: 0 },
  { paths: ["Prefix /foo/"], request: "/foo/", wins: 0 },
  { paths: ["Prefix /aaa/bb"], request: "/aaa/bbb" },
  { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb", wins: 0 },
  { paths: ["Prefix /aaa/bbb/"], request: "/aaa/bbb", wins: 0 },
  { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb/", wins: 0 },
  { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb/ccc", wins: 0 },
  { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbbxyz" },
  { paths: ["Prefix /", "Prefix /aaa"], request: "/aaa/ccc", wins: 1 },
  { paths: ["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], request: "/aaa/bbb", wins: 2 },
  { paths: ["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], request: "/ccc", wins: 0 },
  { paths: ["Prefix /aaa"], request: "/ccc" },
  { paths: ["Prefix /foo", "Exact /foo"], request: "/foo", wins: 1 },
];
const hostExamples = [
  { host: "bar.foo.com", status: 200 },
  { host: "foo.com", status: 404 },
  // The specification says that a wildcard covers one label. An ALB's covers any number.
  { host: "baz.bar.foo.com", status: 200 },
];

test("the specification's path and host examples hold for real requests", async ({ site }) => {
  const statuses = ["200", "201", "202"];
  const ruleFor = (host, written) => {
    const paths = written.map((text, at) => {
      const [pathType, path] = text.split(" ");
      return { pathType, path, backend: action(`answer-${statuses[at]}`) };
    });
    return { host, http: { paths } };
  };
  const rules = [
    ...pathExamples.map(({ paths }, at) => ruleFor(`example-${at}.test`, paths)),
    ruleFor("*.foo.com", ["Prefix /"]),
  ];
  const actions = Object.fromEntries(statuses.map((status) => [`actions.answer-${status}`, answer(status)]));
  await site.deploy(ingress("main", {}, actions, { rules }));

  for (const [at, { paths, request, wins }] of pathExamples.entries()) {
    const status = await site.lands("main", request, { host: `example-${at}.test` });
    expect([paths, request, status]).toEqual([
      paths,
      request,
      wins === undefined ? 404 : Number(statuses[wins]),
    ]);
  }
  for (const { host, status } of hostExamples)
    expect([host, await site.lands("main", "/", { host })]).toEqual([host, status]);
});

const conditions = {
  header: [
    { field: "http-header", httpHeaderConfig: { httpHeaderName: "X-Beta", regexValues: ["^y(es)?$"] } },
  ],
  method: [{ field: "http-request-method", httpRequestMethodConfig: { values: ["PUT", "DELETE"] } }],
  query: [
    { field: "query-string", queryStringConfig: { values: [{ key: "v", value: "2" }, { value: "new" }] } },
  ],
  source: [{ field: "source-ip", sourceIpConfig: { values: ["198.51.100.0/24"] } }],
};

test("each condition, redirect and transform acts on requests, and each edit is one call", async ({
  site,
}) => {
  const redirect = (more) =>
    JSON.stringify({
      type: "redirect",
      redirectConfig: { statusCode: "HTTP_302", host: "new.example", ...more },
    });
  const names = Object.keys(conditions);
  const annotations = {
    ...Object.fromEntries(
      names.flatMap((name) => [
        [`conditions.${name}`, JSON.stringify(conditions[name])],
        [`actions.${name}`, answer("202")],
      ]),
    ),
    "actions.moved": redirect(),
    "transforms.web": JSON.stringify([
      { type: "url-rewrite", urlRewriteConfig: { rewrites: [{ regex: "^/api/(.*)$", replace: "/$1" }] } },
      {
        type: "host-header-rewrite",
        hostHeaderRewriteConfig: { rewrites: [{ regex: "^.*$", replace: "inner.example" }] },
      },
    ]),
  };
  const routes = {
    ...Object.fromEntries([...names, "moved"].map((name) => [`/${name}`, action(name)])),
    "/api": "web",
  };
  await site.deploy(app("web"), ingress("main", routes, annotations));
  for (const [path, options, status] of [
    ["/header", { headers: { "x-beta": "yes" } }, 202],
    ["/header", { headers: { "x-beta": "no" } }, 404],
    ["/method", { method: "DELETE" }, 202],
    ["/method", {}, 404],
    ["/query?v=2", {}, 202],
    ["/query?any=new", {}, 202],
    ["/query?w=2", {}, 404],
    ["/source", { sourceAddress: "198.51.100.7" }, 202],
    ["/source", {}, 404],
  ])
    expect([path, options, await site.lands("main", path, options)]).toEqual([path, options, status]);

  const hostname = await site.hostname("main");
  const location = async () => (await site.aws.request(hostname, { path: "/moved?a=1" })).headers.location;
  const echo = async () => JSON.parse((await site.aws.request(hostname, { path: "/api/cart" })).body);
  expect(await location()).toBe("http://new.example:80/moved?a=1");
  expect(await echo()).toMatchObject({ path: "/cart", headers: { host: "inner.example" } });

  site.mark();
  await site.annotate("main", { "actions.moved": redirect({ query: "" }) });
  await expect.poll(location).toBe("http://new.example:80/moved");
  await site.annotate("main", { "transforms.web": null });
  await expect.poll(echo).toMatchObject({ path: "/api/cart" });
  await site.hasEvent(
    "main",
    /path-pattern \/api, \/api\/\* -> rewrite URL \^\/api\/\(\.\*\)\$ to \/\$1, then/,
  );
  await site.swept();
  expect(site.written()).toEqual(["ModifyRule", "ModifyRule"]);
});

test("a change of weights is one call, also beside a target group that is not Albedo's", async ({ site }) => {
  const { TargetGroups } = await site.elb.createTargetGroup({
    Name: "legacy",
    VpcId: site.aws.vpcId,
    Port: 80,
    Protocol: "HTTP",
  });
  const split = (stable, canary) => ({
    "actions.split": JSON.stringify({
      type: "forward",
      forwardConfig: {
        targetGroups: [
          { serviceName: "stable", servicePort: "80", weight: stable },
          { serviceName: "canary", servicePort: 80, weight: canary },
          { targetGroupName: "legacy", weight: 0 },
        ],
        targetGroupStickinessConfig: { enabled: true, durationSeconds: 60 },
      },
    }),
  });
  await site.deploy(app("stable"), app("canary"), ingress("main", { "/": action("split") }, split(100, 0)));
  expect(await site.lands("main")).toBe("stable");

  site.mark();
  await site.annotate("main", split(0, 100));
  await expect.poll(() => site.lands("main")).toBe("canary");
  await site.hasEvent("main", /canary-\w+ \(100\), .*legacy \(0\), sticky for 60 s/);
  expect(site.written()).toEqual(["ModifyRule"]);

  await site.delete("Ingress", "main");
  await expect.poll(() => site.footprint()).toEqual(["legacy"]);
  await site.elb.deleteTargetGroup({ TargetGroupArn: TargetGroups[0].TargetGroupArn });
});

test("an ALB that turns dual-stack admits IPv6 clients", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { scheme: "internet-facing" }));
  const fromIpv6 = () => site.lands("main", "/", { sourceAddress: "2001:db8::7" });
  await expect(fromIpv6()).rejects.toThrow("closed the connection");
  await site.annotate("main", { "ip-address-type": "dualstack" });
  await expect.poll(fromIpv6).toBe("web");
});

test("each mistake in a group is told to the Ingress that made it, and its siblings work", async ({
  site,
}) => {
  const group = { "group.name": "shared" };
  const catchAll = ingress("a", { "shop.example/*": "web" }, group);
  catchAll.spec.rules[0].http.paths[0].pathType = "ImplementationSpecific";
  await site.deploy(app("web"), catchAll);
  await site.apply(
    ingress("b", { "shop.example/abc": "web" }, group),
    ingress("cluster-ip", { "c.example/": "web" }, { ...group, "target-type": "instance" }),
    ingress(
      "typo",
      { "d.example/": "foo-wrong" },
      { ...group, "conditions.foo": JSON.stringify(conditions.method) },
    ),
  );
  await site.hasEvent("b", new RegExp(`^Warning .*${site.namespace}/a\\b`));
  await site.hasEvent("cluster-ip", /^Warning (?=.*\bweb\b)(?=.*NodePort)(?=.*\bip\b)/);
  await site.hasEvent("typo", /^Warning ServiceNotFound: .*foo-wrong/);
  await site.hasEvent("typo", /^Warning .*conditions\.foo/);
  await site.reaches("a", "Ready");
  expect(await site.lands("a", "/abc", { host: "shop.example" })).toBe("web");
});

test("a class whose parameters do not exist yet deletes nothing, and they apply once they do", async ({
  site,
}) => {
  const { cluster, namespace } = site;
  const tuned = { ...albClass, metadata: { name: "tuned" } };
  await cluster.apply(tuned);
  await site.deploy(app("web"), ingress("main", { "/": "web" }, {}, { ingressClassName: "tuned" }));

  site.mark();
  const parameters = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "tuned" };
  await cluster.apply({ ...tuned, spec: { ...tuned.spec, parameters } });
  await site.hasEvent("main", /^Warning .*IngressClassParams.*tuned/);
  await cluster.apply({
    apiVersion: "elbv2.k8s.aws/v1beta1",
    kind: "IngressClassParams",
    metadata: { name: "tuned" },
    spec: {
      namespaceSelector: { matchLabels: { team: "shop" } },
      loadBalancerAttributes: [{ key: "idle_timeout.timeout_seconds", value: "90" }],
    },
  });
  await site.hasEvent("main", /^Warning .*selector/i);
  expect([await site.lands("main"), site.written()]).toEqual(["web", []]);

  await cluster.patch("Namespace", namespace, { metadata: { labels: { team: "shop" } } });
  await site.reaches("main", "Ready");
  expect(site.written()).toEqual(["ModifyLoadBalancerAttributes"]);
});
