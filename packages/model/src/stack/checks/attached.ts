// The checks for a stack on an ALB that another tool owns.

import { difference, once, partition } from "es-toolkit";
import { describeMatch, keyOfMatch } from "../../routing/matches.ts";
import { ATTACH, capacityOf, offerTagOf, type Attached } from "../../spec/attachment.ts";
import { idOfTarget, isSameVersion, targetsIn, type Contribution } from "../../spec/contribution.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { hasListener, hasPort } from "../../spec/ports.ts";
import { lookUp } from "../../spec/text.ts";
import { displacedRule, hostProblem } from "../attached/hosts.ts";
import { ownersListenerOn, portProblem } from "../attached/listeners.ts";
import { unmetSettings } from "../attached/settings.ts";
import { mayBeSuggested, withCompactionFirst } from "../compaction/request.ts";
import type { Context } from "../context.ts";
import { ruleCount } from "../kept-rules.ts";
import type { Merged } from "../merge.ts";
import { albRuleCount } from "../routing.ts";
import type { Check, CheckFailure } from "./check.ts";

/** A problem of one version. `subject` is what the version asks for that causes it. */
interface Offence {
  readonly subject: string;
  readonly problem: Problem;
}

const MOST_FOR_A_MEMBER = 5;

/** What each member may not ask for, whatever its siblings do. */
export const refusedOnAttachedAlb: Check = ({ members }, context) => {
  const { attached, accepted } = context;
  if (!attached) return [];
  const offencesOf = (version: Contribution): Offence[] => [
    ...takenRequests(version, attached, context),
    ...foreignTargetGroups(version),
    ...unusablePorts(version, attached, context),
    ...unmetGuards(version, attached, context),
  ];
  // Admission looks at a limited number of failures, so those of the edits must come first.
  const editsFirst = partition(members, (it) => !isSameVersion(it, lookUp(accepted, it.member))).flat();
  return editsFirst.flatMap((version) => {
    const subjectsOf = (it: Contribution): string =>
      offencesOf(it)
        .map(({ subject }) => subject)
        .join();
    const partOf: CheckFailure["partOf"] = (it) => (it.member === version.member ? subjectsOf(it) : "");
    return offencesOf(version)
      .slice(0, MOST_FOR_A_MEMBER)
      .map(({ problem }) => ({ partOf, problem }));
  });
};

function takenRequests(version: Contribution, attached: Attached, { accepted, words }: Context): Offence[] {
  const code = "TakesOwnersRequests";
  const inForce = lookUp(accepted, version.member);
  const served = new Set(inForce?.rules.map(({ conditions }) => keyOfMatch(conditions)));
  const ofRoutes = version.rules.flatMap(({ field, conditions }): Offence[] => {
    const subject = keyOfMatch(conditions);
    const reason = hostProblem(conditions, attached);
    if (reason) return [{ subject, problem: { code, field, ...reason } }];

    return version.ports.flatMap(({ port }) => {
      // A rule that the owner adds behind a route takes nothing from that route.
      const isServed = served.has(subject) && hasPort(inForce?.ports ?? [], port);
      const displaced = isServed ? undefined : displacedRule(conditions, port, attached);
      // Another stack's rule is reported as a listener that is in use.
      if (!displaced || displaced.stackId !== undefined) return [];
      const message = `The rule for ${describeMatch(conditions)} would take requests from the rule with priority ${displaced.priority} on port ${port}, which belongs to the ALB's owner.`;
      const fix = `Use another host or path, or have an operator list exactly this host in the annotation ${ATTACH.allowedHosts} of ${attached.attachment.object}.`;
      return [{ subject: subject + port, problem: { code, field, message, fix, recheck: true } }];
    });
  });
  if (!version.defaultBackend) return ofRoutes;
  const problem = {
    code,
    field: words.fieldOf("defaultBackend"),
    message: "The listener's default action belongs to the ALB's owner.",
    fix: "Replace the default backend with a rule that has a host and the path /.",
  };
  return [{ subject: "default", problem }, ...ofRoutes];
}

/** AWS lets any rule of an ALB use that ALB's target groups, which would get round the owner's logins and conditions. */
function foreignTargetGroups({ rules }: Contribution): Offence[] {
  return rules.flatMap(({ field, conditions, action }) =>
    targetsIn(action)
      .filter((target) => "arn" in target)
      .map((target) => ({
        subject: keyOfMatch(conditions) + idOfTarget(target),
        problem: {
          code: "ForeignTargetGroup",
          field,
          message: `This path forwards to the target group ${idOfTarget(target)}. On an ALB that Albedo does not own, that could expose a backend of the owner's.`,
          fix: "Forward to a Service, or have the ALB's owner add this rule.",
        },
      })),
  );
}

function unusablePorts({ ports }: Contribution, { alb }: Attached, context: Context): Offence[] {
  return ports.flatMap((listener) => {
    const found = alb && portProblem(listener, alb, context);
    if (!found) return [];
    const { code, message, fix } = found;
    const problem = { code, field: context.words.fieldOf("ports"), message, fix, recheck: true };
    return [{ subject: `${listener.protocol}:${listener.port}`, problem }];
  });
}

/** While a guard is not true, an edit may not expose anything that the accepted version does not. */
function unmetGuards(version: Contribution, { alb }: Attached, context: Context): Offence[] {
  const unmet = (alb ? unmetSettings(version, alb, context) : []).filter(({ isGuard }) => isGuard);
  if (unmet.length === 0) return [];
  const added = difference(exposedBy(version), exposedBy(lookUp(context.accepted, version.member)));
  return unmet.map(({ key, problem }) => ({
    subject: problem.message + JSON.stringify([version.settings[key]?.value, added]),
    problem,
  }));
}

function exposedBy(version: Contribution | undefined): string[] {
  const { ports = [], rules = [] } = version ?? {};
  return [
    ...ports.map(({ port }) => String(port)),
    ...rules.flatMap(({ conditions, action }) => [
      keyOfMatch(conditions),
      ...targetsIn(action).map(idOfTarget),
    ]),
  ];
}

export const rangeFull: Check = (merged, context) =>
  merged.listeners.flatMap((listener): CheckFailure[] => {
    const { attached, settings, words } = context;
    const { port } = listener;
    const owners = ownersListenerOn(attached?.alb, port);
    const countIn = ({ listeners, isCompact }: Merged): number => {
      const same = listeners.find((it) => it.port === port);
      return same ? albRuleCount(same, { isCompact }) : 0;
    };
    const count = countIn(merged);
    if (!owners || count <= capacityOf(owners)) return [];
    const fix = `Use fewer paths, or have the owner widen the range in the listener's tag ${offerTagOf(settings.clusterName)}. Twice the number of rules keeps every edit hitless.`;
    const advice = once((): string => {
      const compact = mayBeSuggested(merged, context) ? countIn({ ...merged, isCompact: true }) : Infinity;
      return compact <= capacityOf(owners) ? withCompactionFirst(fix, compact, words.kind) : fix;
    });
    const problem = {
      code: "PriorityRangeFull",
      field: words.fieldOf("routes"),
      message: `The group would have ${count} rules on port ${port}, and the range that the ALB's owner offers there has room for ${capacityOf(owners)}.`,
      fix,
      recheck: true,
    };
    const partOf: CheckFailure["partOf"] = ({ ports, rules }) =>
      hasListener(ports, listener) ? String(ruleCount(rules)) : "";
    return [{ partOf, problem, advice, isWorseThan: (before) => count > countIn(before) }];
  });
