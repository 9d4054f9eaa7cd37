// Warns of the Gateway API objects in the files that a plan leaves out. Without this, it would show no change and look fine.
import * as model from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { uniq } from "es-toolkit";
import { SWITCH_ON, whyNotServed } from "../connect/gateways.ts";
import { isGatewayKind } from "../input/gateway-kinds.ts";
import type { Manifests } from "../input/manifests.ts";
import { unservedWarnings } from "../input/unserved-kinds.ts";
import type { Note } from "../output/notes.ts";
import { abridged } from "../output/text.ts";

/** Call before the plan runs, because that changes the snapshot. */
export function unplannedObjects(
  snapshot: Snapshot,
  applied: Manifests | undefined,
  deleted: Manifests | undefined,
): Note[] {
  const { gateways, settings } = snapshot;
  const idsIn = (files: Manifests | undefined): string[] =>
    (files?.raw ?? [])
      .filter(({ kind }) => isGatewayKind(kind))
      .map(({ kind, metadata: { namespace, name = "" } = {} }) =>
        model.describeObject({ kind, namespace, name }),
      );
  const problems = [applied, deleted].flatMap((files) => files?.gatewayProblems ?? []);
  const reason = whyNotServed(snapshot);
  if (reason !== undefined) {
    const ids = uniq([
      ...[applied, deleted].flatMap(idsIn),
      ...problems.flatMap(({ object }) => object ?? []),
    ]);
    const message = `The plan leaves out ${abridged(ids)}, because ${reason}.`;
    const fix = settings.besideLbc
      ? "To check those objects, use albedo render."
      : model.servesGateways(settings)
        ? "Install the Gateway API's CRDs."
        : `${SWITCH_ON}. To see what that would do, give this command the same flag.`;
    return ids.length > 0 ? [{ severity: "warning", code: "GatewaysOff", message, fix }] : [];
  }
  if (!applied) return problems;

  const warning = (
    object: Parameters<typeof model.describeObject>[0],
    field: model.Diagnostic["field"],
    message: string,
    fix: string,
  ): Note => {
    const id = model.describeObject(object);
    return {
      severity: "warning",
      code: "NotPlanned",
      object: id,
      field,
      ...applied.positionOf(id, field),
      message,
      fix,
    };
  };
  const withoutCrd = applied.raw
    .filter(({ kind }) => isGatewayKind(kind) && !gateways.hasCrd(kind))
    .map(({ kind, metadata: { namespace, name = "" } = {} }) =>
      warning(
        { kind, namespace, name },
        ["kind"],
        `The cluster has no CRD for the kind ${kind}.`,
        "Install it. albedo doctor says how.",
      ),
    );
  const withoutClass = applied
    .of("Gateway")
    .filter(
      (it) =>
        !gateways.groups().has(model.gatewayStackId(it)) && !gateways.get(`/GatewayClass/${it.className}`),
    )
    .map((it) =>
      warning(
        it,
        ["spec", "gatewayClassName"],
        `GatewayClass ${it.className} does not exist, so no controller serves this Gateway.`,
        "Create it, or correct the name.",
      ),
    );
  const withoutParent = applied.of("HTTPRoute", "GRPCRoute", "ListenerSet").flatMap((child) =>
    ("rules" in child ? child.parentRefs : [child.parentRef]).flatMap((reference, at) => {
      const id = model.parentIdOf(reference, child.namespace);
      const field = "rules" in child ? ["spec", "parentRefs", at] : ["spec", "parentRef"];
      return id === undefined || gateways.get(id)
        ? []
        : warning(
            child,
            field,
            `Albedo sees no ${model.describeMember(id)}, in the cluster or in the files.`,
            "Correct the reference's name and namespace.",
          );
    }),
  );
  return [
    ...problems,
    ...withoutCrd,
    ...withoutClass,
    ...withoutParent,
    ...unservedWarnings(applied.unserved, [...gateways.groups().values()]),
  ];
}
