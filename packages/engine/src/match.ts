import { differences, parentOf, references } from "./fields.ts";
import { kindNamed, type AnyKind, type Fields } from "./kind.ts";
import type { Desired, Live, Observed } from "./resources.ts";
import { addressOf, mapLeaves, Ref } from "./values.ts";

export interface Match {
  readonly kind: AnyKind;
  readonly desired: Desired;
  /** The desired spec, with a handle in place of each reference to something that exists and stays. */
  readonly spec: Fields;
  readonly current: Live | undefined;
  /** The other live resources with this id. */
  readonly retiring: readonly Live[];
  readonly deferred: boolean;
}

export function specOf(resource: Desired | Live): Fields {
  return resource.spec as Fields;
}

export function isUnread(observed: Observed, kind: AnyKind, spec: Fields): boolean {
  const parent = parentOf(kind, spec);
  // Whatever lives in a parent that is yet to be created is known to be absent.
  if (parent instanceof Ref) return false;
  return (observed.unread ?? []).some(
    (unread) => unread.kind === kind.name && (unread.within ?? parent) === parent,
  );
}

/** Pairs each desired resource with the live one that can become it without being replaced. */
export function match(
  kinds: readonly AnyKind[],
  desired: readonly Desired[],
  observed: Observed,
): ReadonlyMap<string, Match> {
  const wanted = new Map<string, Desired>();
  for (const resource of desired) {
    const address = addressOf(resource);
    if (wanted.has(address)) throw new Error(`${address} is desired twice.`);
    wanted.set(address, resource);
  }
  const owned = new Map<string, Live[]>();
  for (const live of observed.live) {
    if (live.owned) owned.set(addressOf(live), [...(owned.get(addressOf(live)) ?? []), live]);
  }

  const matches = new Map<string, Match>();
  const visit = (address: string, path: readonly string[]): Match | undefined => {
    const resource = wanted.get(address);
    if (!resource || matches.has(address)) return matches.get(address);
    const trail = [...path, address];
    if (path.includes(address))
      throw new Error(`These resources refer to each other: ${trail.join(" -> ")}.`);

    const kind = kindNamed(kinds, resource.kind);
    const spec = mapLeaves(resource.spec, (leaf) =>
      leaf instanceof Ref ? (visit(leaf.address, trail)?.current?.handle ?? leaf) : leaf,
    ) as Fields;
    const deferred =
      isUnread(observed, kind, spec) ||
      references(kind, spec).some((used) => used instanceof Ref && matches.get(used.address)?.deferred);
    const candidates = deferred ? [] : (owned.get(address) ?? []);
    const current = bestFit(kind, candidates, spec);
    const retiring = candidates.filter((live) => live !== current);
    matches.set(address, { kind, desired: resource, spec, current, retiring, deferred });
    return matches.get(address);
  };
  for (const address of wanted.keys()) visit(address, []);
  return matches;
}

function bestFit(kind: AnyKind, candidates: readonly Live[], spec: Fields): Live | undefined {
  const fitting = candidates.filter((live) => differences(kind, "replace", specOf(live), spec).length === 0);
  const isInService = (live: Live): boolean =>
    Object.entries(kind.fields).every(
      ([name, field]) => !field.exclusive || specOf(live)[name] !== undefined,
    );
  return fitting.find(isInService) ?? fitting[0];
}
