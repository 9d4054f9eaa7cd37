import type * as elb from "@aws-sdk/client-elastic-load-balancing-v2";
import { Ref, type Handle, type Step } from "@albedo/engine";
import type { ListenerSpec, MutualAuthentication, Protocol, Tags } from "@albedo/model";
import { hasCode, required } from "../aws/errors.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import { listing } from "../cache/listing.ts";
import { digestOfSecret, sendActions, writable, type Digested } from "./routes/client-secrets.ts";
import { forwardsOf, targetGroupsIn, toSendable, toWireAction } from "../rules/wire.ts";
import type { Cloud } from "../cache/cloud.ts";
import { targetGroups } from "../cache/inventory.ts";
import { listenerCertificates, listeners, rules, toListener, type Listener } from "../cache/listeners.ts";
import { noteCreated, toWireTags } from "../cache/tags.ts";
import { attributesKind, attributesTable } from "./attributes.ts";
import { theLoadBalancer } from "./load-balancer.ts";
import { defineAwsKind, type Family, type WantedScope } from "./kind.ts";
import { keysIn, managedKeys } from "./managed-keys.ts";
import { tagsKind } from "./tags.ts";
import { retryLater } from "../cache/waits.ts";

interface Settings {
  readonly protocol?: Protocol;
  readonly sslPolicy?: string;
  readonly certificate?: string;
  readonly mutualTls?: elb.MutualAuthenticationAttributes;
}

interface Common extends Settings {
  readonly loadBalancer: Handle;
  readonly port: number;
  /** The SNI list, which belongs to a kind of its own. */
  readonly listed?: readonly string[];
}

interface Wanted extends Common {
  /** The mutual TLS settings that Albedo once made. Any other is someone else's. */
  readonly claimed?: readonly string[];
  /** Once the listener exists, this belongs to its routes, which must order it with the rules. */
  readonly defaultRule?: Digested;
  readonly tags?: Tags;
}

interface Found extends Common {
  readonly arn: string;
  readonly routesNeedTls: boolean;
}

type Modification = Settings & { readonly arn: string; readonly loadBalancer: Handle };

const NAME = "Listener";
const NOT_YET: Digested = {
  actions: [
    { Type: "fixed-response", FixedResponseConfig: { StatusCode: "503", ContentType: "text/plain" } },
  ],
};

export function listenerRef(port: number): Ref {
  return new Ref(NAME, String(port));
}

export function foundListeners(aws: AwsReader): (Listener & { readonly id: string })[] {
  return aws.owned.loadBalancers.flatMap(({ handle }) =>
    (aws.read(listeners, handle, NAME) ?? []).map((live) => ({ ...live, id: String(live.Port) })),
  );
}

export function defaultRuleOf({ defaultActions }: ListenerSpec, scope: WantedScope): Digested {
  const actions = defaultActions.map((action) => toWireAction(action, scope));
  return { actions, digest: digestOfSecret(actions, scope.salt) };
}

/** Whether the step changes a listener's settings or its default action. */
export function modifiesListener({ label }: Step): boolean {
  return label === "ModifyListener";
}

function toWireMutualTls(wanted: MutualAuthentication): elb.MutualAuthenticationAttributes {
  if (wanted.mode !== "verify") return { Mode: wanted.mode };
  return {
    Mode: wanted.mode,
    TrustStoreArn: wanted.trustStore,
    IgnoreClientCertificateExpiry: wanted.ignoreClientCertificateExpiry,
    AdvertiseTrustStoreCaNames: wanted.advertiseTrustStoreCaNames,
  };
}

/** The settings in words. Settings that mean the same give the same text. */
function describeMutualTls({ Mode = "off", ...verify }: elb.MutualAuthenticationAttributes = {}): string {
  if (Mode !== "verify") return Mode;
  return [
    `verify against ${verify.TrustStoreArn}`,
    ...(verify.IgnoreClientCertificateExpiry ? ["ignoring expiry"] : []),
    ...(verify.AdvertiseTrustStoreCaNames === "on" ? ["advertising its authorities"] : []),
  ].join(", ");
}

function toWireSettings({ protocol, sslPolicy, certificate, mutualTls }: Settings): Partial<Listener> {
  const all = {
    Protocol: protocol,
    SslPolicy: sslPolicy,
    Certificates: certificate && [{ CertificateArn: certificate }],
    MutualAuthentication: mutualTls,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** AWS takes authentication, and HTTP/2 or gRPC backends, only on HTTPS. */
function routesNeedTls(aws: AwsReader, { handle, Protocol, DefaultActions = [] }: Listener): boolean {
  if (Protocol !== "HTTPS") return false;
  const found = aws.read(rules, handle) ?? [];
  const actions = [DefaultActions, ...found.map(({ Actions = [] }) => Actions)];
  const used = new Set(forwardsOf(actions.flat()));
  return (
    actions.some(({ length }) => length > 1) ||
    (aws.peek(targetGroups, aws.vpcId) ?? []).some(
      (it) => used.has(it.handle) && (it.ProtocolVersion ?? "HTTP1") !== "HTTP1",
    )
  );
}

function awaitTrustStore(cloud: Cloud, { mutualTls }: Settings, error: unknown): never {
  if (!hasCode(error, "TrustStoreNotReady")) throw error;
  throw retryLater(cloud, String(mutualTls?.TrustStoreArn), "The trust store is not ready yet.");
}

const listener = defineAwsKind<Wanted, Modification, Found>({
  name: NAME,
  traits: ["routesTraffic", "blocksOthers"],
  describe: (port) => `the listener on port ${port}`,
  labels: { create: "CreateListener", delete: "DeleteListener" },
  parent: "loadBalancer",
  uses: ["TargetGroup"],
  fields: {
    loadBalancer: { change: "replace" },
    port: { change: "replace" },
    protocol: { change: "update" },
    sslPolicy: { change: "update" },
    certificate: { change: "update" },
    mutualTls: { change: "update" },
    listed: { change: "ignore" },
  },
  references: (spec) => ("defaultRule" in spec ? targetGroupsIn(spec.defaultRule?.actions ?? []) : []),

  wanted: (spec, scope) =>
    family.wanted(spec).map((wanted) => {
      const { id, port, protocol, sslPolicy, defaultCertificate: certificate, askedBy } = wanted;
      const mutualTls = wanted.mutualAuthentication && toWireMutualTls(wanted.mutualAuthentication);
      const isTagged = scope.settings.featureGates.ListenerRulesTagging;
      return {
        id,
        askedBy,
        manages: managedKeys(NAME, id, mutualTls ? [describeMutualTls(mutualTls)] : []),
        spec: {
          loadBalancer: theLoadBalancer,
          port,
          protocol,
          sslPolicy,
          certificate,
          listed: wanted.certificates,
          mutualTls,
          claimed: keysIn(scope.recordedKeys, NAME, id),
          defaultRule: writable(defaultRuleOf(wanted, scope)),
          tags: isTagged ? { ...wanted.tags, ...scope.identity(id) } : undefined,
        },
      };
    }),

  // A user's own security groups may admit a new port at once, before its rules exist. Its default backend would then
  // get the rules' requests, so the port answers 503 until the next plan sets the real default action.
  adjustTo:
    ({ spec, keepsManagedGroup }) =>
    (wanted) => {
      const own = keepsManagedGroup
        ? undefined
        : spec.listeners.find(({ port }) => port === wanted.spec.port);
      const wouldMisroute = own?.rules.length && own.defaultActions.some(({ type }) => type === "forward");
      return wouldMisroute ? { ...wanted, spec: { ...wanted.spec, defaultRule: NOT_YET } } : wanted;
    },

  live: (aws) =>
    foundListeners(aws).map((found) => {
      const { id, handle, LoadBalancerArn: loadBalancer = "", Port: port = 0 } = found;
      const listed = found.Protocol === "HTTPS" ? aws.read(listenerCertificates, handle) : undefined;
      const tls = {
        sslPolicy: found.SslPolicy,
        certificate: found.Certificates?.[0]?.CertificateArn,
        mutualTls: found.MutualAuthentication,
      };
      const settings: Settings =
        found.Protocol === "HTTPS" ? { protocol: "HTTPS", ...tls } : { protocol: "HTTP" };
      const spec = {
        loadBalancer,
        port,
        ...settings,
        listed,
        arn: handle,
        routesNeedTls: routesNeedTls(aws, found),
      };
      return { id, handle, spec };
    }),

  keepUnknown(wanted, live, { sslPolicy }) {
    if (wanted.protocol !== live.protocol) return live;
    return {
      ...wanted,
      certificate: live.certificate,
      sslPolicy: sslPolicy.includes(wanted.port) ? live.sslPolicy : wanted.sslPolicy,
      mutualTls: wanted.mutualTls?.Mode === "verify" ? wanted.mutualTls : undefined,
      claimed: [],
    };
  },

  effectOf({ action, id }, input) {
    const ports = [Number(id)];
    if (action !== "move") return { type: action === "create" ? "listens" : "closes", ports };
    const endsMutualTls = !input?.protocol && input?.mutualTls && input.mutualTls.Mode !== "verify";
    return { type: endsMutualTls ? "widens" : "restricts", ports };
  },

  quotaUseOf: ({ action }) => ({ listeners: { create: 1, delete: -1, update: 0, move: 0 }[action] }),

  async create(cloud, spec) {
    const { defaultRule = { actions: [] }, tags } = spec;
    const created = (reply: { Listeners?: object[] }): Listener =>
      toListener(required(reply.Listeners?.[0], "the new listener"));
    const input = {
      ...toWireSettings(spec),
      LoadBalancerArn: spec.loadBalancer,
      Port: spec.port,
      DefaultActions: toSendable(defaultRule.actions),
      Tags: tags && toWireTags(tags),
    };
    const handle = await sendActions(cloud, defaultRule, () =>
      cloud
        .write("CreateListener", input, {
          table: listeners,
          key: spec.loadBalancer,
          update: (all, output) => listing.add(all, created(output)),
        })
        .then(
          (reply) => created(reply).handle,
          (error: unknown) => awaitTrustStore(cloud, spec, error),
        ),
    );
    noteCreated(cloud, handle, tags);
    cloud.cache.entry(rules, handle).assume([]);
    cloud.cache.entry(listenerCertificates, handle).assume([]);
    return handle;
  },

  expand(before, wanted) {
    // AWS refuses HTTP while a route needs TLS. The routes change first, and the next plan changes the protocol.
    if (wanted.protocol === "HTTP" && before.routesNeedTls) return [];
    // Hosts may depend on an outgoing default certificate that the SNI list lacks. So the list is completed first.
    const { certificate: outgoing, listed = [] } = before;
    const isOnlyDefault =
      outgoing !== undefined && outgoing !== wanted.certificate && !listed.includes(outgoing);
    if (isOnlyDefault && wanted.listed?.some((arn) => arn !== wanted.certificate && !listed.includes(arn)))
      return [];
    const isOurs =
      wanted.protocol === "HTTPS" && wanted.claimed?.includes(describeMutualTls(before.mutualTls));
    const after = { ...wanted, mutualTls: wanted.mutualTls ?? (isOurs ? { Mode: "off" } : undefined) };
    const show = (spec: Settings, field: keyof Settings): string | undefined =>
      field === "mutualTls" ? describeMutualTls(spec.mutualTls) : spec[field];
    const fields = (["protocol", "sslPolicy", "certificate", "mutualTls"] as const).filter(
      (field) => after[field] !== undefined && show(before, field) !== show(after, field),
    );
    if (fields.length === 0) return [];
    const changes = fields.map((field) => ({
      field,
      before: show(before, field),
      after: show(after, field),
    }));
    const input = {
      ...Object.fromEntries(fields.map((field) => [field, after[field]])),
      arn: before.arn,
      loadBalancer: wanted.loadBalancer,
    };
    return [[{ label: "ModifyListener", changes, input }]];
  },

  async move(cloud, { arn, loadBalancer, ...settings }) {
    const wire = toWireSettings(settings);
    const isPlain = settings.protocol === "HTTP";
    const shown = isPlain ? { ...wire, MutualAuthentication: undefined } : wire;
    await cloud
      .write(
        "ModifyListener",
        { ...wire, ListenerArn: arn },
        { table: listeners, key: loadBalancer, update: (all) => listing.edit(all, arn, () => shown) },
      )
      .catch((error: unknown) => awaitTrustStore(cloud, settings, error));
    if (isPlain) cloud.cache.entry(listenerCertificates, arn).update(() => []);
  },

  delete: (cloud, arn, { loadBalancer }) =>
    cloud.remove("DeleteListener", { ListenerArn: arn }, { table: listeners, key: loadBalancer }, arn),
});

const family: Family<ListenerSpec> = {
  name: NAME,
  describe: listener.describe,
  wanted: (spec) => spec.listeners.map((wanted) => ({ ...wanted, id: String(wanted.port) })),
  isShared: true,
  found: foundListeners,
  isTagged: ({ featureGates }) => featureGates.ListenerRulesTagging,
};

export const listenerAttributes = attributesTable((cloud, ListenerArn) =>
  cloud.call("DescribeListenerAttributes", { ListenerArn }).catch((error: unknown) => {
    // A listener has no attributes in a region that lacks the operation, as the isolated ones long did.
    if (hasCode(error, "InvalidAction", "UnknownOperation", "UnsupportedOperation")) return {};
    throw error;
  }),
);

export const listenerKinds = [
  listener,
  tagsKind(family),
  attributesKind(family, listenerAttributes, (cloud, ListenerArn, Attributes, effect) =>
    cloud.write("ModifyListenerAttributes", { ListenerArn, Attributes }, effect),
  ),
];
