import { describe, expect, test } from "vitest";
import {
  annotationReference,
  assumedSecret,
  examplePlaceholders,
  ingressSource,
  limits,
  checkTags,
  parseList,
  parseMap,
} from "../src/index.ts";
import { built, errors, facts, ingress, path, service, subnet, results, warnings } from "./fixtures.ts";

describe("syntax", () => {
  test.each([
    ["", {}],
    [" ", {}],
    [String.raw`a=1\,2,b=x=y`, { a: "1,2", b: "x=y" }],
    [String.raw`a\=b=c`, { a: "b=c" }],
    ["a=1\\", { a: "1\\" }],
    ["a=1,a=2,b=", { a: "2", b: "" }],
    [" a = 1 ,\n  b = 2\n", { a: "1", b: "2" }],
    [",a=1,,b=2,", { a: "1", b: "2" }],
    ['a="GET, POST",b= "x=1,y=2" ', { a: "GET, POST", b: "x=1,y=2" }],
    ["a=default-src 'self'", { a: "default-src 'self'" }],
  ])("the map %j", (text, value) => {
    expect(parseMap(text)).toEqual({ value });
  });

  test.each(["a=1,2", "=1", "a"])("%j is no map", (text) => {
    expect(parseMap(text).error).toContain("is not key=value");
  });

  test("a list keeps its order and repeats", () => {
    expect(parseList(" b, a,\n b,, ")).toEqual({ value: ["b", "a", "b"] });
  });

  test("checkTags names each bad tag", () => {
    expect(checkTags({ ok: "Zürich 1" }, ingressSource.ownership)).toEqual({ value: { ok: "Zürich 1" } });
    expect(checkTags({ "aws:x": "1", a: "*" }, ingressSource.ownership).error).toMatch(
      /"aws:x" is reserved.*"a=\*"/,
    );
  });
});

describe("the reference", () => {
  const named = examplePlaceholders;
  const ports = [{ port: 80, nodePort: 30080 }];
  // Its tag ends in the hash of ns/app.
  const requested = {
    arn: named.certificateArn,
    names: [],
    tags: { "ingress.k8s.aws/resource": "private/a-01b09f0b" },
  };
  const world = {
    services: [named.service, named.canaryService].map((name) =>
      service(name, {}, { type: "NodePort", ports }),
    ),
    secrets: { [`ns/${named.secret}`]: assumedSecret },
    facts: {
      quotas: facts.quotas,
      subnets: { value: [...facts.subnets.value, ...named.subnets.map((id) => subnet(id, id))] },
      securityGroups: { value: [{ id: named.securityGroup, tags: {} }] },
      trustStores: {
        value: [{ name: named.trustStoreName, arn: "arn:aws:elasticloadbalancing:::truststore/clients" }],
      },
      certificates: { value: [requested] },
      requestedCertificates: { value: [requested] },
      webAcls: { value: [{ name: named.webAclName, arn: named.webAclArn }] },
    },
  };

  // hand-over-to gets a warning while Gateways are off.
  const ofIngresses = annotationReference.filter(
    ({ name, where }) => where.includes("Ingress") && !name.endsWith("/hand-over-to"),
  );
  test.each(ofIngresses)("has an example of $name that is accepted in silence", (row) => {
    const paths = [path("/", row.exampleBackend.name, "Prefix", row.exampleBackend.port)];
    const set = { ...row.exampleNeeds, [row.exampleName]: ` ${row.example}\n` };
    const result = built([ingress("app", set, { paths })], world);
    expect([result.diagnostics, result.wants, results(result)]).toEqual([[], [], { app: "accepted" }]);

    const broken = ingress("app", { ...set, scheme: "broken" }, { paths });
    expect(built([broken], { ...world, after: result }).spec).toEqual(result.spec);
  });

  test("gives a duration's default and its flag as a user would type them", () => {
    const row = annotationReference.find(({ name }) => name === "albedo.ingress/retire-grace");
    expect(row).toMatchObject({ default: "10m", flag: "--retire-grace" });
  });

  test("has all of LBC's ALB annotations but WAF Classic's two", () => {
    expect(annotationReference.filter(({ name }) => name.startsWith("alb."))).toHaveLength(52);
  });
});

const tooManyTags = Array.from({ length: 48 }, (_, index) => `k${index}=v`).join(",");

test.each([
  ["scheme", "public", '"public" is not allowed. Use "internal" or "internet-facing".'],
  ["group.order", "1001", "from -1000 to 1000"],
  ["load-balancer-name", "internal-shop", "do not start with internal-"],
  ["load-balancer-name", "a".repeat(33), "1 to 32"],
  ["subnets", " , ", "names no subnet"],
  ["multi-cluster-target-group", "yes", "not a boolean"],
  ["listen-ports", "[]", "names no port"],
  ["listen-ports", '[{"http": 80}]', '"HTTP" or "HTTPS"'],
  ["listen-ports", "80", 'a valid value is [{"HTTP": 80}'],
  ["listen-ports", '[{"HTTPS": 443}]', "no Ingress there names a certificate"],
  ["inbound-cidrs", "10.0.0.0/8, 10.1.1.1", '"10.1.1.1" is not a CIDR'],
  ["inbound-cidrs", "010.0.0.0/8", "is not a CIDR"],
  ["inbound-cidrs", "::/129", "is not a CIDR"],
  ["security-group-prefix-lists", "office", "id of a prefix list"],
  ["tags", "aws:stack=other", "is reserved"],
  ["tags", "Albedo.Ingress/attach/prod=1-9", "is reserved"],
  ["tags", 'a="1,2"', "character that AWS refuses"],
  ["tags", tooManyTags, "48 tags are more than the 47"],
  ["target-type", "IP", 'Use "instance" or "ip"'],
  ["backend-protocol-version", "GRPC", "only behind an HTTPS listener"],
  ["healthcheck-port", "admin", "Service ns/web has no port of that name"],
  ["healthcheck-port", "0", "from 1 to 65535"],
  ["healthcheck-path", "healthz", "starts with /"],
  ["healthcheck-interval-seconds", "10s", "from 5 to 300"],
  ["healthcheck-timeout-seconds", "15", "not below the healthcheck-interval-seconds of 15"],
  ["healthy-threshold-count", "1", "from 2 to 10"],
  ["success-codes", "200-599", "Use codes from 200 to 499"],
  ["success-codes", "299-200", "ascending ranges"],
  ["albedo.ingress/unmanaged-attributes", "*.enabled", "a prefix that ends in *"],
  ["auth-type", "OIDC", 'Use "none" or "cognito" or "oidc"'],
  ["certificate-arn", "cert", "not the ARN of an ACM or IAM certificate"],
  ["wafv2-acl-arn", "arn:aws:wafv2:us-east-1:1:global/webacl/a/b", "regional WAFv2 web ACL"],
  ["ssl-redirect", "443", "no HTTPS listener on that port"],
  ["shield-advanced-protection", "", "not a boolean"],
  ["customer-owned-ipv4-pool", "", "customer-owned address pool"],
  ["minimum-load-balancer-capacity", "Units=5", '"Units" is not CapacityUnits'],
  ["mutual-authentication", "[]", "it is empty"],
  ["mutual-authentication", '[{"port": 443}]', "[0].mode is missing"],
  ["mutual-authentication", '[{"port": 443, "mode": "verify"}]', "no trustStore"],
  ["mutual-authentication", '[{"port": 443, "mode": "off", "trustStore": "a"}]', "fits only mode verify"],
  ["conditions.web", "[".repeat(limits.jsonDepth + 1), "nests deeper than 16"],
])("%s: %j is refused with one error that names it", (name, text, says) => {
  const result = built([ingress("app", { [name]: text })]);
  expect(errors(result)).toEqual([expect.stringContaining(says)]);
  expect(errors(result)[0]).toContain(`${name}"]`);
  expect(result).toMatchObject({ intent: "leave", spec: undefined });
});

test("an error says where, what, how to fix it and what happens meanwhile", () => {
  expect(errors(built([ingress("app", { "load-balancer-attributes": "routing.http2.enabled=no" })]))).toEqual(
    [
      'Ingress ns/app, metadata.annotations["alb.ingress.kubernetes.io/load-balancer-attributes"]: ' +
        'load-balancer-attributes is "routing.http2.enabled=no": for routing.http2.enabled, "no" is not a boolean. ' +
        'Use "true" or "false". This Ingress is not served until that is fixed.',
    ],
  );
});

test("all of an Ingress's errors come at once", () => {
  const app = ingress("app", { scheme: "x", subnets: "nowhere", "target-type": "instance" }, { host: "b_d" });
  const codes = built([app]).diagnostics.map(({ code }) => code);
  expect(codes).toEqual(["InvalidAnnotation", "SubnetNotFound", "InvalidHost", "NoNodePort"]);
});

test("an invalid value causes no error about its default", () => {
  const result = built([ingress("app", { "target-type": "IP" })], {
    settings: { defaultTargetType: "instance" },
  });
  expect(result.diagnostics.map(({ code }) => code)).toEqual(["InvalidAnnotation"]);
});

test("an annotation past the size limit is refused", () => {
  const app = ingress("app", { "albedo.ingress/approve": "x".repeat(limits.annotationLength + 1) });
  expect(errors(built([app]))).toEqual([expect.stringContaining("over 65536 characters")]);
});

test("a long value is cut short, and stays on one line", () => {
  const [line] = errors(built([ingress("app", { scheme: "x\n".repeat(50_000) })]));
  expect(line.length).toBeLessThan(400);
  expect(line).not.toContain("\n");
});

test.each([
  ["shceme", "Did you mean alb.ingress.kubernetes.io/scheme?"],
  ["healthcheck-Path", "Did you mean alb.ingress.kubernetes.io/healthcheck-path?"],
  ["albedo.ingress/aprove", "Did you mean albedo.ingress/approve?"],
  ["constructor", "not a known annotation"],
  ["__proto__", "not a known annotation"],
  ["condition.web", "Did you mean alb.ingress.kubernetes.io/conditions.web?"],
  ["waf-acl-id", "WAF Classic is not supported"],
  ["frontend-nlb-scheme", "Network Load Balancer is not supported"],
  ["acm-pca-arn", "issuing certificates is not supported"],
  ["create-acm-cert", "is not a boolean"],
  ["actions.web", "names no backend whose port is use-annotation"],
  ["transforms.wbe", "End its name with web"],
  ["auth-idp-oidc", "auth-type is not set"],
  ["listener-attributes.HTTP-81", "End its name with HTTP-80"],
])("%s is served with a warning", (name, says) => {
  const result = built([ingress("app", { [name]: "" })]);
  expect(warnings(result)).toEqual([expect.stringContaining(says)]);
  expect(results(result)).toEqual({ app: "accepted" });
});

test("keys that objects inherit are ordinary keys, in the record too", () => {
  const text = "__proto__=a,constructor=b";
  const after = built([ingress("app", { tags: text, "target-group-attributes": text })]);
  const { spec } = built([ingress("app", { scheme: "broken" })], { after });
  const [group] = spec.targetGroups;
  for (const map of [spec.loadBalancer.tags, group.tags, group.attributes.passthrough]) {
    expect(JSON.stringify(map)).toBe('{"__proto__":"a","constructor":"b"}');
  }
});

describe("target groups", () => {
  const ports = [
    { name: "http", port: 80, targetPort: "web", nodePort: 30080 },
    { name: "admin", port: 81, targetPort: 9090, nodePort: 30081 },
  ];
  const groupOf = (onIngress, onService = {}) =>
    built([ingress("app", onIngress)], { services: [service("web", onService, { type: "NodePort", ports })] })
      .spec.targetGroups[0];

  test("get LBC's health check by default", () => {
    expect(groupOf({}).healthCheck).toEqual({
      protocol: "HTTP",
      port: "traffic-port",
      path: "/",
      successCodes: "200",
      intervalSeconds: 15,
      timeoutSeconds: 5,
      healthyThreshold: 2,
      unhealthyThreshold: 2,
    });
  });

  test.each([
    [{ "target-type": "ip" }, { port: 1 }],
    [{ "target-type": "instance" }, { port: 30080 }],
    [{ "backend-protocol": "HTTPS" }, { protocol: "HTTPS", healthCheck: { protocol: "HTTPS" } }],
    [{ "healthcheck-port": "admin" }, { healthCheck: { port: 9090 } }],
    [{ "healthcheck-port": "admin", "target-type": "instance" }, { healthCheck: { port: 30081 } }],
    [{ "target-control-port.web.80": "3000" }, { controlPort: 3000 }],
    [{ "healthcheck-port": "81" }, { healthCheck: { port: 81 } }],
    [{ "success-codes": "200, 301 - 302," }, { healthCheck: { successCodes: "200,301-302" } }],
    [{ "target-type": "instance", "target-node-labels": "a=b" }, { backend: { nodeLabels: { a: "b" } } }],
  ])("follow %j", (set, expected) => {
    expect(groupOf(set)).toMatchObject(expected);
  });

  test("take a Service's annotation whole, in place of the Ingress's", () => {
    const { attributes, healthCheck } = groupOf(
      { "target-group-attributes": "stickiness.enabled=true", "healthcheck-path": "/up" },
      { "target-group-attributes": "slow_start.duration_seconds=30" },
    );
    expect(attributes.declared).toEqual({ "slow_start.duration_seconds": "30" });
    expect(healthCheck.path).toBe("/up");
  });

  test.each([
    [{ "healthcheck-path": "up" }, "error"],
    [{ "healthcheck-timeout-seconds": "20" }, "error"],
    [{ "target-type": "instance" }, "error"],
    [{ "auth-type": "odic" }, "error"],
    [{ scheme: "internal" }, "warning"],
  ])("blame the Service for its %j", (set, severity) => {
    const { diagnostics } = built([ingress("app")], { services: [service("web", set)] });
    expect(diagnostics).toMatchObject([{ severity, ingress: "ns/app", object: "Service ns/web" }]);
  });

  test.each([
    ["true", "false"],
    ["false", "true"],
  ])("are multi-cluster when the Ingress says %s and the Service %s", (...texts) => {
    const [onIngress, onService] = texts.map((text) => ({ "multi-cluster-target-group": text }));
    expect(groupOf(onIngress, onService).backend.multiCluster).toBe(true);
  });

  test("of instances need a node port", () => {
    expect(errors(built([ingress("app", { "target-type": "instance" })]))).toEqual([
      expect.stringMatching(/ClusterIP Service ns\/web.*NodePort.*target-type to ip/),
    ]);
  });
});
