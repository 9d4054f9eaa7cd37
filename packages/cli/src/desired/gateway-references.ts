// Placeholders for what Gateways and routes name and the files lack: configurations, grants, namespaces and Services.
import * as model from "@albedo/model";
import { uniq, uniqBy } from "es-toolkit";
import type { Manifests } from "../input/manifests.ts";
import type { ObjectReason } from "./alb.ts";
import { labelsThatFit, UNKNOWN_PORT, type Assumed, withNodePorts } from "./assumptions.ts";

type Groups = readonly model.GatewayGroup[];
type Field = model.Diagnostic["field"];

interface Use {
  readonly by: model.GatewayClass | model.Gateway | model.GatewayRoute | model.Configuration;
  readonly member: string;
  readonly field: Field;
  readonly kind: model.Configuration["kind"];
  readonly namespace: string;
  readonly name: string;
}

const NAME_LABEL = "kubernetes.io/metadata.name";

/** An empty configuration for each one that is missing, with a warning. */
export function missingConfigurations(
  groups: Groups,
  written: readonly model.Configuration[],
): { configurations: model.Configuration[]; warnings: model.Diagnostic[] } {
  const byId = new Map(written.map((it) => [model.idOfGatewayObject(it), it]));
  const missing = groups
    .flatMap((group) => configurationsNamedBy(group, byId))
    .filter((use) => !byId.has(model.idOfGatewayObject(use)));
  return {
    configurations: uniqBy(missing, model.idOfGatewayObject).map(({ kind, namespace, name }) =>
      model.projectConfiguration(kind, { metadata: { namespace, name } }),
    ),
    warnings: uniqBy(missing, ({ by, field }) => model.idOfGatewayObject(by) + field.join()).map((use) => ({
      severity: "warning",
      code: "ParametersNotInFiles",
      ingress: use.member,
      object: model.describeObject(use.by),
      field: use.field,
      message: `${model.describeObject(use)} is not in the files.`,
      effect: "The ALB is shown as if that object were empty.",
      fix: "Add it to the files, or correct the name.",
    })),
  };
}

function configurationsNamedBy(
  { id, gateway, gatewayClass, routes }: model.GatewayGroup,
  written: ReadonlyMap<string, model.Configuration>,
): Use[] {
  const ofAlb = [
    { by: gatewayClass, field: ["spec", "parametersRef"], reference: gatewayClass?.parametersRef },
    {
      by: gateway,
      field: ["spec", "infrastructure", "parametersRef"],
      reference: { ...gateway.infrastructure?.parametersRef, namespace: gateway.namespace },
    },
  ].flatMap(({ by, field, reference: { kind, namespace, name } = {} }): Use[] =>
    by && kind === "LoadBalancerConfiguration" && namespace && name
      ? [{ by, member: id, field, kind, namespace, name }]
      : [],
  );
  const ofTargetGroups = ofAlb.flatMap((use): Use[] => {
    const by = written.get(model.idOfGatewayObject(use));
    const { name } =
      (by?.spec as { defaultTargetGroupConfiguration?: { name?: string } } | undefined)
        ?.defaultTargetGroupConfiguration ?? {};
    const field = ["spec", "defaultTargetGroupConfiguration"];
    return by && name ? [{ ...use, by, field, kind: "TargetGroupConfiguration", name }] : [];
  });
  const ofRules = routes.flatMap(({ route: by }) =>
    model
      .rulesOfRoute(by)
      .flatMap(({ filters }) => filters)
      .flatMap(({ configuration: name, field }): Use[] =>
        name === undefined
          ? []
          : [
              {
                by,
                member: model.idOfGatewayObject(by),
                field,
                kind: "ListenerRuleConfiguration",
                namespace: by.namespace,
                name,
              },
            ],
      ),
  );
  return [...ofAlb, ...ofTargetGroups, ...ofRules];
}

/** A grant is kept beside the object that it is for. So if the files lack that object, they prove nothing about the grant. */
export function missingGrants(
  groups: Groups,
  manifests: Manifests,
): { grants: model.ReferenceGrant[]; assumed: ObjectReason[] } {
  const references = groups.flatMap(({ gateway, sets, routes }) => [
    ...[gateway, ...sets.map(({ set }) => set)].flatMap((from) =>
      from.listeners
        .flatMap(({ tls }) => tls?.certificateRefs ?? [])
        .map(({ kind = "Secret", namespace = from.namespace, name }) => ({
          from,
          to: { kind, namespace, name },
        })),
    ),
    ...routes.flatMap(({ route: from }) =>
      model
        .rulesOfRoute(from)
        .flatMap(({ backends }) => backends)
        // The grant for a target group of AWS is in the Gateway's namespace.
        .filter(({ kind }) => kind === "Service" || !manifests.has(model.describeObject(gateway)))
        .map((to) => ({ from, to: to.kind === "Service" ? to : { ...to, namespace: gateway.namespace } })),
    ),
  ]);
  const written = manifests.of("ReferenceGrant");
  const lacking = references.filter(
    ({ from, to }) => !manifests.has(model.describeObject(to)) && !model.isGranted(written, from, to),
  );
  return {
    grants: lacking.map(({ from, to }) =>
      model.projectReferenceGrant({
        metadata: { namespace: to.namespace },
        spec: {
          from: [{ group: model.GATEWAY_API, kind: from.kind, namespace: from.namespace }],
          to: [{ kind: to.kind, name: to.name }],
        },
      }),
    ),
    assumed: lacking.map(({ from, to }) => ({
      object: model.describeObject(from),
      reason: `A ReferenceGrant is assumed to let it use ${model.describeObject(to)}, which is not in the files.`,
    })),
  };
}

/** A Namespace that is not in the files is assumed to have the labels that its objects' parents select. */
export function missingNamespaces(
  groups: Groups,
  manifests: Manifests,
): { namespaces: model.Namespace[]; assumed: ObjectReason[] } {
  const labels = new Map<string, Record<string, string>>();
  const fit = (
    name: string,
    { from, selector }: NonNullable<model.Gateway["allowedListeners"]> = {},
  ): void => {
    const { [NAME_LABEL]: _, ...needed } = from === "Selector" ? labelsThatFit(selector) : {};
    if (Object.keys(needed).length > 0 && !manifests.has(`Namespace ${name}`))
      labels.set(name, { ...needed, ...labels.get(name) });
  };
  for (const { gateway, sets, routes } of groups) {
    for (const { set } of sets) fit(set.namespace, gateway.allowedListeners);
    const parents = new Map(
      [gateway, ...sets.map(({ set }) => set)].map((it) => [model.idOfGatewayObject(it), it]),
    );
    for (const { route } of routes) {
      const named = route.parentRefs.flatMap((reference) =>
        (parents.get(model.parentIdOf(reference, route.namespace) ?? "")?.listeners ?? []).filter(
          ({ name, port }) => name === (reference.sectionName ?? name) && port === (reference.port ?? port),
        ),
      );
      for (const { allowedRoutes } of named) fit(route.namespace, allowedRoutes?.namespaces);
    }
  }
  return {
    namespaces: [...labels].map(([name, own]) => model.projectNamespace({ metadata: { name, labels: own } })),
    assumed: [...labels].map(([name, own]) => ({
      object: `Namespace ${name}`,
      reason: `It is not in the files. It is assumed to have the labels ${Object.entries(own)
        .map((it) => it.join("="))
        .join(", ")}.`,
    })),
  };
}

export function servicesForRoutes(
  groups: Groups,
  manifests: Manifests,
): Assumed<ReadonlyMap<string, model.Service>> {
  const services = new Map(manifests.of("Service").map((it) => [model.keyOf(it), withNodePorts(it)]));
  const backends = groups
    .flatMap(({ routes }) => routes.flatMap(({ route }) => model.rulesOfRoute(route)))
    .flatMap((rule) => rule.backends)
    .filter((it) => it.kind === "Service" && !services.has(model.keyOf(it)));
  const healthPorts = uniq(
    manifests.of("TargetGroupConfiguration").flatMap(({ spec }) => healthPortsIn(spec)),
  );
  for (const { namespace, name, port = 0 } of backends) {
    const key = model.keyOf({ namespace, name });
    const named = healthPorts.map((it) => ({
      name: it,
      port: 0,
      targetPort: UNKNOWN_PORT,
      nodePort: UNKNOWN_PORT,
    }));
    const service =
      services.get(key) ??
      model.projectService({ metadata: { namespace, name }, spec: { type: "NodePort", ports: named } });
    // A target group's id and name depend on these numbers, so each port needs its own.
    const added = model.portOf(service, port)
      ? []
      : [{ name: "", port, targetPort: port, nodePort: UNKNOWN_PORT + port }];
    services.set(key, { ...service, ports: [...service.ports, ...added] });
  }
  return { value: services, missing: new Set(backends.map(model.keyOf)) };
}

function healthPortsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, each]) =>
    key === "healthCheckPort" ? String(each) : healthPortsIn(each),
  );
}
