// Any namespace that a listener admits can add routes, so the work of reading them is bounded.

import type { MemberId } from "../../../spec/alb.ts";
import { fairOrder } from "../../../spec/collections.ts";
import type { Accepted } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { namespaceOf } from "../../../spec/member.ts";

/** The routes that are not read, each with its error. Served routes go first, and namespaces take turns. */
export function unreadRoutes(
  sizes: ReadonlyMap<MemberId, number>,
  accepted: Accepted,
): Map<MemberId, Problem> {
  const unread = new Map<MemberId, Problem>();
  const tooLarge = (member: MemberId, message: string, fix: string): void =>
    void unread.set(member, { code: "TooLarge", field: ["spec", "rules"], message, fix });
  const inOrder = [true, false].flatMap((isServed) =>
    fairOrder(
      [...sizes].filter(([member]) => Object.hasOwn(accepted, member) === isServed),
      ([member]) => namespaceOf(member),
      ([, size]) => size,
    ),
  );
  let total = 0;
  for (const [member, size] of inOrder) {
    if (size > limits.rulesPerIngress) {
      const message = `Its matches, hostnames and ports would take ${size} ALB rules, and one route may take ${limits.rulesPerIngress}.`;
      tooLarge(member, message, "Use fewer matches or hostnames.");
    } else if (total + size > limits.rulesOfGateway) {
      const message = `The Gateway's routes would take over ${limits.rulesOfGateway} ALB rules, so this one is not read.`;
      tooLarge(member, message, "Attach it to another Gateway.");
    } else total += size;
  }
  return unread;
}
