// A team's files often hold only routes, because the Gateway is the operator's. Such a Gateway is made up from its routes.
import * as model from "@albedo/model";
import { groupBy, uniq } from "es-toolkit";
import type { ObjectReason } from "./alb.ts";

type Reference = model.GatewayRoute["parentRefs"][number];

/** No real object can have these names. */
export const ASSUMED_CLASS = "(assumed)";
const ASSUMED_CONFIGURATION = "(assumed)";

const [HTTP, HTTPS] = [80, 443];
const FROM_ALL = { namespaces: { from: "All" } };

interface Written {
  readonly gateways: readonly model.Gateway[];
  readonly listenerSets: readonly model.ListenerSet[];
  readonly routes: readonly model.GatewayRoute[];
}

interface WithParents extends Written {
  readonly configurations: readonly model.Configuration[];
  readonly assumed: readonly ObjectReason[];
  readonly warnings: readonly model.Diagnostic[];
}

/** Adds each parent that the files lack, and points the references to that parent at its ports. */
export function withAssumedParents({ gateways, listenerSets, routes }: Written): WithParents {
  const present = new Set([...gateways, ...listenerSets].map(model.idOfGatewayObject));
  const needs: { namespace: string; name: string; object: string; ports: readonly number[] }[] = [];
  const warnings: model.Diagnostic[] = [];

  const pointed = (
    reference: Reference,
    child: model.GatewayRoute | model.ListenerSet,
    field: model.Diagnostic["field"],
  ): Reference => {
    if (!isMissingParent(reference, child.namespace, present)) return reference;
    const { kind = "Gateway", namespace = child.namespace, name } = reference;
    const object = model.describeObject({ kind, namespace, name });
    const ports = "rules" in child ? portsFor(reference, child) : [];
    needs.push({ namespace, name, object, ports });
    const alike = [...gateways, ...listenerSets].find(
      (it) => it.name === name || (it.namespace === namespace && model.nearest(name, [it.name])),
    );
    if (alike) {
      warnings.push({
        severity: "warning",
        code: "ParentNotInFiles",
        ingress: model.idOfGatewayObject(child),
        object: model.describeObject(child),
        field,
        message: `${object} is not in the files, but ${model.describeObject(alike)} is.`,
        fix: "Correct the reference's name, namespace or kind, or add that parent to the files.",
      });
    }
    return { namespace, name, ...(ports.length === 1 && { port: ports[0] }) };
  };
  const attached = {
    listenerSets: listenerSets.map((set) => ({
      ...set,
      parentRef: pointed(set.parentRef, set, ["spec", "parentRef"]),
    })),
    routes: routes.map((route) => ({
      ...route,
      parentRefs: route.parentRefs.map((it, at) => pointed(it, route, ["spec", "parentRefs", at])),
    })),
  };

  const parents = Object.values(groupBy(needs, model.keyOf)).flatMap((all) =>
    all
      .slice(0, 1)
      .map((first) => ({ ...first, ports: uniq(all.flatMap((it) => it.ports)).sort((a, b) => a - b) })),
  );
  return {
    ...attached,
    gateways: [...gateways, ...parents.map(gatewayFor)],
    configurations: parents.map(configurationFor),
    assumed: parents.map(({ object, ports }) => ({
      object,
      reason: `It is not in the files. It is shown as a Gateway of Albedo's that admits everything${ports.length > 0 ? ` on ${ports.map(protocolPort).join(" and ")}` : ""}.`,
    })),
    warnings,
  };
}

function isMissingParent(reference: Reference, namespace: string, present: ReadonlySet<string>): boolean {
  const id = model.parentIdOf(reference, namespace);
  return id !== undefined && ["Gateway", "ListenerSet"].includes(model.kindOfMember(id)) && !present.has(id);
}

/** The ports on which the route would work, so that a guess does not cause an error. */
function portsFor({ port, sectionName }: Reference, route: model.GatewayRoute): number[] {
  if (port !== undefined) return [port];
  const rules = model.rulesOfRoute(route);
  const filters = rules.flatMap((rule) => rule.filters);
  // A ListenerRuleConfiguration may add a login, which needs HTTPS.
  if (route.kind === "GRPCRoute" || filters.some((it) => it.configuration)) return [HTTPS];
  if (filters.some(({ redirect }) => redirect?.protocol === "HTTP" || (redirect?.protocol && !redirect.host)))
    return [HTTP];
  if (sectionName === undefined) return [HTTP, HTTPS];
  return [/^(?:http|web)(?:-|$)/.test(sectionName) ? HTTP : HTTPS];
}

function protocolOf(port: number): string {
  return port % 1000 === HTTPS ? "HTTPS" : "HTTP";
}

function protocolPort(port: number): string {
  return `${protocolOf(port)}:${port}`;
}

interface Parent {
  readonly namespace: string;
  readonly name: string;
  readonly ports: readonly number[];
}

function gatewayFor({ namespace, name, ports }: Parent): model.Gateway {
  const listeners = ports.map((port) => ({
    name: `assumed-${port}`,
    port,
    protocol: protocolOf(port),
    allowedRoutes: FROM_ALL,
  }));
  const parametersRef = {
    group: model.CONFIGURATION_API,
    kind: "LoadBalancerConfiguration",
    name: ASSUMED_CONFIGURATION + name,
  };
  return model.projectGateway({
    metadata: { namespace, name },
    spec: {
      gatewayClassName: ASSUMED_CLASS,
      listeners,
      allowedListeners: FROM_ALL,
      infrastructure: { parametersRef },
    },
  });
}

/** Gives each HTTPS listener a certificate. */
function configurationFor({ namespace, name, ports }: Parent): model.Configuration {
  const listenerConfigurations = ports
    .filter((port) => protocolOf(port) === "HTTPS")
    .map((port) => ({
      protocolPort: protocolPort(port),
      defaultCertificate: model.UNDISCOVERED_CERTIFICATE,
    }));
  return model.projectConfiguration("LoadBalancerConfiguration", {
    metadata: { namespace, name: ASSUMED_CONFIGURATION + name },
    spec: { listenerConfigurations },
  });
}
