// The default action of an attached listener is its owner's, so a redirect to HTTPS takes rules there.

import { uniqBy } from "es-toolkit";
import { hostConditions } from "../../routing/hosts.ts";
import { keyOfMatch, type Match } from "../../routing/matches.ts";
import type { Attached } from "../../spec/attachment.ts";
import type { OwnedRoute } from "../kept-rules.ts";
import type { Listener } from "../merge.ts";
import { displacedRule, hostsOf } from "./hosts.ts";

/** One match for each of the members' hosts. Where the owner serves other paths of a host, the member's own matches. */
export function matchesToRedirect(
  { port, members }: Listener,
  attached: Attached,
): Pick<OwnedRoute, "member" | "field" | "conditions">[] {
  const redirected = members.filter(({ isChallenge }) => !isChallenge);
  const all = redirected.flatMap(({ member, rules }) =>
    rules.flatMap(({ field, conditions }) =>
      hostsOf(conditions).map((host) => {
        const wholeHost: Match = hostConditions([host]);
        return {
          member,
          field,
          conditions: displacedRule(wholeHost, port, attached, []) ? conditions : wholeHost,
        };
      }),
    ),
  );
  return uniqBy(all, ({ conditions }) => keyOfMatch(conditions));
}
