// The fault rig on Gateways. Each Ingress of the scenario stands for an HTTPRoute, and each group for a Gateway.
import { defaultSettings } from "@albedo/model";
import {
  backendRef,
  configuredBy,
  gateway,
  gatewayClass,
  httpRoute,
  loadBalancerConfiguration,
  rule,
  ruleConfiguration,
  targetGroupConfiguration,
} from "../gateway-manifests.ts";
import { FaultRig } from "./rig.ts";
import {
  ACTIONS,
  CERTIFICATE,
  hostOf,
  NAMESPACE,
  OIDC,
  POD_PORT,
  Scenario,
  SERVICES,
  SPARE_CERTIFICATE,
} from "./scenario.ts";

const APPROVE = "albedo.ingress/approve";

const present = (map) => Object.entries(map).filter(([, value]) => value !== undefined);
const attributes = (map) => present(map).map(([key, value]) => ({ key, value }));
const nameOf = (group) => group.split("/")[1];

/** What each of `ACTIONS` is in a ListenerRuleConfiguration. */
const CONFIGURED = {
  closed: { type: "fixed-response", fixedResponseConfig: { statusCode: 418 } },
  canary: {
    type: "forward",
    forwardConfig: {
      targetGroupStickinessConfig: ACTIONS.canary.action.forwardConfig.targetGroupStickinessConfig,
    },
  },
};

class GatewayScenario extends Scenario {
  tags = { stack: "gateway.k8s.aws.alb/stack", resource: "gateway.k8s.aws.alb/resource" };

  stackOf(group) {
    return `${NAMESPACE}/${group}`;
  }

  targetGroupIdOf(name, service, group = this.groupOf(name)) {
    return `${group}:${NAMESPACE}-${name}:HTTPRoute-${NAMESPACE}-${service}:${POD_PORT}`;
  }

  /** A rule with a login is invalid on an HTTP listener. */
  hasLogin(name) {
    return super.hasLogin(name) && this.ingresses[name].ports.length === 1;
  }

  /** The Gateway, after its configuration. Each route has listeners of its own. */
  gatewayManifestsOf(group, { webAclArn }) {
    const names = this.groups()[group];
    const alb = this.albOf(group);
    const listeners = names.flatMap((name) =>
      this.ingresses[name].ports.map((port) => ({
        name: `${name}-${port}`,
        port,
        hostname: hostOf(name),
        protocol: port === 443 ? "HTTPS" : "HTTP",
        ...(port === 443 &&
          this.secretOf(name) && { tls: { certificateRefs: [{ name: this.secretOf(name) }] } }),
      })),
    );
    const certificates = {
      defaultCertificate: CERTIFICATE,
      certificates: alb.spare ? [SPARE_CERTIFICATE] : [],
    };
    const needsCertificate = listeners.some(({ port, tls }) => port === 443 && !tls);
    const configuration = loadBalancerConfiguration(nameOf(group), {
      scheme: alb.scheme,
      ipAddressType: alb.addressType,
      sourceRanges: alb.clients?.split(","),
      wafV2: alb.firewall && { webACL: webAclArn },
      shieldConfiguration: alb.shield && { enabled: true },
      loadBalancerAttributes: attributes({
        "idle_timeout.timeout_seconds": alb.idleTimeout,
        "access_logs.s3.enabled": alb.logs && "true",
        "access_logs.s3.bucket": alb.logs && "logs",
      }),
      tags: Object.assign({}, ...names.map((name) => this.#tagsOf(name))),
      listenerConfigurations: needsCertificate ? [{ protocolPort: "HTTPS:443", ...certificates }] : [],
    });
    return [configuration, gateway(nameOf(group), listeners, { configuration: nameOf(group) })];
  }

  /** The route, after its configurations. */
  routeManifestsOf(name) {
    const { secretName, ...endpoints } = OIDC;
    const login = {
      type: "authenticate-oidc",
      authenticateOIDCConfig: { ...endpoints, secret: { name: secretName } },
    };
    const configurations = [];
    const rules = this.routesOf(name).map(([path, to]) => {
      const actions = [this.hasLogin(name) && login, CONFIGURED[to]].filter(Boolean);
      const filters = actions.length > 0 ? [configuredBy(`${name}-${to}`)] : [];
      if (actions.length > 0) configurations.push(ruleConfiguration(`${name}-${to}`, { actions }));
      const backendRefs = (ACTIONS[to]?.services ?? [to]).map((it, at) =>
        backendRef(it, { weight: at === 0 ? 1 : 0 }),
      );
      return rule(path, {
        filters,
        backendRefs,
        ...(this.ingresses[name].isBroken && { retry: { attempts: 2 } }),
      });
    });
    const parentRefs = [{ name: nameOf(this.groupOf(name)) }];
    return [...configurations, httpRoute(name, rules, { parentRefs, hostnames: [hostOf(name)] })];
  }

  serviceConfigurationOf(service) {
    const routeConfigurations = Object.entries(this.ingresses).map(
      ([name, { targetType, healthPath, cookie }]) => ({
        routeIdentifier: { kind: "HTTPRoute", namespace: NAMESPACE, name },
        targetGroupProps: {
          targetType,
          tags: this.#tagsOf(name),
          healthCheckConfig: {
            healthCheckPath: healthPath,
            healthCheckInterval: 40,
            healthyThresholdCount: 2,
          },
          targetGroupAttributes: attributes({
            "deregistration_delay.timeout_seconds": "20",
            "stickiness.enabled": cookie && "true",
            "stickiness.type": cookie && "app_cookie",
            "stickiness.app_cookie.cookie_name": cookie,
          }),
        },
      }),
    );
    return targetGroupConfiguration(service, { targetReference: { name: service }, routeConfigurations });
  }

  #tagsOf(name) {
    return Object.fromEntries(present({ [`owner-of-${name}`]: this.ingresses[name].owner }));
  }
}

export class GatewayRig extends FaultRig {
  scenario = new GatewayScenario();
  settings = { featureGates: { ...defaultSettings.featureGates, ALBGatewayAPI: true } };

  /** Also deletes the Gateways that are no longer wanted. One that is being deleted is skipped. */
  async manifests() {
    const { scenario } = this;
    const groups = Object.keys(scenario.groups());
    const live = await this.list("Gateway");
    for (const { metadata } of live)
      if (!groups.includes(scenario.stackOf(metadata.name))) await this.remove("Gateway", metadata.name);
    const isLeaving = (group) =>
      live.some(({ metadata }) => metadata.name === nameOf(group) && metadata.deletionTimestamp);
    const objects = [
      ...SERVICES.map((service) => scenario.serviceConfigurationOf(service)),
      ...groups.flatMap((group) => (isLeaving(group) ? [] : scenario.gatewayManifestsOf(group, this))),
      ...Object.keys(scenario.ingresses).flatMap((name) => scenario.routeManifestsOf(name)),
    ];
    return [
      gatewayClass(),
      ...objects.map((it) => ({ ...it, metadata: { ...it.metadata, namespace: NAMESPACE } })),
    ];
  }

  /** A route that is alone on its Gateway takes that along. */
  async delete(name) {
    const group = this.scenario.ingresses[name] && this.scenario.groupOf(name);
    await this.remove("HTTPRoute", name);
    if (this.scenario.groups()[group]?.length === 1) await this.remove("Gateway", nameOf(group));
  }

  async approve() {
    for (const { metadata, status } of await this.list("Gateway")) {
      const [, token] = new RegExp(`${APPROVE}=([\\w-]+)`).exec(JSON.stringify(status)) ?? [];
      if (!token || metadata.annotations?.[APPROVE] === token) continue;
      this.tell(`Gateway ${metadata.name} is approved.`, status.conditions);
      await this.cluster.patch("Gateway", `${NAMESPACE}/${metadata.name}`, {
        metadata: { annotations: { [APPROVE]: token } },
      });
    }
  }

  /** The routes. Each has its Gateway's finalizers and address, and is Ready only if its Gateway is too. */
  async ingresses() {
    const gateways = await this.list("Gateway");
    const entries = (await this.list("HTTPRoute")).map(({ metadata, spec, status }) => {
      const parent = gateways.find((it) => it.metadata.name === spec.parentRefs[0].name);
      const [own, ofGateway] = [status?.parents, [parent?.status]].map((all = []) =>
        all.map((it) => it?.conditions?.find(({ type }) => type === "Programmed")),
      );
      const isReady =
        own.length === 1 &&
        [...own, ...ofGateway].every((it) => it?.status === "True") &&
        ofGateway[0].observedGeneration === parent.metadata.generation;
      const report = isReady
        ? { state: "Ready", observedGeneration: own[0].observedGeneration }
        : { own, ofGateway };
      const hostname = parent?.status?.addresses?.[0]?.value;
      return [
        metadata.name,
        { metadata: { ...metadata, finalizers: parent?.metadata.finalizers }, report, hostname },
      ];
    });
    return Object.fromEntries(entries);
  }
}
