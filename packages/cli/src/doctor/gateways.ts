// Whether Gateways can be served: the feature gate against the CRDs, their TLS Secrets, and a takeover from LBC.
import { gatewayTypes } from "@albedo/controller";
import { hasStatus, type KubeClient, type ResourceType } from "@albedo/kube";
import * as model from "@albedo/model";
import { mapAsync } from "es-toolkit";
import { gatewaysOf } from "../connect/gateways.ts";
import { counted } from "../output/text.ts";
import { ok, warnOf, type Check, type CheckContext, type Finding } from "./check.ts";

type Kind = keyof typeof gatewayTypes;

const OFF = "Albedo serves no Gateway";
const IF_MISSING: Readonly<Record<Kind, string>> = {
  GatewayClass: OFF,
  Gateway: OFF,
  HTTPRoute: OFF,
  GRPCRoute: "no route can match by gRPC service and method",
  ListenerSet: "only a Gateway can declare listeners",
  ReferenceGrant: "nothing can name a Service or a Secret in another namespace",
  LoadBalancerConfiguration: "every Gateway's ALB has the default scheme and settings",
  TargetGroupConfiguration: "every route's target groups have the default settings",
  ListenerRuleConfiguration: "no route can have a login, a fixed response or a source condition",
};
/** Many clusters have a release of the Gateway API from before these kinds, and need neither. */
const RECENT: readonly Kind[] = ["GRPCRoute", "ListenerSet"];
const OLDER_VERSIONS = ["v1beta1", "v1alpha2"];

/** With the gate off, the check of what only LBC serves lists the Gateways that nobody would serve. */
export const gateways: Check = async (context) => {
  const { besideLbc, featureGates } = context.settings;
  if (besideLbc) return besideLbcFindings(context);
  if (!featureGates.ALBGatewayAPI) return [];
  const ofCrds = await crdFindings(context);
  if (!(await context.cluster()).gateways.isServed) return ofCrds;
  return [
    ...ofCrds,
    ...(await classFindings(context)),
    ...(await secretFindings(context)),
    ...(await takeoverFindings(context)),
  ];
};

async function besideLbcFindings({ client, settings }: CheckContext): Promise<Finding[]> {
  const all = await gatewaysOf(await client()).catch(() => []);
  const noEffect: Finding = {
    level: "warning",
    message: "The feature gate ALBGatewayAPI has no effect, because beside LBC all Gateways stay LBC's.",
    fix: "Switch the gate off, or replace LBC as docs/gateway-migration.md shows.",
  };
  return [
    ...(settings.featureGates.ALBGatewayAPI ? [noEffect] : []),
    ...(all.length > 0 ? [ok(`Beside LBC, Albedo leaves ${counted(all.length, "Gateway")} to LBC.`)] : []),
    ...warnOf(
      all.filter(({ published }) => published.length === 0).map(model.describeObject),
      "These Gateways have no address, so LBC may not be serving them.",
      "Read their status, and check that LBC's feature gate ALBGatewayAPI is on.",
    ),
  ];
}

async function crdFindings(context: CheckContext): Promise<Finding[]> {
  const [client, { gateways: watched }] = [await context.client(), await context.cluster()];
  const kinds = Object.keys(IF_MISSING) as Kind[];
  const missing = await mapAsync(
    kinds.filter((kind) => !watched.hasCrd(kind)),
    async (kind): Promise<Finding> => {
      const type = gatewayTypes[kind];
      const older = await olderVersionOf(client, type);
      const state = older ? `has only ${older}, and Albedo needs ${type.version}` : "is not installed";
      const message = `The ${kind} CRD ${state}, so ${IF_MISSING[kind]}.`;
      if (RECENT.includes(kind) && !older) return ok(message);
      const fix =
        type.group === model.CONFIGURATION_API
          ? `kubectl apply -f charts/albedo/crds/${type.plural}.yaml`
          : "Install the standard channel of a current release of the Gateway API. See docs/gateway.md.";
      return { level: IF_MISSING[kind] === OFF ? "error" : "warning", message, fix };
    },
  );
  const details = kinds
    .filter((kind) => watched.hasCrd(kind))
    .map((kind) => `${kind} ${watched.typeOf(kind).version}`);
  return watched.isServed
    ? [ok(`Gateways are on, with these CRDs: ${details.join(", ")}.`), ...missing]
    : missing;
}

async function olderVersionOf(client: KubeClient, type: ResourceType): Promise<string | undefined> {
  const isServed = (version: string): Promise<boolean> =>
    client.listPage({ ...type, version }, { limit: 1 }).then(
      () => true,
      (error: unknown) => (hasStatus(error, 403, 404) ? false : Promise.reject(error)),
    );
  const served = await mapAsync(OLDER_VERSIONS, isServed);
  return OLDER_VERSIONS.find((_, at) => served[at]);
}

async function classFindings(context: CheckContext): Promise<Finding[]> {
  const { gateways: watched } = await context.cluster();
  const classes = new Set(watched.list("GatewayClass").map(({ name }) => name));
  const noClass: Finding = {
    level: "warning",
    message: `No GatewayClass has the controllerName ${model.GATEWAY_CONTROLLER}, so no Gateway is Albedo's.`,
    fix: "Create one. See docs/gateway.md.",
  };
  return [
    ...(watched.ownClasses().length === 0 ? [noClass] : []),
    ...warnOf(
      watched
        .list("Gateway")
        .filter(({ className }) => !classes.has(className))
        .map((it) => `${model.describeObject(it)} names ${it.className}`),
      "These Gateways name a class that does not exist, so no controller serves them.",
      "Create the class, or correct the name.",
    ),
  ];
}

async function secretFindings({ settings, cluster }: CheckContext): Promise<Finding[]> {
  if (settings.importTlsSecrets) return [];
  const listeners = [...(await cluster()).gateways.groups().values()].flatMap((it) => it.listeners);
  return warnOf(
    listeners
      .filter(({ secrets }) => secrets.length > 0)
      .map(({ name, declaredBy }) => `${model.describeObject(declaredBy)}, listener ${name}`),
    "These listeners name TLS Secrets, which are not used because --import-tls-secrets is off.",
    "Set importTlsSecrets=true and attach iam-policy-import.json, or name certificates of ACM in a LoadBalancerConfiguration.",
  );
}

async function takeoverFindings({ plans, cluster }: CheckContext): Promise<Finding[]> {
  const { records } = await cluster();
  const taken = (await plans()).filter(
    ({ gateway, stackId, owned }) => gateway && !records.get(stackId) && owned.loadBalancers.length > 0,
  );
  const holds = taken.flatMap(({ stackId, build }) =>
    build.holds.filter(({ ingress }) => ingress === stackId),
  );
  const free = taken.filter(
    ({ stackId, plan }) => plan.steps.length === 0 && !holds.some(({ ingress }) => ingress === stackId),
  );
  return [
    ...(free.length > 0
      ? [ok(`Albedo would take over the ALBs of ${counted(free.length, "Gateway")} with no change.`)]
      : []),
    ...warnOf(
      holds.map(({ message }) => message),
      "Albedo would hold the takeover of these Gateways' ALBs.",
      "Run albedo plan, and approve each change or edit the objects. See docs/gateway-migration.md.",
    ),
  ];
}
