// Which groups, Ingresses, Gateways, routes and bindings albedo status shows.
import { describeMember, nearest, quote } from "@albedo/model";
import { argumentOf } from "../output/names.ts";

/** What the arguments and -n ask for. With neither, everything. */
export interface Selection {
  /** Each is NAMESPACE/NAME, KIND:NAMESPACE/NAME, a group's name, or the name of an object in `namespace`. */
  readonly names: readonly string[];
  readonly namespace?: string;
}

export interface Selectable {
  /** NAMESPACE/NAME, or the name of a group that has no Ingress. */
  readonly key: string;
  /** The other names that select it, such as its group's. */
  readonly aliases?: readonly string[];
}

/** `member` is the id of a Gateway or of one of its members. */
export function ofGateway(member: string, stackId: string): Selectable {
  const keyIn = (id: string): string => describeMember(id).replace(/^\w+ /, "");
  return { key: keyIn(member), aliases: [keyIn(stackId), argumentOf(stackId), argumentOf(member)] };
}

export function isSelected({ names, namespace }: Selection, { key, aliases = [] }: Selectable): boolean {
  const isInNamespace = namespace === undefined || key.startsWith(`${namespace}/`);
  if (names.length === 0) return isInNamespace;
  const inFull = names.flatMap((name) =>
    namespace === undefined ? name : [name, name.replace(/^(\w+:)?/, `$1${namespace}/`)],
  );
  return inFull.some((name) => name === key || (aliases.includes(name) && isInNamespace));
}

/** A mistyped name must not look like an object with no problems. */
export function assertFound({ names, namespace }: Selection, known: readonly Selectable[]): void {
  const missing = names.find((name) => !known.some((it) => isSelected({ names: [name], namespace }, it)));
  if (missing === undefined) return;
  const name = namespace && !missing.includes("/") ? `${namespace}/${missing}` : missing;
  const candidates = known.flatMap(({ key, aliases = [] }) => [key, ...aliases]);
  const meant = candidates.find((it) => it.endsWith(`/${missing}`)) ?? nearest(name, candidates);
  throw new Error(
    `Albedo serves no Ingress, group, Gateway, route or TargetGroupBinding called ${quote(name)}. ` +
      (meant
        ? `Did you mean ${meant}?`
        : "If that is an Ingress or a Gateway, check its class. If it is a route, check its parentRefs."),
  );
}
