// Who may attach to a Gateway, and who may name an object in another namespace.

import { memoize } from "es-toolkit";
import { append, rememberWeakly } from "../../spec/collections.ts";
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

/** Gives, for a namespace and a referrer, each target that is granted there: its kind, and its name or none. */
const targetsIn = rememberWeakly((grants: readonly ReferenceGrant[]) => {
  const byReferrer = new Map<string, string[][]>();
  for (const { namespace, from, to } of grants) {
    const targets = to.filter(({ group }) => !group).map(({ kind, name }) => JSON.stringify([kind, name]));
    for (const referrer of from.filter(({ group }) => group === GATEWAY_API))
      append(byReferrer, keyOfPair(namespace, referrer), targets);
  }
  return memoize((pair: string) => {
    const granted = new Set<string>();
    for (const targets of byReferrer.get(pair) ?? []) for (const target of targets) granted.add(target);
    return granted;
  });
});

function keyOfPair(namespace: string, referrer: Referrer): string {
  return JSON.stringify([namespace, referrer.kind, referrer.namespace]);
}

export function isGranted(grants: readonly ReferenceGrant[], referrer: Referrer, target: Target): boolean {
  if (referrer.namespace === target.namespace) return true;
  const granted = targetsIn(grants)(keyOfPair(target.namespace, referrer));
  return [target.name, undefined].some((name) => granted.has(JSON.stringify([target.kind, name])));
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
