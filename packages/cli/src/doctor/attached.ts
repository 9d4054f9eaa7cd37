// Whether each class that attaches a group to another tool's ALB can be used, before any Ingress tries.
import { planFor } from "@albedo/controller";
import {
  attachingClasses,
  capacityOf,
  emptyGroup,
  offerTagOf,
  sourceProblem,
  withMergedRules,
  type Attached,
} from "@albedo/model";
import type { CheckContext, Finding } from "./check.ts";

export async function attached(context: CheckContext): Promise<Finding[]> {
  const cluster = await context.cluster();
  const findings: Finding[] = [];
  for (const { group: id = "", attachment, problem } of attachingClasses(cluster.ingresses.classSources())) {
    const say = (level: "error" | "warning", { message, fix }: { message: string; fix: string }): void => {
      findings.push({ level, message: `${attachment.object}: ${message}`, fix });
    };
    if (problem) {
      say("error", problem);
      continue;
    }
    const group = { ...(cluster.ingresses.groups().get(id) ?? emptyGroup(id)), attachment };
    const { attached: found, build } = await planFor(
      { ...cluster, deployer: await context.aws() },
      cluster.stacks.ofGroup(group),
    );
    const error = errorIn(found, id, context.settings.clusterName);
    if (error) say("error", error);
    if (error || !found?.alb) continue;

    const offered = found.alb.listeners.filter(({ range }) => "value" in range);
    for (const listener of offered) {
      const used =
        (build.spec && withMergedRules(build.spec))?.listeners.find(({ port }) => port === listener.port)
          ?.rules.length ?? 0;
      if (2 * used <= capacityOf(listener)) continue;
      say("warning", {
        message: `Port ${listener.port} has ${used} rules in a range with room for ${capacityOf(listener)}, so a large edit may drop requests.`,
        fix: "Have the ALB's owner widen the range to twice the number of rules.",
      });
    }
    const ports = offered.map(({ protocol, port }) => `${protocol}:${port}`).join(", ");
    const admits = attachment.sourceSecurityGroup
      ? []
      : ["It names no source security group, so the targets' security groups must admit the ALB already."];
    findings.push({
      level: "ok",
      message: `${attachment.object} may use ${ports} of the ALB ${found.alb.name}.`,
      details: admits,
    });
  }
  return findings;
}

function errorIn(
  found: Attached | undefined,
  group: string,
  clusterName: string,
): { message: string; fix: string } | undefined {
  if (!found)
    return {
      message: `Group ${group} already has an ALB that Albedo manages.`,
      fix: "Name a new group in the class's parameters.",
    };
  const { attachment, alb, absence } = found;
  if (!alb) return absence;
  const broken = alb.listeners.flatMap(({ port, range, isInUse, isTagged }) =>
    "error" in range ? [{ port, ...range, isMeant: isInUse || isTagged }] : [],
  );
  const worst =
    broken.find(({ isMeant }) => isMeant) ?? (broken.length === alb.listeners.length ? broken[0] : undefined);
  if (worst)
    return {
      message: `The listener on port ${worst.port} of the ALB ${alb.name} ${worst.error}.`,
      fix: worst.fix ?? "",
    };
  if (alb.listeners.length === 0)
    return {
      message: `The ALB ${alb.name} has no listener.`,
      fix: `Have its owner add one with the tag ${offerTagOf(clusterName)}.`,
    };
  return sourceProblem(attachment, alb);
}
