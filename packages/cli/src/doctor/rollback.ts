// What would make it unsafe to hand the ALBs back to the AWS Load Balancer Controller.
import { COMPACT, hostsLostUnderLbc, keyOf, limitsOnGroup } from "@albedo/model";
import { uniq } from "es-toolkit";
import { isUnresolved } from "../desired/words.ts";
import { isRoute, labelOf } from "../output/names.ts";
import { ok, orOk, unchecked, warnOf, type Check, type Finding, type GroupPlan } from "./check.ts";

const MOVE_BACK = "albedo move --all --to lbc";

export const rollback: Check = async ({ plans, involvesLbc, plansRollback, settings: { besideLbc } }) => {
  const all = await plans();
  if (besideLbc && !plansRollback)
    return [ok("albedo move GROUP --to lbc makes these checks itself. To make them now, pass --rollback.")];
  if (!(await involvesLbc()))
    return [ok("There is no sign of LBC to roll back to. To check anyway, pass --rollback.")];
  const findings = all.flatMap((it) => risksOf(it, besideLbc));
  const ofGateways = all.some(({ gateway }) => gateway)
    ? " For Gateways, LBC's feature gate ALBGatewayAPI must be on."
    : "";
  return orOk(
    findings,
    `Nothing is held or retiring.${ofGateways} To hand the ALBs back, start with: ${MOVE_BACK}`,
  );
};

function risksOf(
  { group, gateway, build, plan, members, reads, liveRules }: GroupPlan,
  besideLbc: boolean,
): Finding[] {
  const subject = gateway ? labelOf(group.id) : `Group ${group.id}`;
  const [member, whole] = gateway ? ["object", "Gateway"] : ["Ingress", "group"];
  const unsafe = (risk: string, fix: string, details: readonly string[]): Finding[] =>
    warnOf(details, `${subject} ${risk}.`, fix);
  const retiring = [
    ...plan.steps.flatMap(({ action, kind, handle, held }) =>
      action === "delete" && held !== undefined ? [`${kind} ${handle}: ${held}`] : [],
    ),
    ...group.members.flatMap((it) =>
      it.state === "moving" && !it.hold ? [`Ingress ${keyOf(it.ingress)} is moving out.`] : [],
    ),
  ];
  const invalid = build.diagnostics.filter(
    ({ severity, ingress }) => severity === "error" && build.results.get(ingress) === "retained",
  );
  const toRenumber = liveRules.flatMap(({ port, loadBalancer, rules }) => {
    const hasOidc = rules.some(({ actions }) => actions.some(({ Type }) => Type === "authenticate-oidc"));
    // Priorities are unique, so there is a gap exactly when one exceeds the number of rules.
    const hasGaps = rules.some(({ priority }) => priority > rules.length);
    return hasOidc && hasGaps ? [`Port ${port} of ${loadBalancer}`] : [];
  });
  return [
    ...unsafe(
      "is compacted. LBC would replace its rules and target groups at once, and may run out of quota",
      `Remove ${COMPACT} from its Ingresses and its class, and wait until every Ingress is Ready with no warning.`,
      build.compaction && build.spec ? [`ALB ${build.spec.loadBalancer.name}`] : [],
    ),
    ...unsafe(
      "has a hold. LBC has no holds, and would make the change at once",
      "Approve the change or undo it, and end any pause.",
      uniq(build.holds.map(({ message }) => message)),
    ),
    ...unsafe(
      "is retiring something that may still get requests. LBC would delete it at once",
      "Wait until it has gone.",
      retiring,
    ),
    ...unsafe(
      "has a change that waits for healthy targets. LBC would switch to them at once",
      `Wait until the ${member} is Ready.`,
      members.staged.map(labelOf),
    ),
    ...unsafe(
      `serves an earlier version of an invalid ${member}. LBC may stop updating the whole ${whole}`,
      `Fix the ${member}.`,
      uniq(invalid.map(({ ingress }) => labelOf(ingress))),
    ),
    ...unsafe(
      "has limits on its namespaces. LBC would not enforce them",
      "Enforce them with an admission policy, or accept that.",
      limitsOnGroup(group),
    ),
    ...unsafe(
      "has an OIDC rule among priorities that are not 1, 2, 3. LBC would recreate the rule, and could serve its path with no login meanwhile",
      gateway
        ? `Before a rollback, renumber the rules with: ${MOVE_BACK}`
        : `Before a rollback, renumber the rules with: ${MOVE_BACK}. To keep both controllers, set besideLbc, as docs/migration.md shows.`,
      // Beside LBC, a group can go back only by a move, which renumbers its rules.
      besideLbc ? [] : toRenumber,
    ),
    ...unsafe(
      "serves imported TLS Secrets. LBC imports none, so it would drop HTTPS or stop renewing them",
      gateway
        ? "In a LoadBalancerConfiguration, give each HTTPS port a certificate that ACM or another tool renews."
        : "Give each Ingress listen-ports, and a certificate-arn that ACM or another tool renews.",
      Object.values(build.accepted).flatMap((it) => (it.tls ? [labelOf(it.member)] : [])),
    ),
    ...unsafe(
      "has hosts that LBC would route differently",
      "Make these changes first.",
      hostsLostUnderLbc(build),
    ),
    ...unsafe(
      "has listeners or rules that LBC would build differently",
      "Change these first, or accept the difference. docs/gateway-migration.md lists every difference.",
      gateway ? differencesUnderLbc(build) : [],
    ),
    ...reads.errors.map(({ message }) => unchecked(`${subject}: ${message}`)),
  ];
}

function differencesUnderLbc({ spec, diagnostics, results }: GroupPlan["build"]): string[] {
  const dropped = diagnostics.filter(
    ({ severity, ingress }) =>
      severity === "error" && isRoute(ingress) && results.get(ingress) !== "retained",
  );
  return uniq([
    ...(spec?.listeners ?? []).flatMap(({ port, rules }) => {
      const askers = rules.flatMap(({ askedBy }) => askedBy);
      if (!askers.some(isRoute)) return `Port ${port} has no route, so LBC would delete its listener.`;
      return askers
        .filter((it) => !isRoute(it))
        .map(
          (it) =>
            `${labelOf(it)}: LBC would send the requests that match none of its routes to another listener's.`,
        );
    }),
    ...(spec?.targetGroups ?? [])
      .filter(isUnresolved)
      .flatMap(({ askedBy }) => askedBy)
      .map((it) => `${labelOf(it)}: LBC would send the share of a missing backend to the other backends.`),
    ...dropped.map(
      ({ ingress }) =>
        `${labelOf(ingress)} has an error. LBC would ignore the field, or stop updating the whole Gateway.`,
    ),
  ]);
}
