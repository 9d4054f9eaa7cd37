// AWS gives a name to one load balancer only, so two groups cannot share a load-balancer-name.
import {
  annotationField,
  describeMember,
  isGatewayStack,
  keyOf,
  quote,
  type Diagnostic,
  type Group,
} from "@albedo/model";
import { hasMadeUpName, type Alb } from "./alb.ts";

const NAME = "load-balancer-name";

export function nameConflicts(albs: readonly Alb[], groups: readonly Group[]): Diagnostic[] {
  const members = new Map(groups.flatMap((group) => group.members.map((it) => [keyOf(it.ingress), it])));
  const ingressesByName = new Map<string, string[]>();
  for (const { spec, accepted } of albs.filter((it) => !it.spec.attachment && !hasMadeUpName(it))) {
    const { name, askedBy } = spec.loadBalancer;
    const ofName = ingressesByName.get(name) ?? [];
    ofName.push(askedBy.find((key) => accepted[key]?.settings.loadBalancerName) ?? askedBy[0] ?? "");
    ingressesByName.set(name, ofName);
  }
  return [...ingressesByName].flatMap(([name, keys]) =>
    keys.flatMap((ingress): Diagnostic[] => {
      const other = keys.find((key) => key !== ingress);
      if (other === undefined) return [];
      const parameters = members.get(ingress)?.parameters;
      const cause = isGatewayStack(ingress)
        ? {
            object: describeMember(ingress),
            field: ["spec", "infrastructure"],
            fix: "Give each a loadBalancerName of its own in a LoadBalancerConfiguration, or none.",
          }
        : parameters?.spec.loadBalancerName
          ? {
              object: `IngressClassParams ${parameters.name}`,
              field: ["spec", "loadBalancerName"],
              fix: "Remove loadBalancerName, or set group.name beside it so that the class has one ALB.",
            }
          : {
              object: `Ingress ${ingress}`,
              field: annotationField(NAME),
              fix: `Give each a ${NAME} of its own, or the same group.name to share one ALB.`,
            };
      const message = `${describeMember(ingress)} and ${describeMember(other)} ${[ingress, other].some(isGatewayStack) ? "cannot share an ALB" : "are in different groups"}, but each names its ALB ${quote(name)}.`;
      const effect = `Only the ${isGatewayStack(ingress) ? "one" : "group"} whose ALB is created first is served.`;
      return [{ severity: "error", code: "LoadBalancerNameConflict", ingress, ...cause, message, effect }];
    }),
  );
}
