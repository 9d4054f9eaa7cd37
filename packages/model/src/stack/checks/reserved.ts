// What an operator has reserved for some namespaces. Any other member keeps what its version in force has, and gains nothing.

import { rememberWeakly } from "../../spec/collections.ts";
import { answersOf, targetsIn, type Contribution } from "../../spec/contribution.ts";
import { diagnose, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import { limits } from "../../spec/limits.ts";
import { hasListener, suffixOf } from "../../spec/ports.ts";
import { ruleOf } from "../../spec/shared-settings.ts";
import type { Reservation, TenantLimits } from "../../spec/tenant-limits.ts";
import type { Versions } from "../admit.ts";
import type { Context } from "../context.ts";
import type { Stack, Topic } from "../source.ts";
import { errorOn } from "./check.ts";

const USUAL_PORTS = ["HTTP-80", "HTTPS-443"];
const MOST_NAMED = 5;

/** One reserved thing that a version does. */
interface Use {
  readonly problem: Problem;
  /** Whether another version of the member does just the same. */
  readonly isIn: (version: Contribution) => boolean;
}

// A moving member's new version is for its new stack, which checks it.
const limitsIn = rememberWeakly(
  ({ members }: Stack): ReadonlyMap<string, TenantLimits> =>
    new Map(members.flatMap(({ id, state, limits: own }) => (own && state !== "moving" ? [[id, own]] : []))),
);

export function reservedForOthers(
  inForce: Versions,
  candidates: readonly Contribution[],
  context: Context,
): Diagnostic[] {
  if (limitsIn(context.stack).size === 0 || context.ignoresTenantLimits) return [];
  const ports = openPorts(inForce, context);
  return candidates.flatMap((candidate) => {
    const before = inForce.get(candidate.member);
    const added = usesOf(candidate, ports, context).filter(({ isIn }) => !before || !isIn(before));
    return [...closedEntry(candidate, before, context), ...added.map(({ problem }) => problem)]
      .slice(0, limits.diagnosticsPerMember)
      .map((problem) => errorOn(candidate.member, problem, context));
  });
}

/** Tells each member that still has something from before it was reserved. */
export function reservationWarnings(inForce: Versions, context: Context): Diagnostic[] {
  if (limitsIn(context.stack).size === 0) return [];
  const ports = openPorts(inForce, context);
  const effect = "What is in force stays until it is removed, but cannot be changed.";
  return [...inForce.values()].flatMap((version) =>
    usesOf(version, ports, context)
      .slice(0, limits.diagnosticsPerMember)
      .map(({ problem }) => diagnose(context.words.kind, "warning", version.member, { ...problem, effect })),
  );
}

function closedEntry(
  { member, overrides }: Contribution,
  before: Contribution | undefined,
  { stack, served }: Context,
): Problem[] {
  const closed = limitsIn(stack).get(member)?.closedToNewcomers;
  if (!closed) return [];
  const isNew = !served.has(member) || (closed.dropsOverrides && before?.overrides && !overrides);
  return isNew ? [closed.problem] : [];
}

/** The listeners that any member may use: the usual two, and those of the members that may change the ALB. */
function openPorts(inForce: Versions, { stack, attached }: Context): ReadonlySet<string> | "all" {
  // The owner of an attached ALB decides which listeners there are.
  if (attached) return "all";
  const privileged = stack.members.filter(({ limits: own }) => !own?.settings);
  const ports = privileged.flatMap(({ id }) => inForce.get(id)?.ports ?? []);
  return new Set([...USUAL_PORTS, ...ports.map(suffixOf)]);
}

function usesOf(version: Contribution, ports: ReadonlySet<string> | "all", context: Context): Use[] {
  const { settings, arnForwarding } = limitsIn(context.stack).get(version.member) ?? {};
  return [
    ...(settings ? settingsIn(version, settings, ports, context) : []),
    ...(arnForwarding ? arnForwardingIn(version, arnForwarding, context) : []),
  ];
}

function settingsIn(
  version: Contribution,
  reservation: NonNullable<TenantLimits["settings"]>,
  open: ReadonlySet<string> | "all",
  { words, stack }: Context,
): Use[] {
  const use = (topic: Topic, what: string, fix: string, isIn: Use["isIn"]): Use => ({
    isIn,
    problem: {
      code: "SettingReserved",
      field: words.fieldOf(topic),
      message: `In group ${stack.id}, ${whoMay(reservation)} may ${what}, because of ${reservation.origin}.`,
      fix,
    },
  });
  const same =
    (read: (it: Contribution) => unknown): Use["isIn"] =>
    (other) =>
      JSON.stringify(read(other)) === JSON.stringify(read(version));
  const hasAllPorts: Use["isIn"] = (it) => version.ports.every((port) => hasListener(it.ports, port));
  const remove = "Remove it, or ask an operator to set it for the whole ALB.";

  // A member needs certificates for its own hosts, so those have a cap instead.
  const uses = reservation.own
    .filter((key) => key !== "certificates" && version.settings[key])
    .map((key) => {
      const hasValue = same((it) => it.settings[key]?.value);
      const isIn: Use["isIn"] = (it) => hasValue(it) && (ruleOf(key).scope === "group" || hasAllPorts(it));
      return use(key, `set ${words.nameOf(key)}`, remove, isIn);
    });
  for (const port of version.ports.map(suffixOf)) {
    if (open === "all" || open.has(port)) continue;
    const fix = `Use one that is open to all: ${[...open].slice(0, MOST_NAMED).join(", ")}.`;
    uses.push(use("ports", `add the listener ${port}`, fix, (it) => it.ports.map(suffixOf).includes(port)));
  }
  if (version.defaultBackend) {
    const fix = "Use a rule with a host instead.";
    uses.push(
      use(
        "defaultBackend",
        "set a default backend",
        fix,
        (it) => it.defaultBackend !== undefined && hasAllPorts(it),
      ),
    );
  }
  if (version.order < 0) {
    const what = "put rules ahead of the others with a negative order";
    uses.push(use("order", what, "Use 0 or more.", (it) => it.order <= version.order));
  }
  if (version.compact) uses.push(use("compact", "switch compaction on", remove, (it) => it.compact === true));
  // Only the first member's overrides count, so a member of another class could displace the operator's.
  if (reservation.otherClass) {
    const fix = "Use the class that names this group, and set it in spec.ingressClassName.";
    uses.push(
      use(
        "class",
        "join by another class",
        fix,
        same((it) => it.overrides),
      ),
    );
  }
  return uses;
}

const arnsIn = rememberWeakly((version: Contribution): ReadonlySet<string> => {
  const targets = answersOf(version).flatMap(({ action }) => targetsIn(action));
  return new Set(targets.flatMap((target) => ("arn" in target ? target.arn : [])));
});

function arnForwardingIn(version: Contribution, reservation: Reservation, { words, stack }: Context): Use[] {
  return Array.from(arnsIn(version), (arn) => ({
    isIn: (other) => arnsIn(other).has(arn),
    problem: {
      code: "ArnForwardingReserved",
      field: words.fieldOf("settings"),
      message: `An action forwards to ${arn}. In group ${stack.id}, ${whoMay(reservation)} may forward to a target group by ARN or name, because of ${reservation.origin}.`,
      fix: "Forward to a Service of this namespace instead.",
    },
  }));
}

function whoMay({ namespaces }: Reservation): string {
  if (namespaces.length === 0) return "no namespace";
  const more = namespaces.length > MOST_NAMED ? ` and ${namespaces.length - MOST_NAMED} more` : "";
  return `only the namespace${namespaces.length > 1 ? "s" : ""} ${namespaces.slice(0, MOST_NAMED).join(", ")}${more}`;
}
