// A Gateway and its tenants' routes in the cluster: writes their versions, and reads their conditions.
import { gatewayClass, targetGroupConfiguration } from "../../gateway-manifests.ts";
import { GATEWAYS_ON } from "../../gateways.ts";
import { LATE_SERVICE, SHARED_HOST, TENANTS } from "../versions.ts";
import { hostnamesOn, lacksGrant, placesOf } from "./expected.ts";
import { ORACLE } from "./oracle.ts";
import {
  describeVersion,
  gatewayManifestsOf,
  HOME,
  inNamespace,
  LENT,
  OUTSIDE_HOST,
  PARENT,
  routeManifestsOf,
  sharesOf,
  WILDCARD,
} from "./versions.ts";

const APPROVE = "albedo.ingress/approve";

/** Each health check is a real request, and frequent ones would take most of a seed's time. */
const RARE_CHECKS = targetGroupConfiguration("default", {
  defaultConfiguration: {
    healthCheckConfig: { healthCheckInterval: 300, healthyThresholdCount: 2, unhealthyThresholdCount: 2 },
    targetGroupAttributes: [{ key: "deregistration_delay.timeout_seconds", value: "20" }],
  },
});

/** This Service's pods recover, and AWS must notice that before the health deadline. */
const FREQUENT_CHECKS = targetGroupConfiguration(LATE_SERVICE, {
  targetReference: { name: LATE_SERVICE },
  defaultConfiguration: { healthCheckConfig: { healthCheckInterval: 15 } },
});

/** It has the methods of ../ingresses.ts. */
export class GatewayObjects {
  static flags = GATEWAYS_ON;
  oracle = ORACLE;
  describe = describeVersion;
  /** By tenant and then by kind, the objects that have conditions. */
  #objects = Object.fromEntries(ORACLE.tenants.map((tenant) => [tenant, {}]));
  /** The conditions that an edit found. An edit of an annotation or a configuration raises no generation. */
  #outdated = new Set();
  #site;
  #tell;
  #webAclArn;

  constructor(site, _, tell) {
    this.#site = site;
    this.#tell = tell;
  }

  async prepare() {
    this.#webAclArn = this.#site.aws.network.addWebAcl("shared");
    const annotations = { "albedo.ingress/host-owners": TENANTS.map((it) => `${SHARED_HOST}=${it}`).join() };
    await this.#site.cluster.apply([
      ...[HOME, LENT.namespace].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
      { ...gatewayClass(), metadata: { name: "alb", annotations } },
      inNamespace(HOME, RARE_CHECKS),
      ...TENANTS.map((tenant) => inNamespace(tenant, FREQUENT_CHECKS)),
    ]);
  }

  needsOf({ tenant, certificate, routes = [] }) {
    return {
      certificates: certificate ? [{ name: certificate, hosts: [WILDCARD, OUTSIDE_HOST] }] : [],
      services: routes
        .flatMap(sharesOf)
        .map(({ to }) => `${to === LENT.name ? LENT.namespace : tenant}/${to}`),
    };
  }

  tenantOf({ namespace }) {
    return namespace === HOME ? PARENT : namespace;
  }

  follow({ kind, before, after }) {
    if (!["Gateway", "ListenerSet", "HTTPRoute"].includes(kind)) return [];
    const tenant = this.tenantOf((after ?? before).metadata);
    this.#objects[tenant][kind] = after;
    return kind === "Gateway" ? ORACLE.tenants : [tenant];
  }

  /** Every route has the Gateway's address. */
  hostnameOf(tenant) {
    const exists = this.#objectsOf(tenant).length > 0;
    return exists ? this.#objects[PARENT].Gateway?.status?.addresses?.[0]?.value : undefined;
  }

  /** In the form of an Ingress's status. Empty for a route that no listener accepts. */
  statusOf(tenant) {
    const byObject = this.#objectsOf(tenant).map(programmedOf);
    const conditions = byObject.flat();
    if (byObject.length === 0 || byObject.some(({ length }) => length === 0)) return {};
    const lacking = conditions.filter(({ status }) => status !== "True");
    if (lacking.some((it) => this.#outdated.has(tenant + JSON.stringify(it)))) return {};
    if (lacking.length === 0) return { state: "Ready" };
    const state =
      ["Invalid", "Held", "Degraded"].find((it) => lacking.some(({ reason }) => reason === it)) ??
      "Progressing";
    const problems = lacking
      .filter(({ message }) => message)
      .map(({ reason, message }) => ({ code: reason === "Pending" ? "InProgress" : reason, message }));
    return { state, problems, holds: problems.filter(({ code }) => code === "Held") };
  }

  summaryOf(tenant) {
    if (this.#objectsOf(tenant).length === 0) return "gone";
    const { state = "without a status", problems = [] } = this.statusOf(tenant);
    const said = [...new Set(problems.map(({ message }) => `\n            ${message}`))];
    const hostname = tenant === PARENT && this.hostnameOf(tenant)?.split(".")[0];
    return `${state}${hostname ? ` at ${hostname}` : ""}${said.join("")}`;
  }

  isSettled(tenant, version, { [PARENT]: parent }) {
    const { state } = this.statusOf(tenant);
    if (!version) return this.#objectsOf(tenant).length === 0;
    if (tenant === PARENT) return state === "Ready";
    if (parent.listeners.every((it) => hostnamesOn(it, version).length === 0)) return state === undefined;
    const isDegraded =
      placesOf(parent, version).length > 0 && version.routes.some((it) => lacksGrant(parent, tenant, it));
    return state === (isDegraded ? "Degraded" : "Ready");
  }

  async apply(version) {
    const { cluster } = this.#site;
    const { tenant } = version;
    const known = this.#objectsOf(tenant).flatMap(programmedOf);
    this.#outdated = new Set(known.filter(isLasting).map((it) => tenant + JSON.stringify(it)));
    if (tenant !== PARENT) return cluster.apply(routeManifestsOf(version));
    const manifests = gatewayManifestsOf(version, this.#webAclArn);
    if (!manifests.some(({ kind }) => kind === "ListenerSet"))
      await cluster.delete("ListenerSet", `${HOME}/main`);
    return cluster.apply(manifests);
  }

  delete(tenant) {
    return this.#site.cluster.delete("HTTPRoute", `${tenant}/web`);
  }

  /** Only the Gateway's approval counts. */
  async approve() {
    const { Gateway: gateway } = this.#objects[PARENT];
    const [, token] = new RegExp(`${APPROVE}=([\\w-]+)`).exec(JSON.stringify(gateway.status)) ?? [];
    if (!token || gateway.metadata.annotations?.[APPROVE] === token) return;
    this.#tell("The Gateway approves.");
    await this.#site.cluster.patch("Gateway", `${HOME}/main`, {
      metadata: { annotations: { [APPROVE]: token } },
    });
  }

  #objectsOf(tenant) {
    return Object.values(this.#objects[tenant]).filter(Boolean);
  }
}

const isLasting = ({ reason }) => ["Invalid", "Held"].includes(reason);

/** The Programmed conditions that are about this generation: of each parent, or of the object and its listeners. */
function programmedOf({ metadata, status = {} }) {
  return (
    [status, ...(status.parents ?? status.listeners ?? [])]
      .flatMap(({ conditions = [] }) => conditions)
      .filter((it) => it.type === "Programmed" && it.observedGeneration === metadata.generation)
      // That is the entry for a parent whose listeners are refused. The route is no worse off than without them.
      .filter(({ message }) => !message.includes("none of the route's listeners"))
  );
}
