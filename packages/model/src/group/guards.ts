// Keeps requests that an Ingress wants authenticated from being served open while its version is not in force.

import { UNAUTHENTICATED, type Answer, type Contribution, type Route } from "../contribution.ts";
import type { ListenPort } from "../ports.ts";
import { keyOfMatch } from "../rules/matches.ts";
import { isLoop } from "../rules/redirects.ts";

/** What one member puts on one listener. */
export type Share = Pick<Contribution, "rules" | "defaultBackend">;

const GUARD: Answer = { action: UNAUTHENTICATED, authentication: "unavailable" };

/**
 * Adds rules that answer 503 to the share of the version in force, which is empty if there is none.
 * `draft` is what the Ingress asks for now.
 */
export function guarded(share: Share, draft: Share, listener: ListenPort): Share {
  const live = (routes: readonly Route[]): Route[] => routes.filter((route) => !isLoop(route, listener));
  const servesOpenly = [...live(share.rules), share.defaultBackend].some(
    (answer) => answer && isOpen(answer),
  );
  // Sound authentication that waits for another mistake to be mended must not cost the siblings their requests.
  const needsGuard = ({ authentication }: Answer): boolean =>
    authentication === "unavailable" || (authentication !== undefined && servesOpenly);

  const wanted = live(draft.rules).map((route) => ({ route, key: keyOfMatch(route.conditions) }));
  const wantedKeys = new Set(wanted.map(({ key }) => key));
  const earlierKeys = new Set<string>();
  let rules = share.rules.map((route) => ({ route, key: keyOfMatch(route.conditions) }));
  for (const { route, key } of wanted) {
    if (needsGuard(route) && !earlierKeys.has(key)) {
      const cover = rules.find(
        (each) => each.key === key && !isOpen(each.route) && !isLoop(each.route, listener),
      );
      const before = cover ? rules.slice(0, rules.indexOf(cover)) : rules;
      // A rule may go first if the Ingress still puts it first, or if it is a leftover that authenticates.
      const first = new Set(
        before.filter(
          (each) => earlierKeys.has(each.key) || (!wantedKeys.has(each.key) && !isOpen(each.route)),
        ),
      );
      const guard = cover ?? { key, route: { field: route.field, conditions: route.conditions, ...GUARD } };
      rules = [...first, guard, ...rules.filter((each) => each !== guard && !first.has(each))];
    }
    earlierKeys.add(key);
  }

  const current = share.defaultBackend;
  const closesDefault =
    draft.defaultBackend && needsGuard(draft.defaultBackend) && (!current || isOpen(current));
  return { rules: rules.map(({ route }) => route), defaultBackend: closesDefault ? GUARD : current };
}

function isOpen({ authentication }: Answer): boolean {
  return authentication === undefined;
}
