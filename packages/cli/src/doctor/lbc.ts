// The checks for a takeover from the AWS Load Balancer Controller (LBC), and of what LBC keeps when Albedo runs beside it.
import { LBC_LEASE } from "@albedo/controller";
import { resourceType, types, type KubeClient, type ResourceType } from "@albedo/kube";
import {
  describeObject,
  formatDiagnostic,
  gatewayStackId,
  keyOf,
  projectEndpointSlice,
  projectIngress,
  servesGateways,
  type RawEndpointSlice,
  type RawIngress,
} from "@albedo/model";
import type { KubeObject } from "@albedo/preview";
import { flatMapAsync } from "es-toolkit";
import { leaseOf } from "../connect/cluster.ts";
import { gatewaysOf, SWITCH_ON } from "../connect/gateways.ts";
import { diagnosticsOf } from "../desired/alb.ts";
import { emptyOn } from "../connect/record-namespaces.ts";
import { orOk, unchecked, warnOf, type Check, type CheckContext, type Finding } from "./check.ts";
import {
  LBC_LABEL,
  lbcWebhooksIn,
  nameOf,
  WEBHOOK_TYPES,
  type Lease,
  type WebhookConfiguration,
  type WithSpec,
} from "./lbc-signs.ts";
import { isHeldByLbc } from "./running-lbc.ts";

const NLB_CONTROLLER = "gateway.k8s.aws/nlb";
const ACCELERATOR = resourceType("aga.k8s.aws/v1beta1", "GlobalAccelerator", "globalaccelerators");
const ELBV2 = "elbv2.k8s.aws/v1beta1";
const TARGET_CONTROL = resourceType(ELBV2, "ALBTargetControlConfig", "albtargetcontrolconfigs");

/** A type whose CRD is not installed has no objects. */
function listIfServed<T extends KubeObject>(client: KubeClient, type: ResourceType): Promise<T[]> {
  return client.list<T>(type).catch(emptyOn(404));
}

interface LbcWebhooks {
  readonly name: string;
  readonly deleteCommand: string;
  /** No pod answers for them. */
  readonly isDead: boolean;
  /** The names of the webhooks that fail closed. */
  readonly blocking: readonly string[];
}

export const webhooks: Check = async ({ settings, client }) => {
  const all = await findWebhooks(await client());
  if (!settings.besideLbc) return orOk(all.map(beforeTakeover), "None of LBC's webhooks is installed.");
  const missing: Finding = {
    level: "warning",
    message:
      "None of LBC's webhooks is installed, so new pods get no readiness gates. Beside LBC, Albedo adds none.",
    fix: "Put them back, as with helm upgrade of LBC's release.",
  };
  const dead = all
    .filter(({ isDead }) => isDead)
    .map((it) => whenDead(it, "Start LBC. Albedo needs it while besideLbc is set."));
  return all.length === 0
    ? [missing]
    : orOk(dead, "LBC's webhooks are installed, and a pod answers for them.");
};

function beforeTakeover(found: LbcWebhooks): Finding {
  const { name, deleteCommand, isDead, blocking } = found;
  if (isDead) return whenDead(found, deleteCommand);
  const message = `${name} is LBC's. Once LBC stops, ${effectOf(found)}.`;
  return { level: "warning", message, details: blocking, fix: `When you stop LBC: ${deleteCommand}` };
}

function whenDead(found: LbcWebhooks, fix: string): Finding {
  const message = `${found.name} is LBC's, and no pod answers for it, so ${effectOf(found)}.`;
  return { level: found.blocking.length > 0 ? "error" : "warning", message, details: found.blocking, fix };
}

function effectOf({ blocking }: LbcWebhooks): string {
  return blocking.length > 0
    ? "the API server refuses every write that these webhooks cover"
    : "it does nothing";
}

function findWebhooks(client: KubeClient): Promise<LbcWebhooks[]> {
  return flatMapAsync(WEBHOOK_TYPES, async (type) =>
    flatMapAsync(await client.list<WebhookConfiguration>(type), async (configuration) => {
      const hooks = lbcWebhooksIn(configuration);
      if (hooks.length === 0) return [];
      const service = hooks[0]?.clientConfig.service;
      const found = {
        name: nameOf(configuration),
        deleteCommand: `kubectl delete ${type.plural} ${configuration.metadata?.name}`,
        isDead: service !== undefined && !(await hasReadyPod(client, service)),
        blocking: hooks.filter(({ failurePolicy }) => failurePolicy !== "Ignore").map(({ name }) => name),
      };
      return [found];
    }),
  );
}

async function hasReadyPod(
  client: KubeClient,
  { namespace, name }: { namespace: string; name: string },
): Promise<boolean> {
  const selection = { namespace, labelSelector: `kubernetes.io/service-name=${name}` };
  const slices = await client.list<RawEndpointSlice>(types.endpointSlice, selection);
  return slices.flatMap((slice) => projectEndpointSlice(slice).endpoints).some(({ ready }) => ready);
}

export const running: Check = async ({ flags, controllerNamespace, ...context }) => {
  const client = await context.client();
  const [leases, pods] = await Promise.all([
    client.list<Lease>(types.lease, { fieldSelector: `metadata.name=${LBC_LEASE}` }),
    client.list<KubeObject>(types.pod, { labelSelector: LBC_LABEL, fieldSelector: "status.phase=Running" }),
  ]);
  const held = leases.filter((it) => isHeldByLbc(it, client.clock.now()));
  const lease = leaseOf(flags, controllerNamespace);
  const counts = ({ metadata }: KubeObject): boolean =>
    [lease.namespace, ...lease.peerNamespaces].includes(metadata?.namespace ?? "");
  const signs = (isWanted: (object: KubeObject) => boolean): string[] => [
    ...held.filter(isWanted).map((it) => `${it.spec?.holderIdentity} holds ${nameOf(it)}`),
    ...pods.filter(isWanted).map(nameOf),
  ];
  const waits =
    flags["enable-leader-election"] && leases.some((it) => counts(it) && it.metadata?.name === lease.name);
  const findings: (Finding & { details: string[] })[] = [
    {
      level: waits ? "warning" : "error",
      message: waits
        ? "LBC is running. Albedo stands by for as long as LBC holds the Lease."
        : "LBC is running, and shares no Lease with Albedo, so the two would undo each other's changes.",
      details: signs(counts),
      fix: "To run both, set besideLbc=true, and hand groups over with albedo move. To replace LBC, scale its Deployment to 0 once albedo plan shows what you expect.",
    },
    {
      level: "warning",
      message: "LBC may be running in a namespace whose Leases Albedo does not wait for.",
      details: signs((it) => !counts(it)),
      fix: "If that is LBC, add its namespace to --leader-election-peer-namespaces before you start Albedo, or the two will undo each other's changes.",
    },
  ];
  return orOk(
    findings.filter(({ details }) => details.length > 0),
    "LBC holds no Lease and has no running pod.",
  );
};

export const coverage: Check = async (context) => {
  const client = await context.client();
  const leaveLbc = (await context.involvesLbc())
    ? "Keep LBC for these: set besideLbc=true, and hand Ingress groups over with albedo move. " +
      "If Albedo serves Ingresses already, first run albedo move --all --to albedo. See docs/migration.md."
    : "They need a controller of their own. If one serves them already, nothing is wrong.";
  const ofLbc: readonly [what: string, fix: string, find: () => Promise<string[]>][] = [
    ["Network Load Balancers", leaveLbc, () => networkLoadBalancers(client)],
    [
      "Gateways for Network Load Balancers",
      leaveLbc,
      async () => (await gatewaysOf(client, NLB_CONTROLLER)).map(describeObject),
    ],
    [
      "Gateways",
      context.settings.featureGates.ALBGatewayAPI
        ? "Install the CRDs that the check of Gateways names, and match --watch-namespace to LBC's."
        : `${SWITCH_ON} (the chart's enableGateways=true). To see what that would do, run albedo plan with that flag.`,
      () => gatewaysOutOfScope(context),
    ],
    ["Global Accelerators", leaveLbc, async () => (await listIfServed(client, ACCELERATOR)).map(nameOf)],
    [
      "target control sidecars",
      "Add the agent to those pods yourself.",
      async () => (await listIfServed(client, TARGET_CONTROL)).map(nameOf),
    ],
    [
      "Ingresses outside its class or namespace",
      "Match --ingress-class and --watch-namespace to LBC's.",
      () => ingressesOutOfScope(context),
    ],
  ];
  const { besideLbc } = context.settings;
  const kinds: typeof ofLbc = [
    ...(besideLbc ? [] : ofLbc),
    [
      servesGateways(context.settings) ? "objects, or these parts of them" : "annotations or Ingresses",
      "Each line has its fix.",
      () => unserved(context),
    ],
  ];
  const findings = await flatMapAsync(kinds, ([what, fix, find]) =>
    find().then(
      (details) => warnOf(details, `Albedo would not serve these ${what}.`, fix),
      ({ message }: Error) => [
        unchecked(`Cannot tell whether there are ${what} that Albedo would not serve. ${message}`),
      ],
    ),
  );
  return orOk(
    findings,
    besideLbc
      ? "Albedo serves all that its own groups ask for, and LBC keeps the rest."
      : "Albedo would serve all that LBC does.",
  );
};

async function networkLoadBalancers(client: KubeClient): Promise<string[]> {
  const services = await client.list<WithSpec<{ loadBalancerClass?: string }>>(types.service);
  return services
    .filter(
      ({ metadata, spec }) =>
        metadata?.finalizers?.includes("service.k8s.aws/resources") ||
        spec?.loadBalancerClass === "service.k8s.aws/nlb" ||
        /^(external|nlb-ip)$/.test(
          String(metadata?.annotations?.["service.beta.kubernetes.io/aws-load-balancer-type"]),
        ),
    )
    .map(nameOf);
}

/** The Gateways of a class for ALBs that Albedo does not see. */
async function gatewaysOutOfScope(context: CheckContext): Promise<string[]> {
  const all = await gatewaysOf(await context.client());
  if (all.length === 0) return [];
  const served = (await context.cluster()).gateways.groups();
  return all.filter((it) => !served.has(gatewayStackId(it))).map(describeObject);
}

/** The Ingresses that have an ALB controller's finalizer, but are not active in any group that Albedo sees. */
async function ingressesOutOfScope(context: CheckContext): Promise<string[]> {
  const [client, { ingresses }] = [await context.client(), await context.cluster()];
  const reached = new Set(
    [...ingresses.groups().values()]
      .flatMap(({ members }) => members)
      .filter((member) => member.state !== "moving" || member.to !== undefined)
      .map(({ ingress }) => keyOf(ingress)),
  );
  return (await client.list<RawIngress>(types.ingress))
    .map(projectIngress)
    .filter(
      (it) => it.finalizers.some((name) => name.includes("ingress.k8s.aws/")) && !reached.has(keyOf(it)),
    )
    .map((it) => `Ingress ${keyOf(it)}`);
}

async function unserved({ plans }: CheckContext): Promise<string[]> {
  return (await plans())
    .flatMap(diagnosticsOf)
    .filter(({ severity, code }) => severity === "error" || code === "NotSupported")
    .map(formatDiagnostic);
}
