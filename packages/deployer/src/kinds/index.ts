import { addressOf, type Desired, type Live, type Step } from "@albedo/engine";
import type { AlbSpec } from "@albedo/model";
import type { AwsReader } from "../cache/snapshot.ts";
import { capacityReservation } from "./capacity.ts";
import { carryOver } from "./carry-over.ts";
import { certificates } from "./certificates.ts";
import { inboundRules } from "./inbound-rules.ts";
import { ipamPool } from "./ipam-pool.ts";
import type {
  AwsKind,
  LiveResource,
  LiveScope,
  QuotaUse,
  ServingScope,
  TrafficEffect,
  Trait,
  WantedResource,
  WantedScope,
} from "./kind.ts";
import { listenerKinds } from "./listener.ts";
import { loadBalancerKinds } from "./load-balancer.ts";
import { routes } from "./routes/routes.ts";
import { securityGroupKinds } from "./security-group.ts";
import { shield } from "./shield.ts";
import { targetGroupKinds } from "./target-group.ts";
import { webAcl } from "./web-acl.ts";

/** All that a stack is made of. References decide the order of the steps, and this list only breaks ties. */
export const awsKinds: readonly AwsKind[] = [
  ...securityGroupKinds,
  inboundRules,
  ...loadBalancerKinds,
  ...targetGroupKinds,
  ...listenerKinds,
  certificates,
  routes,
  carryOver,
  webAcl,
  shield,
  capacityReservation,
  ipamPool,
];

const byName = new Map(awsKinds.map((kind) => [kind.name, kind]));

/** A step, a resource, or a note that a kind is unread. */
interface OfKind {
  readonly kind: string;
}

export function kindOf({ kind }: OfKind): AwsKind | undefined {
  return byName.get(kind);
}

export function hasTrait(subject: OfKind, trait: Trait): boolean {
  return kindOf(subject)?.traits.includes(trait) ?? false;
}

export function effectOf(step: Step): TrafficEffect | undefined {
  return kindOf(step)?.effectOf?.(step, step.action === "move" ? step.input : undefined);
}

export function quotaUseOf(step: Step): Required<QuotaUse> {
  return { listeners: 0, rules: 0, ...kindOf(step)?.quotaUseOf?.(step) };
}

/** Whether the step puts a rule or a certificate on a listener. */
export function addsToListener({ label }: Step): boolean {
  return label === "CreateRule" || label === "AddListenerCertificates";
}

/** The name that a create step gives its resource. */
export function nameIn(step: Step): string {
  return (step.input as Record<string, string>)[kindOf(step)?.uniqueName?.field ?? ""] ?? "";
}

/** Whether the step adds, changes or deletes something, as a user sees it. A new rule is an addition, and a new tag is not. */
export function verbOf({ action, label }: Step): "add" | "change" | "delete" {
  if (action === "create") return "add";
  return /^Create(?!Tags)/.test(label) ? "add" : /^Delete(?!Tags)/.test(label) ? "delete" : "change";
}

export function wantedResources(spec: AlbSpec, scope: WantedScope, kinds = awsKinds): WantedResource[] {
  return kinds
    .filter(({ traits }) => !spec.attachment || traits.includes("attaches"))
    .flatMap((kind) => kind.wanted(spec, scope));
}

/** An attached listener is never deleted, so what the stack has on one that it no longer wants must be taken off. */
export function withEmptied(wanted: readonly Desired[], live: readonly Live[]): Desired[] {
  const addresses = new Set(wanted.map(addressOf));
  const emptied = live.flatMap(({ kind, id, spec: found }) => {
    const spec = addresses.has(addressOf({ kind, id })) ? undefined : kindOf({ kind })?.emptied?.(found);
    return spec ? [{ kind, id, spec }] : [];
  });
  return [...wanted, ...emptied];
}

export function liveResources(aws: AwsReader, scope: LiveScope): LiveResource[] {
  return awsKinds.flatMap((kind) => kind.live(aws, scope));
}

export function adjustedTo(scope: ServingScope, wanted: readonly Desired[]): Desired[] {
  const adjusters = new Map(awsKinds.map((kind) => [kind.name, kind.adjustTo?.(scope)]));
  return wanted.map((it) => adjusters.get(it.kind)?.(it) ?? it);
}
