// The kinds of the Gateway API that Albedo does not serve. Each is read only for the objects that it names.
import * as model from "@albedo/model";
import * as z from "zod";
import type { Note, Position } from "../output/notes.ts";
import type { Path } from "./positions.ts";
import type { Mapping } from "./yaml.ts";

const NOT_HTTP = {
  reason: "An ALB carries only HTTP, HTTPS and gRPC.",
  fix: "Attach it to a Gateway of another controller, such as LBC's for Network Load Balancers.",
};

const KINDS: Readonly<Record<string, { readonly reason: string; readonly fix: string }>> = {
  TCPRoute: NOT_HTTP,
  UDPRoute: NOT_HTTP,
  TLSRoute: NOT_HTTP,
  BackendTLSPolicy: {
    reason: "An ALB does not check a backend's certificate.",
    fix: "Remove it. To encrypt requests to the backend, set protocol to HTTPS in a TargetGroupConfiguration.",
  },
  XListenerSet: {
    reason: "It is the experimental form of a ListenerSet.",
    fix: `Use apiVersion ${model.GATEWAY_API}/v1 and kind ListenerSet.`,
  },
};

const reference = z.object({
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string(),
});
const references = z.array(reference).catch([]);
const spec = z
  .object({
    parentRef: reference.optional().catch(undefined),
    parentRefs: references,
    targetRefs: references,
  })
  .catch({ parentRefs: [], targetRefs: [] });

export interface Unserved {
  /** Such as `TCPRoute shop/db`. */
  readonly id: string;
  readonly kind: string;
  readonly reason: string;
  readonly fix: string;
  /** Its parents or targets, each as an id like its own. */
  readonly names: readonly string[];
  readonly locate: (field: Path) => Position;
}

export function isUnservedKind(apiVersion: string, kind: string): boolean {
  return Object.hasOwn(KINDS, kind) && /^gateway\.networking\.(?:x-)?k8s\.io\//.test(apiVersion);
}

export function unservedObject(
  raw: Mapping,
  own: { readonly kind: string; readonly namespace: string; readonly name: string },
  locate: Unserved["locate"],
): Unserved {
  const { parentRef = [], parentRefs, targetRefs } = spec.parse(raw["spec"]);
  const names = [parentRef, parentRefs, targetRefs]
    .flat()
    .map(({ kind = "Gateway", namespace = own.namespace, name }) =>
      model.describeObject({ kind, namespace, name }),
    );
  return { id: model.describeObject(own), kind: own.kind, ...(KINDS[own.kind] ?? NOT_HTTP), names, locate };
}

/** Warns of each object that names one of these Gateways, or a ListenerSet or a Service of theirs. */
export function unservedWarnings(
  objects: readonly Unserved[],
  groups: readonly model.GatewayGroup[],
): Note[] {
  const served = new Set(
    groups.flatMap((group) => [
      ...[group.gateway, ...group.sets.map(({ set }) => set)].map(model.describeObject),
      ...model.servicesOfGateway(group).map((key) => `Service ${key}`),
    ]),
  );
  return objects.flatMap(({ id, kind, reason, fix, names, locate }): Note[] => {
    const named = names.find((it) => served.has(it));
    if (named === undefined) return [];
    const message = `Albedo does not serve the kind ${kind}, so this object has no effect on ${named}. ${reason}`;
    return [{ severity: "warning", code: "KindNotServed", object: id, ...locate(["kind"]), message, fix }];
  });
}
