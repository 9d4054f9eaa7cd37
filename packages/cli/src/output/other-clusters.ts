// How plan, status and doctor say that Ingresses or Gateways are served by another cluster's ALBs.
import type { OtherCluster } from "@albedo/deployer";
import { compare, isGatewayStack } from "@albedo/model";
import { uniq } from "es-toolkit";
import { isIngress, labelOf } from "./names.ts";
import { abridged, bold, yellow, type Text } from "./text.ts";

export interface ServedElsewhere {
  readonly clusterName: string;
  readonly ingresses: readonly string[];
  /** Each such as `Gateway shop/main`. Absent if there is none. */
  readonly gateways?: readonly string[];
}

/** One entry for each cluster, from one for each group. */
export function byCluster(found: readonly OtherCluster[]): ServedElsewhere[] {
  return uniq(found.map((it) => it.clusterName))
    .toSorted(compare)
    .map((clusterName) => {
      const members = uniq(
        found.flatMap((it) => (it.clusterName === clusterName ? it.members : [])),
      ).toSorted(compare);
      const gateways = members.filter(isGatewayStack).map(labelOf);
      return { clusterName, ingresses: members.filter(isIngress), ...(gateways.length > 0 && { gateways }) };
    });
}

export function whoseAlbs({ clusterName, gateways }: ServedElsewhere, ownName: string): string {
  return `These ${gateways ? "objects" : "Ingresses"}' addresses belong to ALBs of cluster ${clusterName}, not ${ownName}`;
}

export function otherClusterLines(all: readonly ServedElsewhere[], ownName: string): Text[] {
  return all.map((it) => [
    bold(yellow("warning")),
    `: ${whoseAlbs(it, ownName)}: ${abridged([...it.ingresses, ...(it.gateways ?? [])])}. Check --cluster-name.`,
  ]);
}
