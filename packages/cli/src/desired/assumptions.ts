// Placeholders for the objects that Ingresses need and the files lack. Each is assumed to exist and to be valid.
import * as model from "@albedo/model";
import type { Manifests } from "../input/manifests.ts";
import { placeholderClasses } from "./classes.ts";

/** A placeholder for a port that only the cluster knows. No real port has this number or a higher one. */
export const UNKNOWN_PORT = 65_536;

export interface Assumed<Value> {
  readonly value: Value;
  /** The keys of the objects that are not in the files. */
  readonly missing: ReadonlySet<string>;
}

export function servicesFor(
  ingresses: readonly model.Ingress[],
  manifests: Manifests,
): Assumed<ReadonlyMap<string, model.Service>> {
  const services = new Map(manifests.of("Service").map((each) => [model.keyOf(each), withNodePorts(each)]));
  const missing = new Set<string>();
  for (const ingress of ingresses) {
    const { namespace, annotations } = ingress;
    const healthPort = annotations[`${model.LBC_PREFIX}healthcheck-port`]?.trim();
    for (const { name, port } of model.servicePortsOf(ingress)) {
      const key = model.keyOf({ namespace, name });
      if (!services.has(key)) missing.add(key);
      if (!missing.has(key)) continue;
      const service =
        services.get(key) ??
        model.projectService({ metadata: { namespace, name }, spec: { type: "NodePort" } });
      const added = [port, ...(healthPort ? [healthPort] : [])].filter(
        (each) => !model.portOf(service, each),
      );
      services.set(key, { ...service, ports: [...service.ports, ...added.map(unknownPort)] });
    }
  }
  return { value: services, missing };
}

function unknownPort(reference: number | string): model.Service["ports"][number] {
  const identity =
    typeof reference === "number" ? { name: "", port: reference } : { name: reference, port: 0 };
  return { ...identity, targetPort: UNKNOWN_PORT, nodePort: UNKNOWN_PORT };
}

/** The API server chooses the node ports that a file leaves open. Each needs its own, as a target group's name depends on it. */
export function withNodePorts(service: model.Service): model.Service {
  if (service.type !== "NodePort" && service.type !== "LoadBalancer") return service;
  return {
    ...service,
    ports: service.ports.map((port) => ({ ...port, nodePort: port.nodePort ?? UNKNOWN_PORT + port.port })),
  };
}

/** `missing` has the IngressClassParams that a class names and the files lack. */
export function classesFor(
  ingresses: readonly model.Ingress[],
  manifests: Manifests,
  settings: model.Settings,
): Assumed<model.ClassSources> {
  // Of two objects with one name, the model takes the later.
  const ingressClasses = [...placeholderClasses(settings), ...manifests.of("IngressClass")];
  const written = manifests.of("IngressClassParams");
  const missing = new Set(ingressClasses.flatMap(({ parameters }) => parameters?.name ?? []));
  for (const each of written) missing.delete(each.name);
  const empty = [...missing].map((name) => {
    // A class that attaches to an ALB is invalid unless its parameters name a group.
    const needsGroup = ingressClasses.some(
      ({ annotations, parameters }) => model.ATTACH.loadBalancer in annotations && parameters?.name === name,
    );
    return model.projectIngressClassParams({
      metadata: { name },
      spec: needsGroup ? { group: { name } } : {},
    });
  });

  const labels = new Map<string, Record<string, string>>();
  for (const { namespace, className } of ingresses) {
    const own = ingressClasses.findLast((each) => (className ? each.name === className : each.isDefault));
    const selector = written.find((each) => each.name === own?.parameters?.name)?.spec.namespaceSelector;
    labels.set(namespace, { ...labels.get(namespace), ...labelsThatFit(selector) });
  }
  const assumed = [...labels].map(([name, own]) =>
    model.projectNamespace({ metadata: { name, labels: own } }),
  );
  const namespaces = [...assumed, ...manifests.of("Namespace")];
  const gatewayClasses = manifests.of("GatewayClass").filter(model.isOwnClass);
  return {
    value: { ingressClasses, ingressClassParams: [...written, ...empty], namespaces, gatewayClasses },
    missing,
  };
}

export function labelsThatFit(
  selector: model.IngressClassParams["spec"]["namespaceSelector"],
): Record<string, string> {
  const needed = (selector?.matchExpressions ?? []).filter(({ operator }) =>
    ["In", "Exists"].includes(operator),
  );
  return {
    ...Object.fromEntries(needed.map(({ key, values }) => [key, values?.[0] ?? ""])),
    ...selector?.matchLabels,
  };
}
