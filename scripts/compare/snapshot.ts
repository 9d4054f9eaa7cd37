// What a controller has made, in a form that can be compared.
import type { AwsState, KubeObject, ListenerState, Sandbox } from "@albedo/sandbox";
import { keyOf, type Ingress } from "./traffic.ts";

/** By resource, then by the path of a field: that field's value as JSON. */
export type Snapshot = ReadonlyMap<string, ReadonlyMap<string, string>>;

export interface Difference {
  readonly resource: string;
  /** Absent when one side lacks the whole resource. */
  readonly field?: string;
  readonly left: string | undefined;
  readonly right: string | undefined;
}

export type Entry = readonly [resource: string, fields: object];

const RESOURCE_TAGS = ["ingress.k8s.aws/resource", "gateway.k8s.aws.alb/resource"];
/** AWS picks these anew for each resource. */
const GENERATED = new Set(["CreatedTime", "ListenerArn", "RuleArn", "id"]);
/** Every other list is a set. The order of values routes nothing, but LBC rewrites a rule in which it differs. */
const ORDERED = new Set(["Actions", "DefaultActions", "Rewrites", "Values", "RegexValues"]);

/** All of it, with names in the place of ids, and each rule's position in the place of its priority. */
export async function normalised(
  { aws, cluster }: Sandbox,
  rename = (json: string): string => json,
): Promise<Snapshot> {
  const renamed = <Value>(value: Value): Value => JSON.parse(rename(JSON.stringify(value))) as Value;
  const state = aws.state();
  const entries: Entry[] = [
    ...state.loadBalancers.flatMap(({ listeners, ...loadBalancer }): Entry[] => [
      [`load balancer ${loadBalancer.LoadBalancerName}`, loadBalancer],
      ...listeners.flatMap((it) => listenerEntries(`${loadBalancer.LoadBalancerName}:${it.Port}`, it)),
    ]),
    ...state.targetGroups.map(({ targets, ...group }): Entry => {
      const registered = targets.filter((it) => it.state !== "draining");
      const addresses = registered.map(({ id, port, zone }) => `${id}:${port} in ${zone}`);
      return [`target group ${group.TargetGroupName}`, { ...group, targets: addresses }];
    }),
    ...state.securityGroups.map((group): Entry => [`security group ${group.GroupName}`, group]),
    ...(await cluster.list("TargetGroupBinding")).map((it) => objectEntry(it, { spec: it["spec"] })),
    ...(await cluster.list("Ingress")).map((it) => objectEntry(it, { status: it["status"] })),
    ...(await cluster.list("ConfigMap"))
      .filter(({ metadata }) => metadata.name.startsWith("aws-lbc-targets-"))
      .map((it) =>
        objectEntry(it, { targets: (it["data"] as { targets?: string } | undefined)?.targets?.split(",") }),
      ),
  ];
  return snapshotOf(renamed(entries), namesOf(renamed(state)));
}

/** What a takeover must leave to the letter: DNS names, priorities, rule tags and the Ingresses' addresses. */
export async function identities({ aws, cluster }: Sandbox): Promise<Snapshot> {
  const entries = aws
    .state()
    .loadBalancers.flatMap(({ LoadBalancerName, DNSName, listeners }): Entry[] => [
      [`load balancer ${LoadBalancerName}`, { DNSName }],
      ...listeners
        .flatMap(({ rules }) => rules)
        .map(({ RuleArn, Priority, tags }): Entry => [`rule ${RuleArn}`, { Priority, tags }]),
    ]);
  const ingresses = await cluster.list<Ingress>("Ingress");
  return snapshotOf([...entries, ...ingresses.map((it) => objectEntry(it, it.status))], new Map());
}

export function differences(left: Snapshot, right: Snapshot): Difference[] {
  return keysOf(left, right).flatMap((resource): Difference[] => {
    const [before, after] = [left.get(resource), right.get(resource)];
    if (!before || !after) return [{ resource, left: before && "present", right: after && "present" }];
    return keysOf(before, after)
      .map((field) => ({ resource, field, left: before.get(field), right: after.get(field) }))
      .filter((it) => it.left !== it.right);
  });
}

function keysOf(...maps: ReadonlyMap<string, unknown>[]): string[] {
  return [...new Set(maps.flatMap((map) => [...map.keys()]))].toSorted();
}

function listenerEntries(name: string, { rules, ...listener }: ListenerState): Entry[] {
  const ranked = rules
    .filter(({ IsDefault }) => !IsDefault)
    .map(({ Priority: _, tags, ...rule }, index): Entry => {
      const ids = RESOURCE_TAGS.map((key) => [key, tags[key]?.replace(/:\d+$/, ":PRIORITY")] as const);
      return [`rule ${name} #${index + 1}`, { ...rule, tags: { ...tags, ...Object.fromEntries(ids) } }];
    });
  return [[`listener ${name}`, listener], ...ranked];
}

/** A snapshot of Kubernetes objects alone, with names in the place of AWS's ids. */
export function ofObjects({ aws }: Sandbox, entries: readonly Entry[]): Snapshot {
  return snapshotOf(entries, namesOf(aws.state()));
}

export function objectEntry(object: KubeObject, fields: object): Entry {
  const { labels, finalizers } = object.metadata;
  return [`${object.kind} ${keyOf(object)}`, { labels, finalizers, ...fields }];
}

function namesOf({ loadBalancers, targetGroups, securityGroups }: AwsState): Map<unknown, unknown> {
  return new Map([
    ...loadBalancers.flatMap((it) =>
      // An Ingress's status has the DNS name in lower case.
      [it.LoadBalancerArn, it.DNSName, it.DNSName?.toLowerCase()].map(
        (id) => [id, it.LoadBalancerName] as const,
      ),
    ),
    ...targetGroups.map((it) => [it.TargetGroupArn, it.TargetGroupName] as const),
    ...securityGroups.map((it) => [it.GroupId, it.GroupName] as const),
  ]);
}

function snapshotOf(entries: readonly Entry[], names: ReadonlyMap<unknown, unknown>): Snapshot {
  function canonical(value: unknown, key = ""): unknown {
    if (Array.isArray(value)) {
      const items = value.map((item) => canonical(item));
      return ORDERED.has(key) ? items : items.toSorted(byJson);
    }
    if (!isRecord(value)) return names.get(value) ?? value;
    const keys = Object.keys(value).filter((it) => !GENERATED.has(it) && value[it] !== undefined);
    return Object.fromEntries(keys.toSorted().map((it) => [it, canonical(value[it], it)]));
  }
  return new Map(entries.map(([resource, fields]) => [resource, new Map(leaves(canonical(fields), []))]));
}

function leaves(value: unknown, path: readonly string[]): [string, string][] {
  if (!isRecord(value) || Array.isArray(value)) return [[path.join("."), JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, child]) => leaves(child, [...path, key]));
}

function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null;
}

function byJson(a: unknown, b: unknown): number {
  return JSON.stringify(a).localeCompare(JSON.stringify(b));
}
