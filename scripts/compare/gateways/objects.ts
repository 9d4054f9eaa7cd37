// What a controller writes on the Gateway API's objects and on the configurations.
import type { KubeObject, Sandbox } from "@albedo/sandbox";
import { pickBy } from "es-toolkit";
import { identities, normalised, objectEntry, ofObjects, type Snapshot } from "../snapshot.ts";
import { keyOf, type Gateway } from "../traffic.ts";

interface Conditioned {
  readonly conditions?: readonly {
    readonly type: string;
    readonly status: string;
    readonly reason: string;
    readonly message: string;
    readonly observedGeneration?: number;
  }[];
}

export interface Served extends KubeObject {
  readonly status?: Conditioned & Gateway["status"] & { readonly parents?: readonly Conditioned[] };
}

export const PROGRAMMABLE = ["Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"];
export const KINDS = [
  ...PROGRAMMABLE,
  "GatewayClass",
  "LoadBalancerConfiguration",
  "TargetGroupConfiguration",
  "ListenerRuleConfiguration",
];

export async function listAll({ cluster }: Sandbox, kinds: readonly string[]): Promise<Served[]> {
  return (await Promise.all(kinds.map((kind) => cluster.list<Served>(kind)))).flat();
}

/** The AWS resources and the bindings, and each object's finalizers, address and add-on annotations. */
export async function built(sandbox: Sandbox): Promise<Snapshot> {
  const marks = (await listAll(sandbox, KINDS)).map((it) => {
    const annotations = pickBy(it.metadata.annotations ?? {}, (_, key) =>
      key.startsWith("gateway.k8s.aws.addon."),
    );
    const programmed = it.status?.conditions?.find(({ type }) => type === "Programmed");
    const arn = it.status?.addresses?.length ? programmed?.message : undefined;
    return objectEntry(it, { annotations, addresses: it.status?.addresses, arn });
  });
  const bindings = (await sandbox.cluster.list("TargetGroupBinding")).map(
    (it) =>
      [
        `annotations of ${it.kind} ${keyOf(it)}`,
        pickBy(it.metadata.annotations ?? {}, (_, key) => !key.startsWith("elbv2.k8s.aws/")),
      ] as const,
  );
  return new Map([...(await normalised(sandbox)), ...ofObjects(sandbox, [...marks, ...bindings])]);
}

/** What a takeover must leave to the letter. */
export async function gatewayIdentities(sandbox: Sandbox): Promise<Snapshot> {
  const gateways = await listAll(sandbox, ["Gateway"]);
  const addresses = gateways.map((it) => objectEntry(it, { addresses: it.status?.addresses }));
  return new Map([...(await identities(sandbox)), ...ofObjects(sandbox, addresses)]);
}

/** One for each of a route's parents. An entry is undefined until the condition is about the object's generation. */
export function programmedOf({
  metadata,
  status,
}: Served): (NonNullable<Conditioned["conditions"]>[number] | undefined)[] {
  return (status?.parents?.length ? status.parents : [status]).map((it) =>
    it?.conditions?.find(
      ({ type, observedGeneration }) =>
        type === "Programmed" && observedGeneration === metadata["generation"],
    ),
  );
}

/** An object that is not meant to be served in full has a name that starts with "faulty". */
export function notProgrammed(objects: readonly Served[]): string[] {
  return objects
    .filter(({ metadata }) => !metadata.name.startsWith("faulty"))
    .flatMap((object) =>
      programmedOf(object).flatMap((it) =>
        it?.status === "True" ? [] : `${object.kind} ${keyOf(object)}: ${it?.message ?? "no condition"}`,
      ),
    );
}
