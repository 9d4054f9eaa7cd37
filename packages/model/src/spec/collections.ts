/** Keeps the last item with each key, at the first one's position. es-toolkit's `uniqBy` keeps the first item. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => string | number): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** Memoizes a function of objects that never change. A result is kept only as long as its object is. */
export function rememberWeakly<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}

/** `{ ...object, ...fields }`, for loops over all routes or members. In Node 20, adding keys to a spread takes ten times as long. */
export function withFields<T extends object, const Fields extends object>(
  object: T,
  fields: Fields,
): T & Fields {
  return Object.assign({}, object, fields);
}

/** The items by key, in their order. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

export function append<Key, T>(lists: Map<Key, T[]>, key: Key, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Interleaves the owners by the cost that each has used so far, so that an owner with many items cannot delay the others. */
export function fairOrder<T>(
  items: readonly T[],
  ownerOf: (item: T) => string,
  costOf: (item: T) => number,
): T[] {
  const totals = new Map<string, number>();
  return items
    .map((item) => {
      const total = (totals.get(ownerOf(item)) ?? 0) + costOf(item);
      totals.set(ownerOf(item), total);
      return { item, total };
    })
    .sort((a, b) => a.total - b.total)
    .map(({ item }) => item);
}
