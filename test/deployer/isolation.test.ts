import { expect, test } from "../support/deployer/fixture.ts";
import { albClass, app, ingress } from "../support/manifests.ts";

const member = (name, routes, annotations) =>
  ingress(name, routes, { "group.name": "shared", ...annotations });
const HTTPS = { "listen-ports": '[{"HTTPS":443}]' };
const secure = (host) => ({ port: 443, host });
const warnings = async (site, name) =>
  (await site.events(name)).filter((event) => /^Warning (?!Backend)/.test(event));

test("a member with no certificate is the only one warned, and recovers unedited", async ({ site }) => {
  site.aws.network.addCertificate({ names: ["two.b1.example.com"] });
  await site.apply(app("web"), member("one", { "one.b1.example.com/": "web" }, HTTPS));
  await site.deploy(member("two", { "two.b1.example.com/": "web" }, HTTPS));
  await site.hasEvent("one", /^Warning .*one\.b1\.example\.com/);
  expect(await warnings(site, "two")).toEqual([]);

  site.aws.network.addCertificate({ names: ["one.b1.example.com"] });
  await site.reaches("one", "Ready");
  expect(await site.lands("one", "/", secure("one.b1.example.com"))).toBe("web");
});

test("a member whose certificate expires keeps its rules, while siblings are edited and deleted", async ({
  site,
}) => {
  const host = (name) => `${name}.b2.example.com`;
  const [expiring] = ["one", "two", "three"].map((name) =>
    site.aws.network.addCertificate({ names: [host(name)] }),
  );
  await site.deploy(
    app("web"),
    ["one", "two", "three"].map((name) => member(name, { [`${host(name)}/`]: "web" }, HTTPS)),
  );
  site.aws.network.setCertificateStatus(expiring, "EXPIRED");
  await site.reaches("one", "Invalid");

  await site.deploy(member("two", { [`${host("two")}/new`]: "web" }, HTTPS));
  await site.delete("Ingress", "three");
  await site.isGone("three");
  expect(await site.lands("one", "/", secure(host("one")))).toBe("web");
  expect(await site.lands("two", "/", secure(host("two")))).toBe(404);
});

test("a path whose OIDC Secret is missing is never forwarded, and works once the Secret arrives", async ({
  site,
}) => {
  const host = "b3.example.com";
  site.aws.network.addCertificate({ names: [host] });
  const idp = "https://idp.example.com";
  const oidc = {
    "auth-type": "oidc",
    "auth-idp-oidc": JSON.stringify({
      issuer: idp,
      authorizationEndpoint: `${idp}/a`,
      tokenEndpoint: `${idp}/t`,
      userInfoEndpoint: `${idp}/u`,
      secretName: "idp",
    }),
  };
  await site.deploy(app("web"), member("site", { [`${host}/`]: "web" }, HTTPS));
  await site.apply(member("admin", { [`${host}/admin`]: "web" }, { ...HTTPS, ...oidc }));
  await expect.poll(() => site.lands("site", "/admin", secure(host))).toBe(503);

  await site.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "idp" },
    stringData: { clientID: "id", clientSecret: "hush" },
  });
  await expect.poll(() => site.lands("site", "/admin", secure(host))).toBe(302);
});

test("in a conflict the value in force stays, and the message names both Ingresses", async ({ site }) => {
  const timeout = (seconds) => ({ "load-balancer-attributes": `idle_timeout.timeout_seconds=${seconds}` });
  await site.deploy(app("web"), member("old", { "/old": "web" }, timeout(900)));
  await site.apply(member("a-newcomer", { "/": "web" }, timeout(1200)));
  await site.hasEvent("a-newcomer", /^Warning AnnotationConflict: .*\/a-newcomer.*\/old/);
  await site.swept();
  expect(site.loadBalancer().attributes["idle_timeout.timeout_seconds"]).toBe("900");
  expect(await warnings(site, "old")).toEqual([]);
});

test.for([
  { quota: "rulesPerLoadBalancer", limit: 2 },
  { quota: "targetGroupsPerLoadBalancer", limit: 2 },
  { quota: "certificatesPerLoadBalancer", limit: 2 },
])(
  "at the quota $quota only the newcomer is refused, before any write, until there is room",
  async ({ quota, limit }, { site }) => {
    site.aws.quotas[quota] = limit;
    const own = (name, path = "/") => {
      const host = `${name}.${quota.toLowerCase()}.example.com`;
      own[name] ??= site.aws.network.addCertificate({ names: [host] });
      return member(name, { [host + path]: "web" }, { "certificate-arn": own[name] });
    };
    await site.deploy(app("web"), own("a"), own("b"));
    site.mark();
    await site.apply(own("c"));
    await site.deploy(own("a", "/edited"));
    await site.hasEvent("c", /^Warning QuotaExceeded: /);
    expect(site.written()).toEqual(["ModifyRule"]);

    await site.delete("Ingress", "b");
    await site.reaches("c", "Ready");
  },
);

test("without the right to read the account's quotas, AWS's refusal blames only the newcomer", async ({
  site,
  iam,
}) => {
  iam.withheld.add("elasticloadbalancing:DescribeAccountLimits");
  site.aws.quotas.rulesPerLoadBalancer = 2;
  await site.deploy(app("web"), member("a", { "/a": "web" }), member("b", { "/b": "web" }));
  await site.apply(member("c", { "/c": "web" }));
  await site.hasEvent("c", /^Warning RefusedByAws: .*TooManyRules/);
  await site.deploy(member("a", { "/edited": "web" }));
  expect([...(await warnings(site, "a")), ...(await warnings(site, "b"))]).toEqual([]);
});

test("a version that AWS refuses is rolled back, across restarts, and blames only its member", async ({
  site,
}) => {
  await site.deploy(app("web"), member("one", { "/a": "web", "/b": "web" }), member("two", { "/x": "web" }));
  const lift = site.aws.faults.inject({
    operation: /^(Create|Modify)Rule$/,
    when: (input) => JSON.stringify(input).includes("/cursed"),
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  await site.apply(member("one", { "/fine": "web", "/cursed": "web" }));
  await site.hasEvent("one", /^Warning RefusedByAws: .*ValidationError/);
  await site.restart();
  await site.apply(member("two", { "/y": "web", "/z": "web" }));

  const routes = () => Promise.all(["/a", "/b", "/fine", "/x", "/z"].map((path) => site.lands("two", path)));
  await expect.poll(routes).toEqual(["web", "web", 404, 404, "web"]);
  await site.reaches("two", "Ready");
  expect(await warnings(site, "two")).toEqual([]);
  lift();
  await expect.poll(() => site.lands("one", "/cursed")).toBe("web");
});

test("a newcomer whose target group AWS refuses holds up no sibling", async ({ site }) => {
  await site.deploy(app("web"), member("two", { "/x": "web" }), member("three", { "/t": "web" }));
  site.aws.faults.inject({
    operation: "CreateTargetGroup",
    error: { code: "TooManyTargetGroups", status: 400 },
  });
  await site.apply(member("one", { "/a": "web" }));
  await site.hasEvent("one", /^Warning RefusedByAws: .*TooManyTargetGroups/);
  await site.deploy(member("two", { "/y": "web", "/z": "web" }));
  await site.delete("Ingress", "three");
  await site.isGone("three");
});

test.for([
  { damage: "deleted", data: undefined },
  { damage: "corrupted", data: { record: '{"version":1,"accepted":{"x":7}}' } },
])(
  "with the record $damage, an invalid member loses nothing, and its siblings still change",
  async ({ data }, { site }) => {
    const restricted = {
      "inbound-cidrs": "203.0.113.0/24",
      "load-balancer-attributes": "idle_timeout.timeout_seconds=77",
    };
    await site.deploy(
      app("a"),
      app("b"),
      member("one", { "/a": "a" }, restricted),
      member("two", { "/b": "b" }),
      member("three", { "/t": "b" }),
    );
    await site.stop();
    await site.annotate("one", { scheme: "sideways" });
    const [{ metadata }] = await site.records();
    const key = `${metadata.namespace}/${metadata.name}`;
    await (data ? site.cluster.patch("ConfigMap", key, { data }) : site.cluster.delete("ConfigMap", key));
    site.mark();
    await site.start();
    await site.swept();
    expect(site.written()).toEqual([]);

    await site.apply(app("a", { replicas: 2 }), member("two", { "/c": "b", "/d": "b" }));
    await site.delete("Ingress", "three");
    await site.isGone("three");
    const routes = () => Promise.all(["/a", "/b", "/d", "/t"].map((path) => site.lands("two", path)));
    await expect.poll(routes).toEqual(["a", 404, "b", 404]);
    await expect.poll(() => site.calls("RegisterTargets")).toHaveLength(1);
    expect(site.written().filter((operation) => /SecurityGroup|Attributes/.test(operation))).toEqual([]);
  },
);

test("the last valid member can be deleted from beside one that has no record", async ({ site }) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/b": "web" }));
  await site.stop();
  await site.annotate("one", { scheme: "sideways" });
  await site.loseRecords();
  await site.delete("Ingress", "two");
  await site.start();
  await site.isGone("two");
  expect([await site.lands("one", "/a"), await site.lands("one", "/b")]).toEqual(["web", 404]);
});

test("whatever blocks a deletion is named", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const { GroupId } = site.aws.state().securityGroups.find(({ tags }) => tags["ingress.k8s.aws/resource"]);
  const borrower = {
    Name: "borrower",
    Scheme: "internal",
    Subnets: site.aws.network.privateSubnetIds,
    SecurityGroups: [GroupId],
  };
  const [{ LoadBalancerArn }] = (await site.elb.createLoadBalancer(borrower)).LoadBalancers;
  await site.delete("Ingress", "main");
  await site.hasEvent("main", /LoadBalancer\/borrower still uses it/);
  await site.elb.deleteLoadBalancer({ LoadBalancerArn });
});

test.for([
  { record: "with its record", lose: false },
  { record: "with no record", lose: true },
])("a bad annotation is named and quoted, and costs nothing in AWS, $record", async ({ lose }, { site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.stop();
  await site.annotate("main", { "healthcheck-interval-seconds": "soon" });
  if (lose) await site.loseRecords();
  site.mark();
  await site.start();

  await site.hasEvent("main", /^Warning InvalidAnnotation: .*healthcheck-interval-seconds.*"soon"/);
  await site.reaches("main", "Invalid");
  await site.swept();
  expect(site.written()).toEqual([]);
  expect(await site.lands("main")).toBe("web");
});

test("an invalid Ingress keeps its routes and follows its pods, while its sibling changes", async ({
  site,
}) => {
  const group = { "group.name": "shared" };
  await site.deploy(
    app("a"),
    app("b"),
    ingress("one", { "/a": "a" }, group),
    ingress("two", { "/b": "b" }, group),
  );
  await site.annotate("one", { scheme: "public" });
  await site.reaches("one", "Invalid");
  await site.deploy(app("a", { replicas: 2 }), ingress("two", { "/c": "b" }, group));
  await expect.poll(() => site.status("one")).toMatchObject({ backends: { "a:80": { healthy: 2 } } });
  expect([
    await site.lands("one", "/a"),
    await site.lands("two", "/b"),
    await site.lands("two", "/c"),
  ]).toEqual(["a", 404, "b"]);
});

test("a missing IngressClass deletes nothing", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  await site.cluster.delete("IngressClass", "alb");
  await site.reaches("main", "Invalid");
  await site.swept();
  expect(site.written()).toEqual([]);
  await site.cluster.apply(albClass);
  await site.reaches("main", "Ready");
});
