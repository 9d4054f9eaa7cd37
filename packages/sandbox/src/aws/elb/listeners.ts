import { isDeepStrictEqual } from "node:util";
import type * as sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { startCertificateLinger } from "../acm/store.ts";
import { fail } from "../errors.ts";
import type { Handlers } from "../wire/service.ts";
import type { World } from "../world.ts";
import { checkActionsFit, describeActions, readActions, withoutSecret } from "./actions.ts";
import { listenerAttributes } from "./attribute-tables.ts";
import { describeAttributes, initAttributes, modifyAttributes } from "./attributes.ts";
import { inRange, invalid, required } from "./checks.ts";
import { describePage, find, findAll, listeners, loadBalancers, page } from "./lookup.ts";
import { DEFAULT_PRIORITY } from "./store.ts";
import type { Listener, ListenerSettings, LoadBalancer } from "./store.ts";
import { acceptRepeat, readTags } from "./tags.ts";
import { checkSslPolicy, readCertificate, readMutualAuthentication } from "./tls.ts";

const PROTOCOLS = { application: ["HTTP", "HTTPS"], network: ["TCP", "TLS", "UDP", "TCP_UDP"] };
const MAX_VERIFYING_LISTENERS = 2;

function defaultActionsOf(listener: Listener): sdk.Action[] {
  return listener.rules.get(DEFAULT_PRIORITY)?.actions ?? [];
}

export function listenerView({ unconfirmed }: World, listener: Listener): sdk.Listener {
  const { port, protocol, sslPolicy, defaultCertificate, alpnPolicy, mutualAuthentication } =
    listener.settings;
  const showsOff = protocol === "HTTPS" && unconfirmed.omittedMutualAuthentication === "off";
  return {
    ListenerArn: listener.arn,
    LoadBalancerArn: listener.loadBalancer.arn,
    Port: port,
    Protocol: protocol,
    SslPolicy:
      sslPolicy ?? (unconfirmed.httpListenerShowsSslPolicy ? unconfirmed.defaultSslPolicy : undefined),
    Certificates: defaultCertificate === undefined ? undefined : [{ CertificateArn: defaultCertificate }],
    AlpnPolicy: alpnPolicy,
    MutualAuthentication: mutualAuthentication ?? (showsOff ? { Mode: "off" } : undefined),
    DefaultActions: defaultActionsOf(listener).map(withoutSecret),
  };
}

function describe(world: World, listener: Listener): sdk.Listener {
  return {
    ...listenerView(world, listener),
    DefaultActions: describeActions(world, defaultActionsOf(listener)),
  };
}

/** The settings that result from `input`. What it omits stays as it is in `current`. */
function readSettings(
  world: World,
  input: Omit<sdk.ModifyListenerInput, "ListenerArn">,
  { type }: LoadBalancer,
  current?: ListenerSettings,
): ListenerSettings {
  const { SslPolicy, Certificates = [], AlpnPolicy = [], MutualAuthentication: mutual } = input;
  const port = inRange("Port", input.Port ?? current?.port, 1, 65_535);
  const protocol = required("Protocol", input.Protocol ?? current?.protocol);
  if (!PROTOCOLS[type].includes(protocol)) {
    fail(
      "UnsupportedProtocol",
      `A load balancer of type '${type}' does not support the protocol '${protocol}'`,
    );
  }
  if (AlpnPolicy.length > 0 && protocol !== "TLS")
    invalid(`An ALPN policy cannot be specified for ${protocol}`);
  const mutualAuthentication = mutual
    ? readMutualAuthentication(world, mutual)
    : current?.mutualAuthentication;
  if (mutual && mutualAuthentication && protocol !== "HTTPS")
    invalid("Mutual authentication needs an HTTPS listener");

  if (protocol !== "HTTPS" && protocol !== "TLS") {
    if (SslPolicy || Certificates.length > 0)
      invalid(`A ${protocol} listener takes no certificate or SSL policy`);
    const none = { sslPolicy: undefined, defaultCertificate: undefined, alpnPolicy: undefined };
    return { port, protocol, ...none, mutualAuthentication: undefined };
  }
  const keptPolicy = current ? current.sslPolicy : world.unconfirmed.defaultSslPolicy;
  const keptCertificate = Certificates.length === 0 ? current?.defaultCertificate : undefined;
  return {
    port,
    protocol,
    sslPolicy: checkSslPolicy(required("An SSL policy", SslPolicy ?? keptPolicy)),
    defaultCertificate: keptCertificate ?? readCertificate(world, Certificates),
    alpnPolicy: AlpnPolicy.length > 0 ? AlpnPolicy : current?.alpnPolicy,
    mutualAuthentication,
  };
}

function checkBeside(others: readonly Listener[], settings: ListenerSettings): void {
  if (others.some((other) => other.settings.port === settings.port)) {
    fail("DuplicateListener", `A listener already exists on port ${settings.port} of this load balancer`);
  }
  const all = [settings, ...others.map((other) => other.settings)];
  if (
    all.filter(({ mutualAuthentication }) => mutualAuthentication?.Mode === "verify").length >
    MAX_VERIFYING_LISTENERS
  ) {
    fail(
      "TooManyListeners",
      `At most ${MAX_VERIFYING_LISTENERS} listeners of a load balancer can verify clients`,
    );
  }
}

function checkPortIsFree({ elb }: World, { loadBalancer, settings: { port } }: Listener): void {
  if (elb.portsTargetedOn(loadBalancer).includes(port)) {
    fail("ResourceInUse", `Listener port '${port}' is in use by registered target '${loadBalancer.arn}'`);
  }
}

function secureListener(world: World, arn: string): Listener {
  const listener = find(world, listeners, arn);
  if (listener.settings.defaultCertificate) return listener;
  return invalid(`A ${listener.settings.protocol} listener has no certificates`);
}

export const listenerHandlers: Handlers<typeof sdk> = {
  CreateListener(input, world) {
    const { elb, quotas } = world;
    const loadBalancer = find(world, loadBalancers, input.LoadBalancerArn);
    const settings = readSettings(world, input, loadBalancer);
    const actions = readActions(world, input.DefaultActions, { loadBalancer, settings });
    const tags = readTags(input.Tags);
    const others = [...loadBalancer.listeners];
    const twin = others.find(
      (other) =>
        isDeepStrictEqual(other.settings, settings) && isDeepStrictEqual(defaultActionsOf(other), actions),
    );
    if (twin && acceptRepeat(world, twin, tags)) return { Listeners: [describe(world, twin)] };
    checkBeside(others, settings);
    if (others.length >= quotas.listenersPerLoadBalancer) {
      fail("TooManyListeners", `A load balancer has at most ${quotas.listenersPerLoadBalancer} listeners`);
    }

    const listener: Listener = {
      ...elb.newResource(loadBalancer.arn.replace(/^.*:loadbalancer\//, "listener/")),
      loadBalancer,
      settings,
      certificates: new Set(),
      rules: new Map(),
      attributes: new Map(),
    };
    initAttributes(world, listenerAttributes, listener);
    elb.listeners.set(listener.arn, listener);
    loadBalancer.listeners.add(listener);
    elb.addRule(listener, { priority: DEFAULT_PRIORITY, conditions: [], actions, transforms: [] });
    world.tagIndex.tag(listener, tags);
    return { Listeners: [describe(world, listener)] };
  },

  DescribeListeners(input, world) {
    const { LoadBalancerArn: parent } = input;
    const { items, next } = describePage(world, input, {
      named: [findAll(world, listeners, input.ListenerArns ?? [])],
      parent,
      listing: () =>
        find(world, loadBalancers, required("LoadBalancerArn or ListenerArns", parent)).listeners,
    });
    return { Listeners: items.map((listener) => describe(world, listener)), NextMarker: next };
  },

  ModifyListener(input, world) {
    const listener = find(world, listeners, input.ListenerArn);
    const { loadBalancer } = listener;
    const settings = readSettings(world, input, loadBalancer, listener.settings);
    if (settings.port !== listener.settings.port) checkPortIsFree(world, listener);
    checkBeside(
      [...loadBalancer.listeners].filter((other) => other !== listener),
      settings,
    );
    const host = { loadBalancer, settings };
    const defaultRule = listener.rules.get(DEFAULT_PRIORITY);
    const actions = input.DefaultActions && readActions(world, input.DefaultActions, host, defaultRule);
    for (const rule of listener.rules.values()) {
      if (!actions || rule !== defaultRule) checkActionsFit(world, rule.actions, host);
    }
    startCertificateLinger(world, listener);
    listener.settings = settings;
    if (!settings.defaultCertificate) listener.certificates.clear();
    if (defaultRule) world.elb.updateRule(defaultRule, { actions });
    return { Listeners: [describe(world, listener)] };
  },

  DeleteListener({ ListenerArn }, world) {
    const listener = find(world, listeners, ListenerArn);
    checkPortIsFree(world, listener);
    world.elb.deleteListener(listener);
    return {};
  },

  DescribeListenerAttributes: ({ ListenerArn }, world) =>
    describeAttributes(world, listenerAttributes, find(world, listeners, ListenerArn)),

  ModifyListenerAttributes: ({ ListenerArn, Attributes }, world) =>
    modifyAttributes(world, listenerAttributes, find(world, listeners, ListenerArn), Attributes),

  AddListenerCertificates({ ListenerArn, Certificates }, world) {
    const { certificates, loadBalancer } = secureListener(world, ListenerArn);
    const arn = readCertificate(world, Certificates);
    const count = [...loadBalancer.listeners].reduce((sum, each) => sum + each.certificates.size, 0);
    const limit = world.quotas.certificatesPerLoadBalancer;
    if (!certificates.has(arn) && count >= limit) {
      fail("TooManyCertificates", `A load balancer has at most ${limit} certificates besides its defaults`);
    }
    certificates.add(arn);
    return { Certificates: [{ CertificateArn: arn, IsDefault: false }] };
  },

  RemoveListenerCertificates({ ListenerArn, Certificates }, world) {
    const listener = secureListener(world, ListenerArn);
    const { certificates, settings } = listener;
    const arns = Certificates.map(({ CertificateArn }) => required("CertificateArn", CertificateArn));
    if (arns.length === 0) invalid("Certificates must hold at least one certificate");
    const onlyDefault = arns.some((arn) => arn === settings.defaultCertificate && !certificates.has(arn));
    if (onlyDefault && world.unconfirmed.removingDefaultCertificateFails) {
      fail("OperationNotPermitted", "The default certificate cannot be removed");
    }
    startCertificateLinger(world, listener);
    for (const arn of arns) certificates.delete(arn);
    return {};
  },

  DescribeListenerCertificates(input, world) {
    const { certificates, settings } = find(world, listeners, input.ListenerArn);
    const { items, next } = page(world, input, [
      ...(settings.defaultCertificate
        ? [{ CertificateArn: settings.defaultCertificate, IsDefault: true }]
        : []),
      ...Array.from(certificates, (CertificateArn) => ({ CertificateArn, IsDefault: false })),
    ]);
    return { Certificates: items, NextMarker: next };
  },
};
