// Writes the requests for moves, and follows the controller's work on them.
import type { Clock } from "@albedo/clock";
import type { MoveStore } from "@albedo/controller";
import { hasStatus } from "@albedo/kube";
import type { Manager, MoveRequest } from "@albedo/model";
import { labelOf } from "../output/names.ts";
import { print } from "../output/print.ts";

const POLL_MS = 1000;
const ANSWER_TIMEOUT_MS = 2 * 60_000;
const CONFLICT_ATTEMPTS = 5;
const NO_ANSWER =
  "The controller did not answer in two minutes. Check its log, and that it is the same release as this command.";

/** A move that is under way in the same direction keeps its progress. One in the other direction is reversed. */
export async function submit(store: MoveStore, request: MoveRequest): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const [stored] = await store.list(request.group);
    const { to, progress } = stored?.request ?? {};
    if (progress?.stage === "releasing" && request.to !== to)
      throw new Error(
        `Group ${request.group} is being handed to LBC. Wait for that with: albedo move ${request.group} --to lbc`,
      );
    const goesOn = to === request.to && progress?.stage !== "refused" && progress?.stage !== "standing";
    try {
      await store.save({ ...request, progress: goesOn ? progress : undefined }, stored);
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt >= CONFLICT_ATTEMPTS) throw error;
    }
  }
}

export interface Endings {
  /** By group, the reasons of each move that was refused. */
  readonly refusals: ReadonlyMap<string, readonly string[]>;
  /** The groups whose requests have finished and stay, as they do without LBC beside Albedo. */
  readonly standing: ReadonlySet<string>;
}

/** Prints each new message until every move has ended. */
export async function follow(
  store: MoveStore,
  ids: readonly string[],
  to: Manager,
  clock: Clock,
): Promise<Endings> {
  const standing = new Set<string>();
  const refusals = new Map<string, readonly string[]>();
  const shown = new Map<string, readonly string[]>(ids.map((id) => [id, []]));
  let changedAt = clock.monotonic();
  while (shown.size > 0) {
    await clock.sleep(POLL_MS);
    const byGroup = new Map((await store.list()).map((it) => [it.request?.group, it]));
    for (const [id, before] of shown) {
      const stored = byGroup.get(id);
      const { stage, messages = [] } = stored?.request?.progress ?? {};
      const isUnanswered = stored && !stage && clock.monotonic() - changedAt > ANSWER_TIMEOUT_MS;
      const news = messages.filter((message) => !before.includes(message));
      if (stored && stored.request?.to !== to)
        refusals.set(id, ["Another albedo move has reversed this move."]);
      else if (stored && (stage === "refused" || isUnanswered)) {
        // A request that stayed could start a move when nobody expects one.
        await store.delete(stored);
        refusals.set(id, isUnanswered ? [NO_ANSWER] : messages);
      } else print(news.map((message) => `${labelOf(id)}: ${message}`));

      if (stage === "standing") standing.add(id);
      if (!stored || news.length > 0) changedAt = clock.monotonic();
      if (!stored || stage === "standing" || refusals.has(id)) shown.delete(id);
      else shown.set(id, messages);
    }
  }
  return { refusals, standing };
}
