import type { AnyKind, Change, Field, Fields } from "./kind.ts";
import { equal, type Handle } from "./values.ts";

/** The fields that differ, among those whose difference has the given effect. */
export function differences(
  kind: AnyKind,
  change: Field<unknown>["change"],
  live: Fields,
  desired: Fields,
): Change[] {
  return Object.entries(kind.fields).flatMap(([name, field]) => {
    const [before, after] = [live[name], desired[name]];
    if (field.change !== change || (field.exclusive && before === undefined)) return [];
    const same = field.normalise
      ? equal(field.normalise(before), field.normalise(after))
      : equal(before, after);
    return same ? [] : [{ field: name, before, after }];
  });
}

/** What a spec depends on. */
export function references(kind: AnyKind, spec: Fields): Handle[] {
  return [parentOf(kind, spec) ?? [], kind.references?.(spec) ?? []].flat();
}

/** The handle of, or the reference to, the resource that this one lives in. */
export function parentOf(kind: AnyKind, spec: Fields): Handle | undefined {
  return kind.parent === undefined ? undefined : (spec[kind.parent] as Handle | undefined);
}
