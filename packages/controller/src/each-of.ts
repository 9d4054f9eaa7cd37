// The smallest ALB has a listener and a rule, so this many groups fill a call for the tags of twenty resources.
export const CONCURRENCY = 10;

/** Visits the items in order, a few at a time. The results are in the same order. */
export async function eachOf<Item, Result>(
  items: readonly Item[],
  visit: (item: Item) => Promise<Result>,
  concurrency = CONCURRENCY,
): Promise<Result[]> {
  const remaining = items.entries();
  const results: Result[] = [];
  const work = async (): Promise<void> => {
    for (const [at, item] of remaining) results[at] = await visit(item);
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  return results;
}
