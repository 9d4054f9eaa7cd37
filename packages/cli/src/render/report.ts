// The result of `render` as plain data. It is printed as JSON, or turned into text.
import * as model from "@albedo/model";
import { hasMadeUpName, type Alb } from "../desired/alb.ts";
import { UNKNOWN_PORT } from "../desired/assumptions.ts";
import type { DesiredByFiles } from "../desired/files.ts";
import { DEFAULT_QUOTAS, QUOTA_NAMES } from "../desired/quotas.ts";
import { backendName, destinationsOf, isUnresolved } from "../desired/words.ts";
import { isIngress, labelOf, membersOf, type Members } from "../output/names.ts";

export const KNOWN_AT_DEPLOY = "(known at deploy)";

type OrUnknown<Value> = Value | typeof KNOWN_AT_DEPLOY;
type Attributes = Readonly<Record<string, string>>;

/** Who asks for a rule or a target group. */
export interface Askers {
  readonly ingress?: string;
  /** Present if compaction gave it to several Ingresses. `ingress` is then the first. */
  readonly ingresses?: readonly string[];
  /** On a Gateway's ALB, in place of those. Such as `HTTPRoute shop/web`. */
  readonly object?: string;
}

export interface AlbReport
  extends Members, Omit<model.LoadBalancerSpec, "askedBy" | "attributes" | "subnets" | "scheme"> {
  readonly scheme: OrUnknown<model.Scheme>;
  readonly group: string;
  /** Present if another tool owns the ALB. Only the rules, certificates and target groups are then Albedo's. */
  readonly attachment?: model.Attachment;
  readonly isCompacted?: boolean;
  readonly subnets: OrUnknown<readonly string[]>;
  readonly attributes: Attributes;
  readonly listeners: readonly ListenerReport[];
  readonly targetGroups: readonly TargetGroupReport[];
  readonly quotas: readonly Readonly<{ name: keyof model.Quotas; used: number; defaultLimit: number }>[];
}

export interface ListenerReport extends Omit<model.ListenerSpec, "askedBy" | "attributes" | "rules"> {
  /** The sources that the ALB's security group admits. Absent if the user names the security groups. */
  readonly sources?: readonly string[];
  readonly attributes: Attributes;
  /** On a Gateway's ALB, the listeners of the Gateway and its ListenerSets that share this port. */
  readonly gatewayListeners?: readonly Readonly<{ name: string; object: string; hostname?: string }>[];
  readonly rules: readonly (Omit<model.RuleSpec, "askedBy" | "tags" | "mergedFrom"> &
    Askers & {
      readonly backends: readonly string[];
    })[];
}

export interface TargetGroupReport
  extends
    Askers,
    Omit<model.TargetGroupSpec, "askedBy" | "attributes" | "backend" | "healthCheck" | "name" | "port">,
    Omit<model.Backend, "namespace" | "service" | "port"> {
  readonly backend: string;
  readonly isServiceInFiles: boolean;
  readonly port: OrUnknown<number>;
  readonly healthCheck: Omit<model.HealthCheck, "port"> & {
    readonly port: OrUnknown<model.HealthCheck["port"]>;
  };
  readonly attributes: Attributes;
}

export function reportOn(alb: Alb, desired: DesiredByFiles, settings: model.Settings): AlbReport {
  const { group, gateway, spec, accepted } = alb;
  const { askedBy, name, subnets, attributes, ...rest } = spec.loadBalancer;
  const used = model.quotaUse(spec);
  const isGenerated = gateway
    ? !accepted[group]?.settings.loadBalancerName
    : name === model.loadBalancerName("", group, rest.scheme);
  const isNameUnknown = hasMadeUpName(alb) || (settings.clusterName === "" && isGenerated);
  return {
    group,
    ...membersOf(group, askedBy),
    name: isNameUnknown ? KNOWN_AT_DEPLOY : name,
    subnets: subnets.length === 0 ? KNOWN_AT_DEPLOY : subnets,
    ...rest,
    ...(spec.mergesRules && { isCompacted: true }),
    ...(spec.attachment && { attachment: spec.attachment, scheme: KNOWN_AT_DEPLOY }),
    attributes: declared(attributes),
    listeners: model.withMergedRules(spec).listeners.map((listener) => listenerReport(listener, alb)),
    targetGroups: spec.targetGroups
      .filter((it) => !isUnresolved(it))
      .map((each) => targetGroupReport(each, desired.missingServices)),
    quotas: QUOTA_NAMES.map((name) => ({ name, used: used[name], defaultLimit: DEFAULT_QUOTAS[name].limit })),
  };
}

function listenerReport(listener: model.ListenerSpec, { spec, gateway, accepted }: Alb): ListenerReport {
  const { askedBy, attributes, rules, defaultActions, defaultCertificate, certificates, ...rest } = listener;
  const shown = (arn: string): string => {
    const secret = model.secretOfPlaceholder(arn);
    if (secret) return `(imported from Secret ${secret})`;
    return arn === model.UNDISCOVERED_CERTIFICATE ? KNOWN_AT_DEPLOY : arn;
  };
  return {
    ...rest,
    defaultCertificate: defaultCertificate && shown(defaultCertificate),
    certificates: certificates?.map(shown),
    sources: model.sourcesOn(spec, listener.port),
    attributes: declared(attributes),
    gatewayListeners: gateway?.listeners
      .filter(
        ({ port, member }) => port === listener.port && accepted[member] && !accepted[member].opensNoPort,
      )
      .map(({ name, declaredBy, hostname }) => ({
        name,
        object: model.describeObject(declaredBy),
        hostname,
      })),
    rules: rules.map(({ askedBy: members, conditions, actions, transforms }) => ({
      ...askersOf(members),
      conditions,
      transforms,
      actions,
      backends: destinationsOf(actions, spec).flatMap(({ backend }) => backend ?? []),
    })),
    defaultActions: spec.attachment ? [] : defaultActions,
  };
}

/** A target group's name is left out, because it is derived from the Service's UID. */
function targetGroupReport(group: model.TargetGroupSpec, missing: ReadonlySet<string>): TargetGroupReport {
  const { askedBy, id, name, backend, port, healthCheck, attributes, ...rest } = group;
  const { namespace, service, port: _port, ...targets } = backend;
  const isServiceInFiles = !missing.has(model.keyOf({ namespace, name: service }));
  // The model writes 1 for a named port, whose number each pod gives.
  const isUnknown = port >= UNKNOWN_PORT || !isServiceInFiles || (port === 1 && backend.targetType === "ip");
  const checkPort = Number(healthCheck.port) >= UNKNOWN_PORT ? KNOWN_AT_DEPLOY : healthCheck.port;
  return {
    id,
    backend: backendName(backend),
    ...askersOf(askedBy),
    isServiceInFiles,
    ...targets,
    port: isUnknown ? KNOWN_AT_DEPLOY : port,
    ...rest,
    healthCheck: { ...healthCheck, port: checkPort },
    attributes: declared(attributes),
  };
}

function askersOf(askedBy: readonly string[]): Askers {
  const [first = ""] = askedBy;
  if (!isIngress(first)) return { object: labelOf(first) };
  return { ingress: first, ...(askedBy.length > 1 && { ingresses: askedBy }) };
}

function declared(attributes: model.Attributes): Attributes {
  return { ...attributes.declared, ...attributes.passthrough };
}
