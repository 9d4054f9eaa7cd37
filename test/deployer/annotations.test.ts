import { annotationReference, examplePlaceholders as named } from "@albedo/model";
import { UNPACED } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { annotated, app, backend, ingress } from "../support/manifests.ts";

// An Ingress that starts with hand-over-to builds nothing. gateway-adopt.test.ts has that annotation.
const rows = annotationReference.filter(
  ({ name, where }) => where.includes("Ingress") && !name.endsWith("/hand-over-to"),
);
const shortName = ({ name }) => name.replace("alb.ingress.kubernetes.io/", "");

/** What each row's example leaves in AWS. */
const traces = {
  "group.name": '"ingress.k8s.aws/stack":"shop"',
  "load-balancer-name": '"LoadBalancerName":"shop-public"',
  scheme: '"Scheme":"internet-facing"',
  "ip-address-type": '"IpAddressType":"dualstack"',
  subnets: named.subnets[1],
  "security-groups": `"SecurityGroups":["${named.securityGroup}"]`,
  "manage-backend-security-group-rules": '"GroupName":"k8s-traffic-',
  "customer-owned-ipv4-pool": named.customerOwnedPool,
  "ipam-ipv4-pool-id": named.ipamPool,
  "load-balancer-attributes": '"idle_timeout.timeout_seconds":"120"',
  "minimum-load-balancer-capacity": '"capacityUnits":100',
  tags: '"team":"shop"',
  "wafv2-acl-arn": named.webAclArn,
  "wafv2-acl-name": named.webAclArn,
  "shield-advanced-protection": "managed by aws-load-balancer-controller",
  "listen-ports": '"ingress.k8s.aws/resource":"8080"',
  "ssl-redirect": '"StatusCode":"HTTP_301"',
  "certificate-arn": `"certificates":["${named.certificateArn}"]`,
  "ssl-policy": "ELBSecurityPolicy-TLS13-1-2-2021-06",
  "mutual-authentication": `truststore/${named.trustStoreName}`,
  "inbound-cidrs": '"source":"192.0.2.0/24"',
  "security-group-prefix-lists": named.prefixList,
  "listener-attributes.*": '"routing.http.response.server.enabled":"false"',
  "target-type": '"TargetType":"ip"',
  "backend-protocol": '"Protocol":"HTTPS"',
  "backend-protocol-version": '"ProtocolVersion":"GRPC"',
  "healthcheck-protocol": '"HealthCheckProtocol":"HTTP"',
  "healthcheck-port": '"HealthCheckPort":"8081"',
  "healthcheck-path": '"HealthCheckPath":"/healthz"',
  "success-codes": '"HttpCode":"200-299"',
  "healthcheck-interval-seconds": '"HealthCheckIntervalSeconds":10',
  "healthcheck-timeout-seconds": '"HealthCheckTimeoutSeconds":3',
  "healthy-threshold-count": '"HealthyThresholdCount":3',
  "unhealthy-threshold-count": '"UnhealthyThresholdCount":3',
  "target-group-attributes": '"deregistration_delay.timeout_seconds":"30"',
  "target-control-port.*": '"TargetControlPort":3000',
  "actions.*": '"Weight":90',
  "conditions.*": '"HttpHeaderName":"X-Canary"',
  "transforms.*": '"Regex":"^/api/(.*)$"',
  "auth-type": '"Type":"authenticate-oidc"',
  "auth-idp-cognito": named.userPoolArn,
  "auth-idp-oidc": '"TokenEndpoint":"https://id.example.com/token"',
  "auth-on-unauthenticated-request": '"OnUnauthenticatedRequest":"deny"',
  "auth-scope": '"Scope":"openid email"',
  "auth-session-cookie": '"SessionCookieName":"shop-session"',
  "auth-session-timeout": '"SessionTimeout":3600',
  "jwt-validation": '"Format":"space-separated-values"',
};

/** The rows whose example leaves nothing by itself, and the test file that shows their effect. */
const shownIn = {
  "group.order": "annotations",
  "target-node-labels": "annotations",
  "albedo.ingress/unmanaged-security-groups": "annotations",
  "albedo.ingress/unmanaged-attributes": "attributes",
  "albedo.ingress/approve": "holds",
  "albedo.ingress/retire-grace": "holds",
  "albedo.ingress/paused": "holds",
  "albedo.ingress/refresh": "drift",
  "multi-cluster-target-group": "bindings",
  "use-regex-path-match": "https",
  "albedo.ingress/share-hosts": "host-ownership",
  "albedo.ingress/strict-wildcards": "hosts",
  "create-acm-cert": "requested-certificates",
  "albedo.ingress/import-tls": "imported-certificates",
  "albedo.ingress/compact": "compaction",
};

/** Without these, the row's example would be the default, and its trace would be there anyway. */
const contrasts = { "healthcheck-protocol": annotated({ "backend-protocol": "HTTPS" }) };

/** Makes all that the examples name. Returns a function that puts the real ids in a text. */
function provide({ network }) {
  network.addCertificate({ arn: named.certificateArn });
  // As LBC would tag it for the Ingress test/create-acm-cert.
  network.addCertificate({
    tags: { "elbv2.k8s.aws/cluster": "sandbox", "ingress.k8s.aws/resource": "private/a-44e15aee" },
  });
  network.addTrustStore(named.trustStoreName);
  network.setShieldSubscription(true);
  const ids = [
    ...named.subnets.map((subnet, at) => [subnet, network.addSubnet({ zone: network.zones[at] })]),
    [named.securityGroup, network.addSecurityGroup({ name: "example", admitsItself: true })],
    [named.prefixList, network.addPrefixList(["192.0.2.0/24"])],
    [named.ipamPool, network.addIpamPool()],
    [named.webAclArn, network.addWebAcl(named.webAclName)],
  ];
  return (text) => ids.reduce((result, [placeholder, id]) => result.replaceAll(placeholder, id), text);
}

function stateBehind(aws, hostname) {
  const { loadBalancers, targetGroups, securityGroups } = aws.state();
  const alb = loadBalancers.find(({ DNSName }) => DNSName.toLowerCase() === hostname);
  return JSON.stringify([
    alb,
    targetGroups.filter(({ LoadBalancerArns }) => LoadBalancerArns.includes(alb.LoadBalancerArn)),
    securityGroups.filter(({ GroupId }) => alb.SecurityGroups.includes(GroupId)),
  ]);
}

test("every annotation's example deploys, and then stays silent on a sweep and after a restart", async ({
  site,
}) => {
  expect(new Set(Object.keys({ ...traces, ...shownIn }))).toEqual(new Set(rows.map(shortName)));
  const { aws } = site;
  aws.quotas.loadBalancers = rows.length;
  const real = provide(aws);
  const nameOf = (row) => shortName(row).replace(/\W+/g, "-").replace(/-$/, "");

  const apps = [named.service, named.canaryService].flatMap((name) => app(name, { type: "NodePort" }));
  // A pod that declares no port listens on all, as some examples need.
  for (const { spec } of apps) delete spec.template?.spec.containers[0].ports;
  const stringData = { clientID: "example", clientSecret: "example" };
  const ingresses = rows.map((row) => {
    const written = Object.entries({
      ...contrasts[shortName(row)],
      ...row.exampleNeeds,
      [row.exampleName]: row.example,
    });
    const annotations = Object.fromEntries(written.map(([name, text]) => [name, real(text)]));
    return ingress(
      nameOf(row),
      { "/": backend(row.exampleBackend.name, row.exampleBackend.port) },
      annotations,
    );
  });
  await site.apply(
    { apiVersion: "v1", kind: "Secret", metadata: { name: named.secret }, stringData },
    apps,
    ingresses,
  );
  // Whoever brings their own security group opens the nodes to it.
  const UserIdGroupPairs = [{ GroupId: real(named.securityGroup) }];
  await site.ec2.authorizeSecurityGroupIngress({
    GroupId: aws.network.nodeSecurityGroupId,
    IpPermissions: [{ IpProtocol: "tcp", FromPort: 0, ToPort: 65_535, UserIdGroupPairs }],
  });
  await site.start({ "drift-interval": "1h", ...UNPACED });

  for (const row of rows) {
    const name = nameOf(row);
    await expect
      .poll(async () => ({ name, ...(await site.status(name)) }))
      .toMatchObject({ name, state: "Ready", problems: [] });
    if (shortName(row) in shownIn) continue;
    const state = stateBehind(aws, await site.hostname(name));
    expect({ name, state }).toEqual({ name, state: expect.stringContaining(real(traces[shortName(row)])) });
  }

  // The node rule was widened for each new port, and the narrower ones go a little later.
  await expect.poll(() => site.nodeRules()).toHaveLength(1);

  // The first sweep after a restart reads everything afresh, and the later ones are sweeps at rest.
  site.mark();
  await site.restart(UNPACED);
  await site.swept();
  expect(site.writes().map(({ operation, input }) => ({ operation, input }))).toEqual([]);
});

test("group.order puts a member's rules ahead of those of a sibling that would come first", async ({
  site,
}) => {
  const member = (name, annotations) =>
    ingress(name, { "/": name }, { "group.name": "shared", ...annotations });
  await site.deploy(app("a"), app("b"), member("a"), member("b"));
  expect(await site.lands("a")).toBe("a");
  await site.apply(member("a", { "group.order": "10" }));
  await expect.poll(() => site.lands("a")).toBe("b");
});

test("target-node-labels registers only the nodes that bear them", async ({ site }) => {
  const { instanceId } = await site.cluster.addNode({ labels: { pool: "web" } });
  const annotations = { "target-type": "instance", "target-node-labels": "pool=web" };
  await site.deploy(app("web", { type: "NodePort" }), ingress("main", { "/": "web" }, annotations));
  expect(site.aws.state().targetGroups[0].targets.map(({ id }) => id)).toEqual([instanceId]);
});

test("unmanaged-security-groups keeps the group that it names attached, and no other", async ({ site }) => {
  const [theirs, stray] = ["theirs", "stray"].map((name) => site.aws.network.addSecurityGroup({ name }));
  await site.deploy(
    app("web"),
    ingress("main", { "/": "web" }, { "albedo.ingress/unmanaged-security-groups": theirs }),
  );
  const { LoadBalancerArn, SecurityGroups } = site.loadBalancer();
  await site.elb.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [...SecurityGroups, theirs, stray] });
  await expect
    .poll(() => new Set(site.loadBalancer().SecurityGroups))
    .toEqual(new Set([...SecurityGroups, theirs]));
});
