// Orderings that depend on what is live, and so cannot come from references alone.
import { Ref, type ComeBack, type Desired, type Live, type Plan } from "@albedo/engine";
import type { AlbSpec } from "@albedo/model";
import { MARKER } from "../cluster/node-rules.ts";
import { trafficSourceOf } from "../group/bindings.ts";
import type { Stack } from "../group/stack.ts";
import { quotas } from "../state/catalogues.ts";
import { securityGroups } from "../state/inventory.ts";
import type { Timers } from "./timers.ts";

const NOT_YET = {
  actions: [
    { Type: "fixed-response", FixedResponseConfig: { StatusCode: "503", ContentType: "text/plain" } },
  ],
};

/** Keeps a new port shut until its rules are there, and tells each listener how much rule quota it may borrow. */
export function sequence(
  desired: readonly Desired[],
  live: readonly Live[],
  spec: AlbSpec,
  { owned, cloud }: Stack,
): Desired[] {
  const current = owned.loadBalancers.find(({ scheme }) => scheme === spec.loadBalancer.scheme);
  if (!current) return [...desired];
  const managed = owned.securityGroups.find(
    ({ handle }) => spec.securityGroup && current.securityGroups.includes(handle),
  );
  const shutPorts = spec.listeners.filter(
    ({ port }) => !managed?.permissions.some(({ fromPort }) => fromPort === port),
  );

  const ruleCounts = new Map(
    live.flatMap(({ kind, id, spec: found }) => {
      const { live: routes } = found as { live?: { loadBalancer: string; rules: unknown[] } };
      return kind === "Routes" && routes?.loadBalancer === current.handle
        ? [[id, routes.rules.length] as const]
        : [];
    }),
  );
  const growth = new Map(
    spec.listeners.map(({ port, rules }) => [
      String(port),
      Math.max(0, rules.length - (ruleCounts.get(String(port)) ?? 0)),
    ]),
  );
  const spare =
    (cloud.peek(quotas, cloud.vpcId)?.rules ?? Infinity) - sum(ruleCounts.values()) - sum(growth.values());

  return desired.map((it) => {
    const listener = spec.listeners.find(({ port }) => String(port) === it.id);
    if (it.kind === "Routes") {
      const room = (growth.get(it.id) ?? 0) + Math.max(0, Math.floor(spare / spec.listeners.length));
      return { ...it, spec: { ...it.spec, room } };
    }
    if (managed && it.kind === "LoadBalancer") return { ...it, needs: [] };
    if (managed && it.kind === "SecurityGroupRules") {
      return { ...it, needs: shutPorts.map(({ port }) => new Ref("Routes", String(port))) };
    }
    // The user's security groups may admit the port already. The next plan sets the real default action.
    const wouldMisroute =
      listener?.rules.length && listener.defaultActions.some(({ type }) => type === "forward");
    return !managed && it.kind === "Listener" && wouldMisroute
      ? { ...it, spec: { ...it.spec, defaultRule: NOT_YET } }
      : it;
  });
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, each) => total + each, 0);
}

/** An ALB keeps the security group that its targets admit until they admit its successor. */
export function awaitAdmission(
  plan: Plan,
  spec: AlbSpec | undefined,
  { cloud, settings }: Stack,
  backend: string | undefined,
  timers: Timers,
): ComeBack | undefined {
  const source = trafficSourceOf(spec, plan, backend);
  const change = plan.steps.find(({ label }) => label === "SetSecurityGroups")?.changes[0];
  if (!spec?.trafficSource || !change) return undefined;
  const permissions = (cloud.peek(securityGroups, cloud.vpcId) ?? []).flatMap((group) => group.permissions);
  const isAdmitted = (group: unknown): boolean =>
    permissions.some((it) => it.source === group && it.description === MARKER);
  const removed = (change.before as unknown[]).filter(
    (group) => !(change.after as unknown[]).includes(group),
  );
  if (!removed.some(isAdmitted) || isAdmitted(source)) return undefined;
  return timers.poll(
    "admission",
    settings.healthDeadlineMs,
    "The targets do not admit its new security group yet.",
  );
}
