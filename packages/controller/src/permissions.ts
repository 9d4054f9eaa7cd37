// What the controller asks of the API server. A test checks the chart's roles against this list.
import { gatewayTypes } from "./gateway-types.ts";
import { lbcTypes } from "./lbc-types.ts";
import { leaseNamesOf } from "./leases.ts";
import { types, type ObjectRef, type ResourceType } from "@albedo/kube";

export interface Permission {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource?: string;
  /** Absent for the whole cluster. */
  readonly namespace?: string;
  readonly name?: string;
}

type Named = Required<ObjectRef>;

export interface Needs {
  readonly watchNamespace: string | undefined;
  readonly recordNamespace: string;
  readonly besideLbc: boolean;
  readonly servesGateways?: boolean;
  /** Its name is --leader-election-id. */
  readonly lease: Named | undefined;
  /** Set if the controller issues its own webhook certificate. */
  readonly webhookSecret: Named | undefined;
  /** The Secrets that Ingresses name. */
  readonly secrets: readonly Named[];
}

export function permissionsFor(needs: Needs): Permission[] {
  const { watchNamespace: namespace, recordNamespace, besideLbc, lease, webhookSecret, secrets } = needs;
  const may = (
    verbs: string,
    scope: Pick<Permission, "namespace" | "name" | "subresource">,
    ...all: ResourceType[]
  ): Permission[] =>
    all.flatMap(({ group, plural }) =>
      verbs.split(" ").map((verb) => ({ verb, group, resource: plural, ...scope })),
    );
  const { ingress, pod, configMap } = types;
  const { targetGroupBinding: binding, ingressClassParams } = lbcTypes;
  const bundles = [types.mutatingWebhookConfiguration, types.validatingWebhookConfiguration];
  const forLeases = ({ namespace: home, name: electionId }: Named): Permission[] => {
    const { held, observed } = leaseNamesOf(electionId, besideLbc);
    return [
      ...may("create", { namespace: home }, types.lease),
      ...held.flatMap(({ name }) => may("get update", { namespace: home, name }, types.lease)),
      ...held.flatMap(({ name }) => may("list", { name }, types.lease)),
      ...(observed ? may("list", { name: observed }, types.lease) : []),
    ];
  };
  const forGateways = (): Permission[] => {
    const {
      GatewayClass,
      ReferenceGrant,
      LoadBalancerConfiguration,
      TargetGroupConfiguration,
      ...withStatus
    } = gatewayTypes;
    const { Gateway, ListenerRuleConfiguration } = withStatus;
    const configurations = [LoadBalancerConfiguration, TargetGroupConfiguration];
    return [
      ...may("list watch get patch", {}, GatewayClass),
      ...may("patch", { subresource: "status" }, GatewayClass),
      ...may("list watch", { namespace }, ReferenceGrant),
      ...may("list watch get", { namespace }, ...Object.values(withStatus), ...configurations),
      ...may("patch", { namespace }, Gateway, ListenerRuleConfiguration, ...configurations),
      ...may("patch", { namespace, subresource: "status" }, ...Object.values(withStatus)),
    ];
  };
  return [
    ...may("list watch", {}, types.node, types.namespace, types.ingressClass, ingressClassParams, binding),
    ...may("list watch", { namespace }, ingress, pod, types.service, types.endpointSlice),
    ...may("get patch", { namespace }, ingress),
    ...may("get create patch delete", { namespace }, binding),
    ...may("patch", { namespace, subresource: "status" }, ingress, binding, pod),
    ...may("get create update delete", { namespace }, configMap),
    ...may("create patch", { namespace }, types.event),
    // A move reads what LBC reports about a group.
    ...(besideLbc ? may("list", { namespace }, types.event) : []),
    ...may("list watch create update delete", { namespace: recordNamespace }, configMap),
    ...(needs.servesGateways ? forGateways() : []),
    ...(lease ? forLeases(lease) : []),
    ...(webhookSecret
      ? [
          ...may("get update", webhookSecret, types.secret),
          ...may("get patch", { name: webhookSecret.name }, ...bundles),
        ]
      : []),
    ...secrets.flatMap((secret) => may("list watch", secret, types.secret)),
  ];
}
