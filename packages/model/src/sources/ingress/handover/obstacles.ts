// Why a group may not move to the other controller now. Each reason says what to fix.
import { uniq } from "es-toolkit";
import { split } from "../../../routing/split.ts";
import { COMPACT } from "../../../spec/compaction.ts";
import { formatDiagnostic, type Hold } from "../../../spec/diagnostic.ts";
import { describeMember } from "../../../spec/member.ts";
import { keyOf } from "../../../spec/objects.ts";
import type { Build } from "../../../stack/build.ts";
import { stackLabels } from "../../binding/binding-output.ts";
import { hasFinalizer } from "../finalizers.ts";
import type { Group } from "../groups.ts";
import { targetGroupId } from "../identity.ts";
import { limitsOnGroup } from "../tenant-limits.ts";
import { hostsLostUnderLbc } from "./hosts.ts";
import type { MoveRequest } from "./request.ts";

/** What Albedo's plan for the group shows. */
export interface PlanFacts {
  readonly build: Build;
  /** The holds on values that LBC left. LBC leaves those values alone, so they are no obstacle. */
  readonly inheritedHolds: readonly Hold[];
  /** The plan's steps in words, those that wait included. */
  readonly steps: readonly string[];
  /** What could not be read from AWS. */
  readonly errors: readonly string[];
  /** The names of the target groups that have no TargetGroupBinding. */
  readonly unbound: readonly string[];
}

const MOST_LISTED = 10;

export function obstaclesTo(
  request: MoveRequest,
  group: Group,
  plan: PlanFacts,
  besideLbc: boolean,
): string[] {
  const { build, inheritedHolds, errors } = plan;
  const { attachment } = build.spec ?? {};
  if (attachment && request.to === "lbc") {
    return [
      `${attachment.object} attaches group ${group.id} to the ALB ${attachment.loadBalancer}, and LBC cannot use an ALB that it does not own. ` +
        "To leave that ALB, give each Ingress another class and group. It then gets a new hostname.",
    ];
  }
  const holds = build.holds.filter((hold) => !inheritedHolds.includes(hold));
  const lostLimits = request.to === "lbc" && !request.acceptsChanges ? limitsOnGroup(group) : [];
  return abridged([
    ...errors,
    ...(lostLimits.length > 0
      ? [`LBC would not enforce ${listed(lostLimits)}. To accept that, pass --accept-changes.`]
      : []),
    ...build.diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic),
    ...holds.map(({ ingress, message }) => `Ingress ${ingress} is held. ${message}`),
    ...(request.to === "albedo" ? toAlbedo(request, group, plan) : toLbc(group, plan, besideLbc)),
  ]);
}

/** A Gateway moves only to LBC, and only when Albedo is to be stopped. */
export function obstaclesToGateway(
  { acceptsChanges }: MoveRequest,
  { build, inheritedHolds, errors, steps }: Omit<PlanFacts, "unbound">,
): string[] {
  const changes = [
    ...build.diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic),
    ...Object.values(build.accepted).flatMap(({ member, tls }) =>
      tls
        ? `${describeMember(member)} serves an imported TLS Secret, and LBC imports none. Name a certificate of ACM in a LoadBalancerConfiguration, and remove certificateRefs.`
        : [],
    ),
  ];
  return abridged([
    ...errors,
    ...build.holds
      .filter((hold) => !inheritedHolds.includes(hold))
      .map(({ ingress, message }) => `${describeMember(ingress)} is held. ${message}`),
    ...workLeft(steps),
    ...(acceptsChanges ? [] : changes.map((it) => `${it} To leave that to LBC, pass --accept-changes.`)),
  ]);
}

function workLeft(steps: readonly string[]): string[] {
  return steps.length > 0
    ? [`Albedo has work left: ${listed(steps)}. Run this again once that is done.`]
    : [];
}

function abridged(reasons: readonly string[]): string[] {
  const found = uniq(reasons);
  const more = found.splice(MOST_LISTED).length;
  return more > 0 ? [...found, `There are ${more} more reasons.`] : found;
}

function toAlbedo(
  { acceptsChanges }: MoveRequest,
  { id, members }: Group,
  { build, steps }: PlanFacts,
): string[] {
  const leaving = members.filter(
    ({ ingress, state }) => (state === "deleted" || state === "moving") && hasFinalizer(ingress, "lbc", id),
  );
  return [
    ...leaving.map(
      ({ ingress }) => `Ingress ${keyOf(ingress)} is leaving the group. Wait until LBC has let it go.`,
    ),
    ...build.diagnostics
      .filter(({ code }) => code === "NotSupported")
      .map((it) => `${formatDiagnostic(it)} Or leave this group with LBC.`),
    ...(acceptsChanges || steps.length === 0
      ? []
      : [
          `Albedo would change the ALB: ${listed(steps)}. Give both controllers the same defaults, or pass --accept-changes. ` +
            "For the details, run: albedo plan --beside-lbc=false",
        ]),
  ];
}

function toLbc({ id, members }: Group, { build, steps, unbound }: PlanFacts, besideLbc: boolean): string[] {
  const ofMembers = members.flatMap(({ ingress, state, inAlbedoClass }) => {
    const subject = `Ingress ${keyOf(ingress)}`;
    const { rules = [], targetGroups = [], tls } = build.accepted[keyOf(ingress)] ?? {};
    if (state === "deleted" || state === "moving")
      return [`${subject} is leaving the group. Wait until it has left.`];
    if (inAlbedoClass)
      return [
        `${subject} is in Albedo's class, so LBC would drop its rules. Give it LBC's class, in Git too.`,
      ];
    const isSplit = rules.some(({ conditions }) => {
      const parts = split(conditions);
      return "value" in parts && parts.value.length > 1;
    });
    const hasIdClash = targetGroups.some(
      ({ id: own, backend }) => own !== targetGroupId(ingress, backend.service, backend.port),
    );
    return [
      !hasFinalizer(ingress, "lbc", id) &&
        `${subject} lacks LBC's finalizer, so LBC has not seen it. Check that LBC runs, and that it serves this class and namespace.`,
      tls !== undefined &&
        `${subject} serves an imported TLS Secret, and LBC imports none. Give it listen-ports, and a certificate-arn that ACM or another tool renews.`,
      isSplit &&
        `${subject} has a path with more conditions than one ALB rule takes, which LBC cannot deploy. Divide that path.`,
      hasIdClash &&
        `${subject} and its Service have names that join to the same text as another Ingress's, so LBC would give both one target group. Rename one.`,
    ].filter((reason) => reason !== false);
  });
  const ofBindings = stackLabels(id)
    ? (besideLbc ? unbound : []).map(
        (name) =>
          `Target group ${name} has no TargetGroupBinding. Fix the cause of the Event BindingNotWritten.`,
      )
    : [
        `The name of Ingress ${id} is too long for a label, so LBC cannot serve it. Give it a group.name first.`,
      ];
  const ofChallenges = (build.spec?.listeners ?? [])
    .flatMap(({ rules }) => rules.filter(({ isChallenge }) => isChallenge))
    .map(
      ({ askedBy }) =>
        `Ingress ${askedBy.join()} has an HTTP-01 challenge, whose rule LBC would not keep. Wait until it has finished.`,
    );
  const ofCompaction = build.compaction
    ? [
        `Group ${id} is compacted, and LBC would replace its rules and target groups at once, dropping requests. ` +
          `Remove ${COMPACT} from its Ingresses and its class, and wait until every Ingress is Ready with no warning.`,
      ]
    : [];
  return [
    ...ofCompaction,
    ...ofMembers,
    ...ofChallenges,
    ...hostsLostUnderLbc(build),
    ...ofBindings,
    ...workLeft(steps),
  ];
}

function listed(steps: readonly string[]): string {
  const more = steps.length - MOST_LISTED;
  return steps.slice(0, MOST_LISTED).join("; ") + (more > 0 ? `; and ${more} more` : "");
}
