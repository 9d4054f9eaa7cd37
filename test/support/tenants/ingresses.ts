// The tenants' Ingresses in the cluster: writes their versions, and reads their statuses.
import { currentStatus, STATUS } from "../status.ts";
import { guardPassed, hybridsOn, isServedOpen, mayAwaitLogin } from "./allowed.ts";
import { covers, expectedAnswer, PROBES } from "./expected.ts";
import { backendOf, routesOf } from "./observed.ts";
import {
  DENY,
  describeVersion,
  hostOf,
  keyOf,
  manifestOf,
  objectOf,
  serviceKeyOf,
  SHARED_HOST,
  tenantOf,
  TENANTS,
} from "./versions.ts";

/** Limits that no story passes, so they must change no answer. */
const CLASS_LIMITS = {
  "albedo.ingress/max-rules-per-namespace": "5000",
  "albedo.ingress/max-target-groups-per-namespace": "500",
  "albedo.ingress/max-certificates-per-namespace": "500",
  "albedo.ingress/max-targets-per-namespace": "5000",
  "albedo.ingress/reserve-arn-forwarding-for": "",
};

export class Ingresses {
  describe = describeVersion;
  tenantOf = tenantOf;
  /** What the monitor must know of this API. */
  oracle = {
    tenants: TENANTS,
    probes: PROBES,
    expectedAnswer,
    guardPassed,
    hybridsOn,
    isServedOpen,
    mayAwaitLogin,
    backendOf: (tag, host) => backendOf(tag, host, this.#sharesNamespace),
    routeOf(conditions, request) {
      const route = routesOf(conditions).find((it) => covers(it, request));
      return route ? keyOf(route) : "";
    },
  };
  /** By tenant, the Ingress as the cluster has it. */
  #ingresses = {};
  /** By tenant, the status that its manifest brought along. */
  #copiedStatuses = {};
  #site;
  #story;
  #tell;
  #sharesNamespace;
  #webAclArn;

  constructor(site, story, tell) {
    this.#site = site;
    this.#story = story;
    this.#tell = tell;
    this.#sharesNamespace = story.compact !== undefined;
  }

  async prepare() {
    const { aws, cluster } = this.#site;
    const { steps, compact } = this.#story;
    this.#webAclArn = aws.network.addWebAcl("shared");
    const owners = TENANTS.map((it) => `${SHARED_HOST}=${objectOf(it, this.#sharesNamespace).namespace}`);
    const annotations = {
      "albedo.ingress/host-owners": owners.join(),
      ...(steps.length % 2 === 1 && CLASS_LIMITS),
    };
    await cluster.patch("IngressClass", "alb", { metadata: { annotations } });
    if (compact) await this.setCompaction(true);
  }

  /** The certificates, each with its hosts, and the Services that the version names. */
  needsOf(version) {
    const { tenant, routes, certificates } = version;
    const hostsOf = (name) => (name.startsWith("extra") ? [hostOf(name)] : [hostOf(tenant), SHARED_HOST]);
    return {
      certificates: certificates.map((name) => ({ name, hosts: hostsOf(name) })),
      services: routes.filter(({ to }) => to !== DENY).map((route) => serviceKeyOf(version, route)),
    };
  }

  async setCompaction(isOn) {
    this.#tell(`Compaction is ${isOn ? "on" : "off"}.`);
    const annotations = { "albedo.ingress/compact": isOn ? "true" : null };
    for (const { metadata } of await this.#site.cluster.list("IngressClass"))
      await this.#site.cluster.patch("IngressClass", metadata.name, { metadata: { annotations } });
  }

  /** Takes note of a change in the cluster, and gives the tenants that it concerns. */
  follow({ kind, before, after }) {
    if (kind !== "Ingress") return [];
    const tenant = tenantOf((after ?? before).metadata);
    this.#ingresses[tenant] = after;
    return [tenant];
  }

  hostnameOf(tenant) {
    return this.#ingresses[tenant]?.status.loadBalancer.ingress?.[0]?.hostname;
  }

  /** Empty unless Albedo has written one for this version. */
  statusOf(tenant) {
    const ingress = this.#ingresses[tenant];
    return ingress?.metadata.annotations[STATUS] === this.#copiedStatuses[tenant]
      ? {}
      : currentStatus(ingress);
  }

  summaryOf(tenant) {
    return summaryOf(this.#ingresses[tenant]);
  }

  /** Whether the cluster says that the valid `version` is served, or that a deleted tenant has gone. */
  isSettled(tenant, version) {
    return version ? this.statusOf(tenant).state === "Ready" : !this.#ingresses[tenant];
  }

  apply(version) {
    const manifest = manifestOf(version, this.#webAclArn);
    this.#copiedStatuses[version.tenant] = manifest.metadata.annotations[STATUS];
    return this.#site.cluster.apply(manifest);
  }

  async delete(tenant, { wasServed }) {
    const { cluster } = this.#site;
    const { finalizers } = this.#ingresses[tenant].metadata;
    await cluster.delete("Ingress", this.#keyOf(tenant));
    // A tenant that copied a finalizer can take it off again.
    if (finalizers && !wasServed && !this.summaryOf(tenant).includes(" at "))
      await cluster.patch("Ingress", this.#keyOf(tenant), { metadata: { finalizers: null } });
  }

  async removeStatuses() {
    const patch = { metadata: { annotations: { [STATUS]: null } } };
    for (const [tenant, ingress] of Object.entries(this.#ingresses))
      if (ingress) await this.#site.cluster.patch("Ingress", this.#keyOf(tenant), patch);
  }

  /** Gives the approvers every token that any status shows. */
  async approve(approver) {
    const ingresses = Object.entries(this.#ingresses).filter(([, ingress]) => ingress);
    const holds = ingresses.flatMap(([, ingress]) => currentStatus(ingress).holds ?? []);
    const tokens = holds.flatMap(({ token }) => token ?? []);
    for (const [tenant, { metadata }] of ingresses) {
      const given = metadata.annotations["albedo.ingress/approve"]?.split(",") ?? [];
      if (![tenant, "everyone"].includes(approver) || tokens.every((token) => given.includes(token)))
        continue;
      this.#tell(`${tenant} approves.`);
      const annotations = { "albedo.ingress/approve": [...new Set([...given, ...tokens])].join() };
      await this.#site.cluster.patch("Ingress", this.#keyOf(tenant), { metadata: { annotations } });
    }
  }

  #keyOf(tenant) {
    const { namespace, name } = objectOf(tenant, this.#sharesNamespace);
    return `${namespace}/${name}`;
  }
}

function summaryOf(ingress) {
  if (!ingress) return "gone";
  const {
    state = "without a status",
    problems = [],
    holds = [],
  } = JSON.parse(ingress.metadata.annotations[STATUS] ?? "{}");
  const hostname = ingress.status.loadBalancer.ingress?.[0]?.hostname.split(".")[0];
  const reasons = [
    ...problems.filter(({ code }) => !/^(RuleHidden|RulesLostToRedirect|AuthenticationAbsent)$/.test(code)),
    ...holds,
  ];
  const said =
    state === "Ready"
      ? []
      : reasons.slice(0, 3).map(({ code = "Hold", message }) => `\n            ${code}: ${message}`);
  return `${state}${hostname ? ` at ${hostname}` : ""}${said.join("")}`;
}
