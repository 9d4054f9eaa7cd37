// Each row has a problem, the words of its fix, and what a user who follows them would write.
// The result must have no diagnostic at all, so a fix that only trades one problem for another fails too.
import { expect, test } from "vitest";
import { projectIngressClassParams } from "../src/index.ts";
import {
  actionPath,
  backend,
  BOTH,
  built,
  certificate,
  facts,
  gates,
  HTTPS,
  ingress,
  ingressClass,
  lands,
  member,
  path,
  PRIVATE,
  service,
  subnet,
} from "./fixtures.ts";

const json = JSON.stringify;
const HOST = "shop.example.com";
const ELB = "arn:aws:elasticloadbalancing:eu-west-1:111122223333";
const WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/edge/1";
const known = {
  ...facts,
  certificates: { value: [{ arn: certificate("shop"), names: [HOST] }] },
  trustStores: { value: [{ name: "clients", arn: `${ELB}:truststore/clients/1` }] },
  targetGroups: { value: [{ name: "legacy", arn: `${ELB}:targetgroup/legacy/1` }] },
  webAcls: { value: [{ name: "edge", arn: WEB_ACL }] },
};

/** The arguments of `built`, for one Ingress. */
const one = (annotations = {}, shape = {}, options = {}) => [[ingress("a", annotations, shape)], options];
const paths = (...list) => one({}, { paths: list }, { services: [service("web"), service("api")] });
const group = (...members) => [members, { services: [service("web"), service("api")] }];
const entry = (...list) => ({ http: { paths: list } });
const entries = (...rules) => group(ingress("a", {}, { rules }));

function ofClass(spec, [ingresses, options]) {
  const reference = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "edge" };
  const parameters = [projectIngressClassParams({ metadata: { name: "edge" }, spec })];
  return [ingresses, { ...options, parameters, classes: [ingressClass("alb", { parameters: reference })] }];
}

const action = (value) => one({ "actions.go": json(value) }, { paths: [actionPath("/", "go")] });
const forward = (targetGroups, more) => ({ type: "forward", forwardConfig: { targetGroups, ...more } });
const to = (serviceName, weight) => ({ serviceName, servicePort: 80, weight });
const redirect = (config) => ({ type: "redirect", redirectConfig: { statusCode: "HTTP_301", ...config } });
const ANSWER = json({ type: "fixed-response", fixedResponseConfig: { statusCode: "200" } });
const mutualTls = (port, trustStore) => ({
  "mutual-authentication": json([{ port, mode: "verify", trustStore }]),
});
const POOL = json({
  userPoolARN: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/x",
  userPoolClientID: "shop",
  userPoolDomain: "shop",
});
const LOGIN = { "auth-type": "cognito", "auth-idp-cognito": POOL };
const ID = "https://id.example.com";
const OIDC = {
  ...HTTPS,
  "auth-type": "oidc",
  "auth-idp-oidc": json({
    issuer: ID,
    authorizationEndpoint: ID,
    tokenEndpoint: ID,
    userInfoEndpoint: ID,
    secretName: "id",
  }),
};
const TLS = { host: HOST, tlsHosts: [HOST] };
const INSTANCE = { "target-type": "instance" };
const NODE_PORT = { type: "NodePort", ports: [{ port: 80, nodePort: 30_080 }] };
const IPV6 = { services: [service("web", {}, { ipFamilies: ["IPv6"] })] };
const ANY = path("/*", "web", "ImplementationSpecific");
const API = path("/api/*", "api", "ImplementationSpecific");
const servesApi = (result) => expect([lands(result, "/api/1"), lands(result, "/")]).toEqual(["api", "web"]);
const keepsHttp = (result) => expect(result.spec.listeners.map(({ port }) => port)).toContain(80);

/** `mended` is given what the groups of `says` matched, so it writes the very value that the fix suggests. */
const rows = [
  // The order of rules.
  {
    code: "RuleHidden",
    broken: paths(API, path("/")),
    says: /Move this path to a new entry of spec\.rules.* above spec\.rules\[0\].*then Prefix/,
    mended: () => entries(entry(API), entry(path("/"))),
    check: servesApi,
  },
  {
    code: "RuleHidden",
    broken: entries(entry(ANY), entry(API)),
    says: /new entry of spec\.rules.* above spec\.rules\[0\]/,
    mended: () => entries(entry(API), entry(ANY)),
    check: servesApi,
  },
  {
    code: "RuleHidden",
    broken: paths(path("/api"), path("/api/", "api")),
    says: /^Both match the same requests\. Remove one/,
    mended: () => paths(path("/api/", "api")),
  },
  {
    code: "RuleHidden",
    broken: group(member("a", {}, { paths: [ANY] }), member("b", {}, { paths: [API] })),
    says: /^Give this Ingress a lower group\.order than Ingress ns\/a/,
    mended: () =>
      group(member("a", {}, { paths: [ANY] }), member("b", { "group.order": "-1" }, { paths: [API] })),
    check: servesApi,
  },
  {
    code: "RuleDropped",
    broken: one(
      { "actions.go": json(redirect({ host: HOST })) },
      { paths: [path("/a", "web", "ImplementationSpecific"), actionPath("/", "go")] },
    ),
    says: /new entry of spec\.rules.* above spec\.rules\[0\]/,
    mended: () =>
      one(
        { "actions.go": json(redirect({ host: HOST })) },
        { rules: [entry(path("/a", "web", "ImplementationSpecific")), entry(actionPath("/", "go"))] },
      ),
  },

  // Ports and TLS.
  {
    code: "UnusedTls",
    broken: one({}, TLS),
    says: /listen-ports to '(.*)'.*does not read the Secret.*ACM/,
    mended: (ports) => one({ "listen-ports": ports }, TLS),
    check: keepsHttp,
  },
  {
    code: "UnusedTls",
    broken: one({ "listen-ports": '[{"HTTP": 80}, {"HTTP": 443}]' }, TLS),
    says: /listen-ports to '(.*)'/,
    mended: (ports) => one({ "listen-ports": ports }, TLS),
    check: keepsHttp,
  },
  {
    code: "UnusedTls",
    broken: group(member("a", {}, TLS)),
    says: /remove spec\.tls/,
    mended: () => group(member("a", {}, { host: HOST })),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "ssl-policy": "Strict" }, { host: HOST }),
    says: /listen-ports to '(.*)'/,
    mended: (ports) => one({ "ssl-policy": "Strict", "listen-ports": ports }, { host: HOST }),
    check: keepsHttp,
  },
  {
    code: "UnusedAnnotation",
    broken: one({ ...HTTPS, ...mutualTls(8443, "clients") }),
    says: /listen-ports to '(.*)'/,
    mended: (ports) => one({ ...HTTPS, ...mutualTls(8443, "clients"), "listen-ports": ports }),
  },
  {
    code: "RulesLostToRedirect",
    broken: group(member("a", { ...BOTH, "ssl-redirect": "443" }), member("b")),
    says: /listen-ports to '(.*)'/,
    mended: (ports) =>
      group(member("a", { ...BOTH, "ssl-redirect": "443" }), member("b", { "listen-ports": ports })),
  },
  {
    code: "InvalidAnnotation",
    broken: one({ "ssl-redirect": "443" }, { host: HOST }),
    says: /Have (.*) in listen-ports/,
    mended: (port) =>
      one({ "ssl-redirect": "443", "listen-ports": `[{"HTTP": 80}, ${port}]` }, { host: HOST }),
  },
  {
    code: "AuthenticationAbsent",
    broken: one(LOGIN, { host: HOST }),
    says: /listen-ports to '(.*)' and ssl-redirect to "(\d+)"/,
    mended: (ports, port) => one({ ...LOGIN, "listen-ports": ports, "ssl-redirect": port }, { host: HOST }),
  },
  {
    code: "AuthenticationAbsent",
    broken: one({ ...LOGIN, ...BOTH }),
    says: /ssl-redirect to "(\d+)"/,
    mended: (port) => one({ ...LOGIN, ...BOTH, "ssl-redirect": port }),
  },
  {
    code: "InvalidAnnotation",
    broken: one({ ...BOTH, "backend-protocol-version": "GRPC" }),
    says: /set ssl-redirect/,
    mended: () => one({ ...BOTH, "backend-protocol-version": "GRPC", "ssl-redirect": "443" }),
  },
  {
    code: "CertificateNotFound",
    broken: one({ "listen-ports": '[{"HTTPS": 443}]' }),
    says: /add a host to the rules or to spec\.tls/,
    mended: () => one({ "listen-ports": '[{"HTTPS": 443}]' }, { tlsHosts: [HOST] }),
  },
  {
    code: "CertificateNotFound",
    broken: one({ "listen-ports": '[{"HTTPS": 443}]' }, { host: "other.example.com" }),
    says: /name a certificate in certificate-arn/,
    mended: () => one({ "listen-ports": '[{"HTTPS": 443}]', ...HTTPS }, { host: "other.example.com" }),
  },

  // Settings that a class or a Service has, where an annotation on the Ingress would do nothing.
  {
    code: "NoNodePort",
    broken: one(INSTANCE),
    says: /Make it a NodePort Service/,
    mended: () => one(INSTANCE, {}, { services: [service("web", {}, NODE_PORT)] }),
  },
  {
    code: "NoNodePort",
    broken: one({ "target-type": "ip" }, {}, { services: [service("web", INSTANCE)] }),
    says: /set target-type to (ip) on the Service/,
    mended: (type) =>
      one({ "target-type": "ip" }, {}, { services: [service("web", { "target-type": type })] }),
  },
  {
    code: "NoNodePort",
    broken: ofClass({ targetType: "instance" }, one()),
    says: /target-type to (ip).* spec\.(\w+) of IngressClassParams edge/,
    mended: (type, field) => ofClass({ [field]: type }, one()),
  },
  {
    code: "NeedsDualStack",
    broken: ofClass({ ipAddressType: "ipv4" }, one({}, {}, IPV6)),
    says: /ip-address-type to (\w+).* spec\.(\w+) of IngressClassParams edge/,
    mended: (type, field) => ofClass({ [field]: type }, one({}, {}, IPV6)),
  },
  {
    code: "InvalidAnnotation",
    broken: ofClass({ sslRedirectPort: "443" }, one()),
    says: /remove ssl-redirect.* spec\.sslRedirectPort of IngressClassParams edge/,
    mended: () => ofClass({}, one()),
  },
  {
    code: "InvalidAnnotation",
    broken: ofClass({ loadBalancerAttributes: [{ key: "access_logs.s3.enabled", value: "true" }] }, one()),
    says: /^Add (\S+)\. .* spec\.(\w+) of IngressClassParams edge/,
    mended: (key, field) =>
      ofClass(
        {
          [field]: [
            { key: "access_logs.s3.enabled", value: "true" },
            { key, value: "logs" },
          ],
        },
        one(),
      ),
  },
  {
    code: "UnusedAnnotation",
    broken: ofClass({ scheme: "internal" }, one({ scheme: "internet-facing" })),
    says: /^Remove it\.$/,
    mended: () => ofClass({ scheme: "internal" }, one()),
  },
  {
    code: "InvalidClassParameters",
    broken: ofClass({ scheme: "public" }, one()),
    says: /^Use "(\w+)"/,
    mended: (scheme) => ofClass({ scheme }, one()),
  },

  // Sources.
  {
    code: "UnusedAnnotation",
    broken: one({ "inbound-cidrs": "2001:db8::/32" }),
    says: /^Set ip-address-type to (\w+), or replace them with IPv4 networks\. Without any, the ALB is open to all/,
    mended: (type) => one({ "inbound-cidrs": "2001:db8::/32", "ip-address-type": type }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "inbound-cidrs": "10.0.0.0/8, 2001:db8::/32" }),
    says: /^Remove them/,
    mended: () => one({ "inbound-cidrs": "10.0.0.0/8" }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "inbound-cidrs": "10.0.0.0/8", "security-groups": "sg-1" }),
    says: /^Put these sources in those security groups and remove inbound-cidrs/,
    mended: () => one({ "security-groups": "sg-1" }),
  },
  {
    code: "GuardNotInForce",
    broken: one({}, { foreignGuards: ["nginx.ingress.kubernetes.io/whitelist-source-range"] }),
    says: /^Use (\S+),/,
    mended: (key) =>
      one({ [key]: "10.0.0.0/8" }, { foreignGuards: ["nginx.ingress.kubernetes.io/whitelist-source-range"] }),
  },

  // Backends and actions.
  {
    code: "UnusedAnnotation",
    broken: one({ "actions.web": ANSWER }),
    says: /^Set the port of backend web to "name: (\S+)"/,
    mended: (port) => one({ "actions.web": ANSWER }, { paths: [path("/", "web", "Prefix", port)] }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "actions.go": ANSWER, "actions.old": ANSWER }, { paths: [actionPath("/", "go")] }),
    says: /^Remove it\.$/,
    mended: () => one({ "actions.go": ANSWER }, { paths: [actionPath("/", "go")] }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "listener-attributes.HTTP-81": "routing.http.response.server.enabled=false" }),
    says: /^End its name with (\S+),/,
    mended: (suffix) =>
      one({ [`listener-attributes.${suffix}`]: "routing.http.response.server.enabled=false" }),
  },
  {
    code: "ActionNotFound",
    broken: paths(actionPath("/", "go")),
    says: /^Add that annotation/,
    mended: () => action(JSON.parse(ANSWER)),
  },
  {
    code: "ServiceNotFound",
    broken: paths(path("/", "wbe")),
    says: /^Create it/,
    mended: () => one({}, { paths: [path("/", "wbe")] }, { services: [service("wbe")] }),
  },
  {
    code: "ServicePortNotFound",
    broken: paths(path("/", "web", "Prefix", 8080)),
    says: /or use (\d+)/,
    mended: (port) => paths(path("/", "web", "Prefix", Number(port))),
  },
  {
    code: "InvalidBackend",
    broken: paths({ ...path("/"), backend: {} }),
    says: /^Set service/,
    mended: () => paths(path("/")),
  },
  {
    code: "InvalidAnnotation",
    broken: action(forward([to("web", 1), to("web", 2)])),
    says: /^Name it once/,
    mended: () => action(forward([to("web", 3)])),
  },
  {
    code: "InvalidAnnotation",
    broken: action({ type: "foward", targetGroupName: "legacy" }),
    says: /^Did you mean "(\w+)"/,
    mended: (type) => action({ type, targetGroupName: "legacy" }),
  },
  {
    code: "UnknownField",
    broken: action(redirect({ host: HOST, prot: "8080" })),
    says: /^Did you mean (\w+)\?/,
    mended: (key) => action(redirect({ host: HOST, [key]: "8080" })),
  },
  {
    code: "NeedsDualStack",
    broken: one({}, {}, IPV6),
    says: /^Set (\S+) to (\w+)\.$/,
    mended: (key, value) => one({ [key]: value }, {}, IPV6),
  },

  // Hosts and paths.
  {
    code: "InvalidPath",
    broken: paths(path("/api/*")),
    says: /use pathType (\w+)/,
    mended: (type) => paths(path("/api/*", "web", type)),
  },
  {
    code: "InvalidPath",
    broken: paths(path("/^/api/(v1|v2)")),
    says: /pathType (\w+) and (use-regex-path-match)/,
    mended: (type, key) => one({ [key]: "true" }, { paths: [path("/^/api/(v1|v2)", "web", type)] }),
  },
  {
    code: "InvalidHost",
    broken: one({}, { host: "shop.test:80" }),
    says: /with no port/,
    mended: () => one({}, { host: HOST }),
  },

  // Annotations.
  {
    code: "UnknownAnnotation",
    broken: one({ shceme: "internal" }),
    says: /^Did you mean (\S+)\?/,
    mended: (key) => one({ [key]: "internal" }),
  },
  {
    code: "InvalidAnnotation",
    broken: one({ "listen-ports": "80" }),
    says: /a valid value is (.*)\.$/,
    mended: (value) => one({ "listen-ports": value }),
  },
  {
    code: "InvalidAnnotation",
    broken: one({ tags: "owner=Zoe\u0308" }),
    says: /Unicode form (NFC)/,
    mended: (form) => one({ tags: "owner=Zoe\u0308".normalize(form) }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({}, {}, { services: [service("web", { scheme: "internal" })] }),
    says: /^Move it to the Ingress/,
    mended: () => one({ scheme: "internal" }),
  },
  {
    code: "UnusedAnnotation",
    broken: one({ "wafv2-acl-name": "edge" }, {}, { settings: { enableWafv2: false } }),
    says: /switch that on/,
    mended: () => one({ "wafv2-acl-name": "edge" }),
  },
  {
    code: "NotSupported",
    broken: one({ "waf-acl-id": "1" }),
    says: /^Replace it with (\S+),/,
    mended: (key) => one({ [key]: WEB_ACL }),
  },
  {
    code: "UnknownAttribute",
    broken: one({ "load-balancer-attributes": "idle_timeout.timeout_second=90" }),
    says: /^Did you mean (\S+)\?/,
    mended: (key) => one({ "load-balancer-attributes": `${key}=90` }),
  },
  {
    code: "InvalidAnnotation",
    broken: one({ "target-group-attributes": "load_balancing.algorithm.anomaly_mitigation=on" }),
    says: /^Add (\S+)\.$/,
    mended: (pair) =>
      one({ "target-group-attributes": `load_balancing.algorithm.anomaly_mitigation=on,${pair}` }),
  },
  {
    code: "UnmanagedAttribute",
    broken: one({
      "load-balancer-attributes": "routing.http2.enabled=false",
      "albedo.ingress/unmanaged-attributes": "routing.*",
    }),
    says: /or from albedo\.ingress\/unmanaged-attributes/,
    mended: () => one({ "load-balancer-attributes": "routing.http2.enabled=false" }),
  },
  {
    code: "InvalidAnnotation",
    broken: one({}, {}, { settings: gates({ EnableIPTargetType: false }) }),
    says: /switch the gate on/,
    mended: () => one({}, {}, { settings: gates({ EnableIPTargetType: true }) }),
  },

  // Authentication.
  {
    code: "UnusedAnnotation",
    broken: one({ ...HTTPS, "auth-idp-cognito": POOL }),
    says: /^Set auth-type to oidc or (cognito)/,
    mended: (type) => one({ ...HTTPS, "auth-idp-cognito": POOL, "auth-type": type }),
  },
  {
    code: "AuthenticationUnavailable",
    broken: one({ ...HTTPS, "auth-type": "cognito" }),
    says: /^Add it/,
    mended: () => one({ ...HTTPS, ...LOGIN }),
  },
  {
    code: "AuthenticationUnavailable",
    broken: one(OIDC),
    says: /^Create it, with the keys clientID and clientSecret/,
    mended: () => one(OIDC, {}, { secrets: { "ns/id": { clientId: "shop", hasClientSecret: true } } }),
  },
  {
    code: "AuthenticationIgnored",
    broken: [
      action(forward([to("web", 1), to("api", 1)]))[0],
      { services: [service("web", LOGIN), service("api")] },
    ],
    says: /^Move them to the Ingress/,
    mended: () =>
      group(
        ingress(
          "a",
          { ...HTTPS, ...LOGIN, "actions.go": json(forward([to("web", 1), to("api", 1)])) },
          { paths: [actionPath("/", "go")] },
        ),
      ),
  },

  // Groups.
  {
    code: "AnnotationConflict",
    broken: group(member("a", { scheme: "internal" }), member("b", { scheme: "internet-facing" })),
    says: /^Give both the same value/,
    mended: () => group(member("a", { scheme: "internal" }), member("b", { scheme: "internal" })),
  },
  {
    code: "DefaultBackendConflict",
    broken: group(
      member("a", {}, { defaultBackend: backend("web") }),
      member("b", {}, { defaultBackend: backend("api") }),
    ),
    says: /^Keep it on one of them, and use a rule on the other/,
    mended: () =>
      group(
        member("a", {}, { defaultBackend: backend("web") }),
        member("b", {}, { host: HOST, paths: [path("/", "api")] }),
      ),
  },

  // What is in AWS.
  {
    code: "TrustStoreNotFound",
    broken: one({ ...HTTPS, ...mutualTls(443, "cleints") }),
    says: /^Did you mean "(\w+)"/,
    mended: (name) => one({ ...HTTPS, ...mutualTls(443, name) }),
  },
  {
    code: "WebAclNotFound",
    broken: one({ "wafv2-acl-name": "egde" }),
    says: /^Did you mean "(\w+)"/,
    mended: (name) => one({ "wafv2-acl-name": name }),
  },
  {
    code: "TargetGroupNotFound",
    broken: action({ type: "forward", targetGroupName: "legasy" }),
    says: /^Did you mean "(\w+)"/,
    mended: (targetGroupName) => action({ type: "forward", targetGroupName }),
  },
  {
    code: "SubnetNotFound",
    broken: ofClass({ subnets: { ids: ["subnet-a", "subnet-x"] } }, one()),
    says: /^Correct the id or name/,
    mended: () => ofClass({ subnets: { ids: ["subnet-a", "subnet-b"] } }, one()),
  },
  {
    code: "UnusableSubnets",
    broken: one({ subnets: "subnet-a, subnet-pa" }),
    says: /^Name one subnet in each of two or more availability zones/,
    mended: () => one({ subnets: "subnet-a, subnet-b" }),
  },
  {
    code: "SubnetDiscoveryFailed",
    broken: one(
      {},
      {},
      {
        facts: { ...known, subnets: { value: [subnet("subnet-a", "a", PRIVATE), subnet("subnet-b", "b")] } },
      },
    ),
    says: /with (\S+)=1/,
    mended: (tag) =>
      one(
        {},
        {},
        {
          facts: {
            ...known,
            subnets: { value: [subnet("subnet-a", "a", PRIVATE), subnet("subnet-b", "b", { [tag]: "1" })] },
          },
        },
      ),
  },
  {
    code: "QuotaExceeded",
    broken: one(
      {},
      { paths: [path("/a"), path("/b")] },
      { facts: { ...known, quotas: { value: { rules: 1 } } } },
    ),
    says: /raise/i,
    mended: () =>
      one({}, { paths: [path("/a"), path("/b")] }, { facts: { ...known, quotas: { value: { rules: 2 } } } }),
  },
];

const buildOf = ([ingresses, options]) => built(ingresses, { facts: known, ...options });

test.for(rows)("following the fix of $code ends it: $says", ({ code, broken, says, mended, check }) => {
  const { diagnostics } = buildOf(broken);
  expect(diagnostics).toMatchObject([{ code, fix: expect.stringMatching(says) }]);
  const result = buildOf(mended(...says.exec(diagnostics[0].fix).slice(1)));
  expect(result.diagnostics).toEqual([]);
  expect(new Set(result.results.values())).toEqual(new Set(["accepted"]));
  check?.(result);
});
