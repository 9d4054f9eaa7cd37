// Checks that AWS matches the scenario, by reading the sandbox's state and sending requests. No product code runs.
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { importsIn } from "../tls-secrets.ts";
import {
  ACTIONS,
  CERTIFICATE,
  hostOf,
  NAMESPACE,
  NODE_PORTS,
  POD_PORT,
  SPARE_CERTIFICATE,
} from "./scenario.ts";
import { CLUSTER_NAME, DRIFT_INTERVAL, MINUTE, SECOND } from "./rig.ts";

const PATHS = ["/other", "/a/1", "/a/b/1", "/c/1"];
const LONGEST_RECOVERY = 30 * MINUTE;
/** Long enough for a whole drift sweep. */
const SILENCE = DRIFT_INTERVAL + 15 * SECOND;

const sorted = (items) => items.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
const distinct = (items) => sorted([...new Set(items)]);
const defined = (map) => Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined));
const usersTags = (tags) =>
  Object.fromEntries(
    Object.entries(tags).filter(([key]) => !/^(elbv2|ingress|gateway)\.k8s\.aws\b/.test(key)),
  );

/** Waits until AWS and the cluster are as the scenario asks, and have had no write for a whole sweep. */
export async function converges(rig) {
  const deadline = rig.clock.now() + LONGEST_RECOVERY;
  for (;;) {
    await rig.approve(await rig.sync());
    const lastWrite = rig.writes().at(-1);
    const [actual, wanted] = [await found(rig), asked(rig)];
    if (isDeepStrictEqual(actual, wanted)) {
      await rig.clock.sleep(SILENCE);
      if (rig.writes().at(-1) === lastWrite && isDeepStrictEqual(await found(rig), wanted)) break;
    } else await rig.clock.sleep(30 * SECOND);
    if (rig.clock.now() < deadline) continue;
    expect(actual, "what there is, half an hour on").toEqual(wanted);
    expect.unreachable(`It is still writing half an hour on: ${rig.writes().at(-1).operation}`);
  }
  await servesAsAsked(rig);
  rig.foreign.expectUntouched(rig.writes());
}

/** Sends real requests to every port of every ALB, for the hosts of members and of non-members. */
export async function servesAsAsked(rig, scenario = rig.scenario) {
  const ingresses = await rig.ingresses();
  for (const members of Object.values(scenario.groups())) {
    const ports = distinct(members.flatMap((name) => scenario.ingresses[name].ports));
    for (const request of requestsFor(Object.keys(ingresses), ports)) {
      const isMember = members.includes(request.name);
      if (!isMember && request.path !== PATHS[0]) continue;
      const answer = await send(rig, ingresses[members[0]].hostname, request);
      expect({ ...request, answer }).toEqual({
        ...request,
        answer: isMember ? scenario.answerTo(request) : 404,
      });
    }
  }
}

export function requestsFor(names, ports) {
  return names.flatMap((name) => ports.flatMap((port) => PATHS.map((path) => ({ name, port, path }))));
}

/** The Service that answered, the status if none did, or "refused". */
export function send({ aws }, hostname, { name, port, path }) {
  return aws.request(hostname, { host: hostOf(name), port, path }).then(
    ({ status, body }) => (status === 200 ? body : status),
    () => "refused",
  );
}

/** Everything in the account that was not there before the controller came, whatever its tags. */
export function made({ aws, foreign }) {
  const { loadBalancers, targetGroups, securityGroups } = aws.state();
  const isNew = (id) => !foreign.ids.includes(id);
  const nodes = securityGroups.find(({ GroupId }) => GroupId === aws.network.nodeSecurityGroupId);
  return {
    loadBalancers: loadBalancers.filter((it) => isNew(it.LoadBalancerArn)),
    targetGroups: targetGroups.filter((it) => isNew(it.TargetGroupArn)),
    securityGroups: securityGroups.filter((it) => it !== nodes && isNew(it.GroupId)),
    nodeRules: nodes.ingress.filter((it) => !foreign.nodeRules.some((rule) => isDeepStrictEqual(rule, it))),
  };
}

async function found(rig) {
  const { network } = rig.aws;
  const { stack: STACK, resource: RESOURCE } = rig.scenario.tags;
  const [ingresses, records, bindings] = await Promise.all([
    rig.ingresses(),
    rig.list("ConfigMap"),
    rig.list("TargetGroupBinding"),
  ]);
  const { loadBalancers, targetGroups, securityGroups, nodeRules } = made(rig);
  const nameOf = (id) => {
    const { tags } = securityGroups.find(({ GroupId }) => GroupId === id) ?? {};
    return tags?.[STACK] ?? tags?.["elbv2.k8s.aws/resource"] ?? id;
  };
  const imports = importsIn(rig.aws).map(({ CertificateArn: arn, tags, cert }) => ({
    arn,
    secret: tags["ingress.k8s.aws/stack"].replace(`secret:${NAMESPACE}/`, ""),
    label: [...rig.issued].find(([, it]) => it.cert === cert)?.[0],
  }));
  const labelOf = (arn) => imports.find((it) => it.arn === arn)?.label ?? arn;
  // A Secret's last certificate stays for an hour after its last Ingress. Any other must have gone.
  const isLeftOver = ({ secret }) =>
    !secretsIn(rig.scenario).includes(secret) && imports.filter((it) => it.secret === secret).length === 1;
  const subnets = { private: network.privateSubnetIds, public: network.publicSubnetIds };
  const identity = (tags) => ({ cluster: tags["elbv2.k8s.aws/cluster"], tags: usersTags(tags) });
  return {
    loadBalancers: sorted(
      loadBalancers.map(({ tags, attributes, listeners, ...alb }) => ({
        group: tags[STACK],
        ...identity(tags),
        publishedBy: sorted(
          Object.keys(ingresses).filter((it) => ingresses[it].hostname === alb.DNSName.toLowerCase()),
        ),
        scheme: alb.Scheme,
        addressType: alb.IpAddressType,
        subnets: alb.AvailabilityZones.map(({ SubnetId }) =>
          Object.keys(subnets).find((kind) => subnets[kind].includes(SubnetId)),
        ),
        securityGroups: sorted(alb.SecurityGroups.map(nameOf)),
        idleTimeout: attributes["idle_timeout.timeout_seconds"],
        logs: attributes["access_logs.s3.enabled"] === "true" && attributes["access_logs.s3.bucket"],
        http2: attributes["routing.http2.enabled"],
        firewall: alb.webAclArn,
        shield: alb.protection !== undefined,
        listeners: sorted(
          listeners.map((it) => ({
            port: it.Port,
            certificates: distinct(
              [...(it.Certificates ?? []).map((c) => c.CertificateArn), ...it.certificates].map(labelOf),
            ),
            rules: it.rules.length - 1,
            otherwise: it.DefaultActions[0].FixedResponseConfig?.StatusCode,
          })),
        ),
      })),
    ),
    targetGroups: sorted(
      targetGroups.map(({ tags, attributes, targets, ...group }) => ({
        id: tags[RESOURCE],
        group: tags[STACK],
        ...identity(tags),
        healthPath: group.HealthCheckPath,
        drainSeconds: attributes["deregistration_delay.timeout_seconds"],
        cookie:
          attributes["stickiness.enabled"] === "true" && attributes["stickiness.app_cookie.cookie_name"],
        targets: sorted(targets.map(({ id, port, state }) => `${id}:${port} ${state}`)),
        bindings: bindings.filter(({ spec }) => spec.targetGroupARN === group.TargetGroupArn).length,
      })),
    ),
    securityGroups: sorted(
      securityGroups.map(({ GroupId, ingress }) => ({
        name: nameOf(GroupId),
        admits: sorted(ingress.map(({ fromPort, toPort, source }) => `${fromPort}-${toPort} ${source}`)),
      })),
    ),
    nodeRules: nodeRules.map(({ fromPort, toPort, source }) => `${fromPort}-${toPort} ${nameOf(source)}`),
    ingresses: sorted(
      Object.entries(ingresses).map(([name, { metadata, report }]) => ({
        name,
        state: report.state === "Ready" ? "Ready" : report,
        isCurrent: report.observedGeneration === metadata.generation && !metadata.deletionTimestamp,
        finalizers: metadata.finalizers?.length,
      })),
    ),
    records: sorted(records.flatMap(({ data }) => (data.secret ? [] : data.group.replace("/Gateway/", "/")))),
    imports: sorted(imports.filter((it) => !isLeftOver(it)).map(({ label }) => label)),
    bindings: bindings.length,
  };
}

function asked(rig) {
  const { scenario } = rig;
  const groups = Object.entries(scenario.groups());
  const names = Object.keys(scenario.ingresses);
  const targetGroups = names.flatMap((name) => askedTargetGroups(rig, name));
  const ports = targetGroups.map(({ targets }) => Number(/:(\d+)/.exec(targets[0])[1]));
  const portsOf = (members) => distinct(members.flatMap((name) => scenario.ingresses[name].ports));
  const securityGroups = groups.map(([name, members]) => {
    const { clients, addressType } = scenario.albOf(name);
    const sources = clients?.split(",") ?? ["0.0.0.0/0", ...(addressType === "dualstack" ? ["::/0"] : [])];
    const admits = portsOf(members).flatMap((port) => sources.map((source) => `${port}-${port} ${source}`));
    return { name, admits: sorted(admits) };
  });
  return {
    loadBalancers: sorted(
      groups.map(([id, members]) => askedLoadBalancer(rig, id, members, portsOf(members))),
    ),
    targetGroups: sorted(targetGroups),
    securityGroups: sorted(groups.length > 0 ? [...securityGroups, { name: "backend-sg", admits: [] }] : []),
    nodeRules: ports.length > 0 ? [`${Math.min(...ports)}-${Math.max(...ports)} backend-sg`] : [],
    ingresses: sorted(names.map((name) => ({ name, state: "Ready", isCurrent: true, finalizers: 1 }))),
    records: sorted(groups.map(([id]) => id)),
    imports: secretsIn(scenario).map((secret) => latestOf(scenario, secret)),
    bindings: targetGroups.length,
  };
}

function secretsIn(scenario) {
  return distinct(Object.keys(scenario.ingresses).flatMap((name) => scenario.secretOf(name) ?? []));
}

function latestOf({ secrets }, secret) {
  return `${secret} ${secrets[secret].length}`;
}

function tagsOf({ ingresses }, names) {
  return defined(Object.fromEntries(names.map((name) => [`owner-of-${name}`, ingresses[name].owner])));
}

function askedLoadBalancer({ scenario, webAclArn }, group, members, ports) {
  const alb = scenario.albOf(group);
  const certificatesOf = (name) => {
    if (scenario.secretOf(name)) return latestOf(scenario, scenario.secretOf(name));
    const named = [CERTIFICATE, ...(alb.spare ? [SPARE_CERTIFICATE] : [])];
    return scenario.ingresses[name].ports.includes(443) ? named : [];
  };
  const listeners = ports.map((port) => ({
    port,
    certificates: port === 443 ? distinct(members.flatMap(certificatesOf)) : [],
    rules: members.flatMap((name) =>
      scenario.ingresses[name].ports.includes(port) ? scenario.routesOf(name) : [],
    ).length,
    otherwise: "404",
  }));
  return {
    group,
    cluster: CLUSTER_NAME,
    tags: tagsOf(scenario, members),
    publishedBy: sorted(members),
    scheme: alb.scheme,
    addressType: alb.addressType ?? "ipv4",
    subnets: Array(3).fill(alb.scheme === "internal" ? "private" : "public"),
    securityGroups: sorted([group, "backend-sg"]),
    idleTimeout: alb.idleTimeout ?? "60",
    logs: alb.logs ? "logs" : false,
    http2: "true",
    firewall: alb.firewall && webAclArn,
    shield: alb.shield ?? false,
    listeners: sorted(listeners),
  };
}

function askedTargetGroups({ scenario, places }, name) {
  const { routes, targetType, healthPath = "/", cookie = false } = scenario.ingresses[name];
  const services = distinct(Object.values(routes).flatMap((to) => ACTIONS[to]?.services ?? to));
  return services.map((service) => {
    const targets =
      targetType === "ip"
        ? places.addresses[service]
            .slice(0, scenario.pods[service])
            .map((address) => `${address}:${POD_PORT}`)
        : places.machines.map(({ instanceId }) => `${instanceId}:${NODE_PORTS[service]}`);
    return {
      id: scenario.targetGroupIdOf(name, service),
      group: scenario.groupOf(name),
      cluster: CLUSTER_NAME,
      tags: tagsOf(scenario, [name]),
      healthPath,
      drainSeconds: "20",
      cookie,
      targets: sorted(targets.map((target) => `${target} healthy`)),
      bindings: 1,
    };
  });
}
