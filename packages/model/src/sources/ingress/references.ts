// The other objects that an Ingress depends on.

import { uniq } from "es-toolkit";
import type { Backend } from "../../spec/alb.ts";
import { rememberWeakly, uniqueBy } from "../../spec/collections.ts";
import { sharedServiceOf } from "../../spec/compaction.ts";
import { keyOf, type Service } from "../../spec/objects.ts";
import { declared, textsOf } from "./annotations/read.ts";
import { distinctTargetGroupId, targetGroupId } from "./identity.ts";
import type { Ingress, IngressBackend } from "./objects.ts";

/** The port name that makes a backend stand for the annotation `actions.<name>`. */
export const USE_ANNOTATION = "use-annotation";

export type ServiceReference = NonNullable<IngressBackend["service"]>;
export type ServiceNamed = (namespace: string, name: string) => Service | undefined;

/** The Ingress's distinct backends, as written. */
export function backendsOf(ingress: Pick<Ingress, "defaultBackend" | "rules">): ServiceReference[] {
  const { defaultBackend, rules } = ingress;
  const written = [defaultBackend, ...rules.flatMap(({ paths }) => paths.map(({ backend }) => backend))];
  const references = written.flatMap((backend) => backend?.service ?? []);
  return uniqueBy(references, ({ name, port }) => `${name}:${port}`);
}

/** The Service ports of the Ingress's backends, and those that its actions forward to. */
export const servicePortsOf = rememberWeakly((ingress: Ingress): readonly ServiceReference[] => {
  const texts = textsOf(ingress);
  return backendsOf(ingress).flatMap((backend) => {
    if (backend.port !== USE_ANNOTATION) return [backend];
    const action = declared("actions.*", [texts], backend.name);
    if (action?.type !== "forward") return [];
    return action.targets.flatMap((each) =>
      "service" in each ? [{ name: each.service, port: each.port }] : [],
    );
  });
});

/** The key of every Service that the Ingress refers to. */
export function servicesOf(ingress: Ingress): string[] {
  return uniq(servicePortsOf(ingress).map(({ name }) => keyOf({ namespace: ingress.namespace, name })));
}

/** The key of every Secret that the Ingress, or a Service of it, names for authentication. */
export function secretsOf(ingress: Ingress, service: ServiceNamed): string[] {
  const { namespace } = ingress;
  const services = servicePortsOf(ingress).flatMap(({ name }) => service(namespace, name) ?? []);
  const providers = uniq([ingress, ...services]).flatMap(
    (each) => declared("auth-idp-oidc", [textsOf(each)]) ?? [],
  );
  return uniq(providers.map(({ secretName: name }) => keyOf({ namespace, name })));
}

/**
 * The backend that a target group with this id stands for, for an Ingress that cannot be resolved.
 * Undefined if the targets depend on annotations, which may be the invalid ones.
 */
export function recognisedBackend(
  ingress: Ingress,
  id: string,
  serviceNamed: ServiceNamed,
): Pick<Backend, "namespace" | "service" | "port" | "nodeLabels"> | undefined {
  const { namespace } = ingress;
  const port = id.slice(id.lastIndexOf(":") + 1);
  const service = serviceBehind(ingress, id) ?? sharedServiceBehind(ingress, id);
  if (service === undefined) return undefined;
  const keys = Object.keys({ ...ingress.annotations, ...serviceNamed(namespace, service)?.annotations });
  if (keys.some((key) => /\/(multi-cluster-target-group|target-node-labels)$/.test(key))) return undefined;
  return { namespace, service, port: /^\d+$/.test(port) ? Number(port) : port, nodeLabels: {} };
}

/** The Service of this Ingress that a shared target group with this id may stand for. */
export function sharedServiceBehind(ingress: Ingress, id: string): string | undefined {
  const shared = sharedServiceOf(id);
  if (shared?.namespace !== ingress.namespace) return undefined;
  return servicePortsOf(ingress).find(({ name }) => name === shared.service)?.name;
}

/** The Service of this Ingress whose target group would have this id, if it has one. */
export function serviceBehind(ingress: Ingress, id: string): string | undefined {
  if (!id.startsWith(`${keyOf(ingress)}-`)) return undefined;
  const port = id.slice(id.lastIndexOf(":") + 1);
  return servicePortsOf(ingress).find(
    ({ name }) =>
      id.startsWith(`${keyOf(ingress)}-${name}`) &&
      [targetGroupId, distinctTargetGroupId].some((idOf) => idOf(ingress, name, port) === id),
  )?.name;
}
