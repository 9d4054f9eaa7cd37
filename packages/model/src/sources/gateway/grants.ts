// Who may attach to a Gateway, and who may name an object in another namespace.

import type { Problem } from "../../spec/diagnostic.ts";
import { selects } from "../../spec/selector.ts";
import type { TextMap } from "../../spec/text.ts";
import { GATEWAY_API, type AllowedNamespaces, type ReferenceGrant } from "./objects.ts";

interface Referrer {
  readonly kind: string;
  readonly namespace: string;
}

/** An object of Kubernetes' core group. */
interface Target extends Referrer {
  readonly name: string;
}

export type LabelsOf = (namespace: string) => TextMap;

/** `home` is the namespace of the object that gives `allowed`. */
export function allowsNamespace(
  { from, selector }: AllowedNamespaces,
  home: string,
  namespace: string,
  labelsOf: LabelsOf,
): boolean {
  if (from === "Selector") return Boolean(selector && selects(selector, labelsOf(namespace)));
  return from === "All" || (from === "Same" && namespace === home);
}

export function isGranted(grants: readonly ReferenceGrant[], referrer: Referrer, target: Target): boolean {
  if (referrer.namespace === target.namespace) return true;
  return grants.some(
    ({ namespace, from, to }) =>
      namespace === target.namespace &&
      from.some(
        (it) => it.group === GATEWAY_API && it.kind === referrer.kind && it.namespace === referrer.namespace,
      ) &&
      to.some((it) => !it.group && it.kind === target.kind && (it.name || target.name) === target.name),
  );
}

export function notGranted(referrer: Referrer, target: Target, field: Problem["field"]): Problem {
  return {
    code: "RefNotPermitted",
    field,
    message: `No ReferenceGrant in namespace ${target.namespace} lets this ${referrer.kind} use ${target.kind} ${target.name}.`,
    fix:
      `Create one there, from {group: ${GATEWAY_API}, kind: ${referrer.kind}, namespace: ${referrer.namespace}} ` +
      `to {group: "", kind: ${target.kind}}.`,
  };
}
