// The TargetGroupBinding that LBC would keep for an Ingress's target group. Albedo writes it and never obeys it:
// Argo Rollouts reads it, and so does LBC after a rollback.

import { isEqual, isPlainObject, mapValues, omit, pick, uniq } from "es-toolkit";
import type { Backend } from "../../spec/alb.ts";
import { stackIdOf, stackTagOf } from "../../spec/identity.ts";
import { portOf, type Service } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import type { TextMap } from "../../spec/text.ts";
import { servesGateways } from "../gateway/groups.ts";
import { GATEWAY_OWNERSHIP, isGatewayStack } from "../gateway/identity.ts";
import { INGRESS_OWNERSHIP } from "../ingress/identity.ts";
import {
  BINDING_FINALIZER,
  GROUP_ANNOTATION,
  targetGroupNameIn,
  type BindingSpec,
  type InboundRule,
  type TargetGroupBinding,
} from "./binding.ts";

const STACK_LABEL = INGRESS_OWNERSHIP.stackTag;
const LONGEST_LABEL = 63;

/** Undefined for an Ingress or a Gateway whose name is too long for a label. LBC cannot serve such an object at all. */
export function stackLabels(groupId: string): TextMap | undefined {
  const ownership = isGatewayStack(groupId) ? GATEWAY_OWNERSHIP : INGRESS_OWNERSHIP;
  const [first = "", second] = stackTagOf(ownership, groupId).split("/");
  if (second === undefined) return { [STACK_LABEL]: first };
  const { stackTag } = ownership;
  return second.length > LONGEST_LABEL
    ? undefined
    : { [`${stackTag}-namespace`]: first, [`${stackTag}-name`]: second };
}

/**
 * While Gateways are off, their bindings count as a user's, so that their targets keep following pods. In a cluster
 * that is split by class, another Albedo may be serving those Gateways.
 */
export function bindingAsSeenBy(settings: Settings, binding: TargetGroupBinding): TargetGroupBinding {
  const key = `${GATEWAY_OWNERSHIP.stackTag}-name`;
  if (!(key in binding.labels) || servesGateways(settings) || settings.watchIngressClasses) return binding;
  return { ...binding, labels: omit(binding.labels, [key]) };
}

/** The metadata of a new binding, or undefined for no binding. Beside LBC one is always needed, and LBC adds the finalizer. */
export function outputMetadata(
  groupId: string,
  { besideLbc }: Pick<Settings, "besideLbc">,
  added: { readonly labels?: TextMap; readonly annotations?: TextMap } = {},
): object | undefined {
  const labels = stackLabels(groupId);
  if (!besideLbc)
    return (
      labels && {
        annotations: added.annotations,
        labels: { ...added.labels, ...labels },
        finalizers: [BINDING_FINALIZER],
      }
    );
  return labels ? { labels } : { annotations: { [GROUP_ANNOTATION]: groupId } };
}

/** The group that the labels name. Anyone can copy a label, so this alone proves nothing. */
export function labelledGroupOf({ labels, annotatedGroup }: TargetGroupBinding): string | undefined {
  const named = [INGRESS_OWNERSHIP, GATEWAY_OWNERSHIP].map((ownership) => {
    const { stackTag } = ownership;
    const [namespace, name] = [labels[`${stackTag}-namespace`], labels[`${stackTag}-name`]];
    return namespace && name && stackIdOf(ownership, { [stackTag]: `${namespace}/${name}` });
  });
  return labels[STACK_LABEL] || named.find(Boolean) || annotatedGroup;
}

/** Whether the labels name the stack. Another source's labels count too: they date from before the ALB was adopted. */
export function isOutputOf(binding: TargetGroupBinding, stackId: string | undefined): boolean {
  const labelled = labelledGroupOf(binding);
  if (labelled === undefined || stackId === undefined) return labelled === stackId;
  return labelled === stackId || isGatewayStack(labelled) !== isGatewayStack(stackId);
}

/** The merge patch that gives a binding the stack's labels in place of its former stack's. */
export function relabelling(binding: TargetGroupBinding, stackId: string): Record<string, string | null> {
  const [former = stackId, labels] = [labelledGroupOf(binding), stackLabels(stackId)];
  if (former === stackId || !labels) return {};
  return { ...mapValues(stackLabels(former) ?? {}, () => null), ...labels };
}

/** Whether a controller created the binding for an Ingress. This uses only the binding, as its target group may be gone. */
export function looksLikeOutput(binding: TargetGroupBinding): boolean {
  const names = [binding.name, targetGroupNameIn(binding.spec.targetGroupARN ?? "") ?? ""];
  const isGenerated = names.every((name) => /^k8s-[a-z0-9]+-[a-z0-9]+-/.test(name));
  return isGenerated && labelledGroupOf(binding) !== undefined;
}

interface Bound {
  readonly stackId?: string;
  readonly arn: string;
  readonly protocol: string | undefined;
  readonly vpcId: string | undefined;
  readonly backend: Backend;
  readonly inboundRules: readonly InboundRule[];
}

/** Undefined while the Service lacks the port, as the rules depend on it. */
export function outputSpec(bound: Bound, service: Service | undefined): BindingSpec | undefined {
  const { stackId = "", arn, protocol, vpcId, backend, inboundRules } = bound;
  const servicePort = service && portOf(service, backend.port);
  const trafficPort = backend.targetType === "instance" ? servicePort?.nodePort : servicePort?.targetPort;
  if (trafficPort === undefined) return undefined;

  const sources = uniq(inboundRules.map(({ source }) => source));
  const from = sources.map((groupID) => ({ securityGroup: { groupID } }));
  // If the health check names the traffic port, LBC lists that port twice for an Ingress, and once for a Gateway.
  const ingress = inboundRules
    .filter(({ source, port }) => source === sources[0] && !(port === trafficPort && isGatewayStack(stackId)))
    .map(({ port }) => ({
      from,
      ports: [
        {
          protocol: "TCP" as const,
          ...(port !== "all" && { port: typeof port === "number" ? port : trafficPort }),
        },
      ],
    }));
  const nodeSelector = {
    ...(Object.keys(backend.nodeLabels).length > 0 && { matchLabels: backend.nodeLabels }),
    ...(backend.nodeExpressions && { matchExpressions: backend.nodeExpressions }),
  };
  return {
    targetGroupARN: arn,
    targetType: backend.targetType,
    targetGroupProtocol: protocol,
    ipAddressType: backend.ipAddressType,
    vpcID: vpcId,
    serviceRef: { name: backend.service, port: backend.port },
    ...(Object.keys(nodeSelector).length > 0 && { nodeSelector }),
    ...(backend.multiCluster && { multiClusterTargetGroup: true }),
    ...(ingress.length > 0 && { networking: { ingress } }),
  };
}

/** The merge patch that gives a binding the `wanted` spec. With `keepsList`, it stays marked as multi-cluster. */
export function outputPatch(
  spec: BindingSpec,
  wanted: BindingSpec | undefined,
  { keepsList }: { keepsList: boolean },
): Fields {
  // Some releases of LBC write "" or false for a field that is not set.
  const current = Object.fromEntries(Object.entries(spec).filter(([, value]) => value));
  return mergePatch(current, { ...(wanted ?? current), ...(keepsList && { multiClusterTargetGroup: true }) });
}

/** Like `outputPatch`, for a binding that LBC serves. LBC's webhook fills in the other fields, and refuses a change to those. */
export function inputPatch(spec: BindingSpec, wanted: BindingSpec | undefined): Fields {
  const patch = outputPatch(spec, wanted, { keepsList: false });
  return pick(patch, ["serviceRef", "nodeSelector", "networking", "multiClusterTargetGroup"]);
}

type Fields = Readonly<Record<string, unknown>>;

function mergePatch(before: Fields, after: Fields): Fields {
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isEqual(before[key], after[key]));
  return Object.fromEntries(
    keys.map((key) => {
      const [old, wanted] = [before[key], after[key]];
      return [key, isPlainObject(old) && isPlainObject(wanted) ? mergePatch(old, wanted) : (wanted ?? null)];
    }),
  );
}
