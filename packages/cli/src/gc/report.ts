import { bold, counted, dim, indented, red, yellow, type Text } from "../output/text.ts";
import type { Orphan } from "./orphans.ts";

export function orphanLines(orphan: Orphan): Text[] {
  const { name, loadBalancers, attached, targetGroups, securityGroups, healthyTargets, kept } = orphan;
  return [
    bold(name),
    ...indented([
      ...loadBalancers.map((it) => [`ALB ${it.name}  `, dim(it.hostname)]),
      attached &&
        `${counted(attached.rules.length, "rule")} and ${counted(attached.certificates.length, "certificate")} on the ALB ${attached.name}, which stays`,
      ...targetGroups.map((arn) => `target group ${arn.split("/")[1]}`),
      ...securityGroups.map((id) => `security group ${id}`),
      ...(orphan.certificates ?? []).map((arn) => `imported certificate ${arn}`),
      healthyTargets > 0 &&
        yellow(`It has ${counted(healthyTargets, "healthy target")}, so it may still be serving clients.`),
      kept !== undefined && red(`Kept: ${kept}`),
    ]),
  ];
}

export function hintFor(orphans: readonly Orphan[]): Text {
  if (orphans.length === 0) return "No orphans.";
  return [`${counted(orphans.length, "orphan")}. `, dim("To delete some, run this again with their names.")];
}
