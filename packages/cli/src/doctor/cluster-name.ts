// Checks that the cluster name and VPC match those of the ALBs that serve the Ingresses and Gateways.
import { describeObject, keyOf } from "@albedo/model";
import { byCluster, whoseAlbs } from "../output/other-clusters.ts";
import { orOk, warnOf, type Check, type Finding } from "./check.ts";

const ALB_HOSTNAME = /\.elb\.amazonaws\.com(\.cn)?$/i;

export const clusterName: Check = async ({ flags, controller, plans }) => {
  const all = await plans();
  const name = flags["cluster-name"];
  const elsewhere = byCluster(all.flatMap(({ otherCluster }) => otherCluster ?? [])).map((it): Finding => ({
    level: "error",
    message: `${whoseAlbs(it, name)}.`,
    details: [...it.ingresses, ...(it.gateways ?? [])],
    fix: `Set --cluster-name=${it.clusterName}, or the chart's clusterName. If this is a new cluster that needs ALBs of its own, approve the holds that albedo plan shows.`,
  }));
  const known = new Set(all.flatMap(({ owned }) => owned.loadBalancers.map((it) => it.hostname)));
  const isUnknown = (hostname: string): boolean =>
    ALB_HOSTNAME.test(hostname) && !known.has(hostname.toLowerCase());
  const withoutAlb = all.filter(
    ({ otherCluster, owned }) => !otherCluster && owned.loadBalancers.length === 0,
  );
  const ingresses = withoutAlb
    .flatMap(({ group }) => group.members.map(({ ingress }) => ingress))
    .filter(({ published }) => published.some(({ hostname }) => isUnknown(hostname)));
  const gateways = withoutAlb
    .flatMap(({ gateway }) => gateway?.gateway ?? [])
    .filter(({ published }) => published.some(isUnknown));
  const unknown = warnOf(
    [...ingresses.map(keyOf), ...gateways.map(describeObject)],
    `These ${gateways.length > 0 ? "objects" : "Ingresses"} have an ALB's address, but cluster ${name} has no ALB for them in this VPC. Albedo would make new ones.`,
    "Check --aws-vpc-id, --aws-region and the credentials' account. If the ALBs were deleted, nothing is wrong.",
  );
  const published = controller?.flags["cluster-name"] ?? name;
  const mismatch: Finding = {
    level: "warning",
    message: `The controller runs with --cluster-name=${published}, not ${name}.`,
    fix: "Leave out --cluster-name to check the controller's own.",
  };
  return orOk(
    [...elsewhere, ...unknown, ...(published === name ? [] : [mismatch])],
    `No Ingress ${all.some(({ gateway }) => gateway) ? "or Gateway " : ""}has the address of an ALB that cluster ${name} does not own.`,
  );
};
