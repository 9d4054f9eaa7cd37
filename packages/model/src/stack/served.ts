// Which members an ALB already serves. Any tenant can name a stack or copy its finalizer, so neither is proof.

import type { MemberId } from "../spec/alb.ts";
import type { Member } from "../spec/member.ts";
import type { BuildState } from "./context.ts";

type Candidate = Pick<Member, "id" | "hostnames">;

interface Evidence extends Pick<BuildState, "accepted" | "owners" | "newcomers"> {
  readonly stack: { readonly id: string; readonly parent?: MemberId; readonly members: readonly Candidate[] };
  readonly live: readonly { readonly hostname: string }[];
}

/** The evidence is the record, a member's status (which only a controller may write), or what it owns in AWS. */
export function servedIn({ stack, accepted, live, owners, newcomers }: Evidence): Set<MemberId> {
  const liveHostnames = new Set(live.map(({ hostname }) => hostname));
  const isServed = ({ id, hostnames }: Candidate): boolean => {
    if (Object.hasOwn(accepted, id)) return true;
    if (live.length === 0 || newcomers?.has(id)) return false;
    if (id === stack.id || owners?.has(id)) return true;
    // Every member has its parent's hostnames, so those prove nothing.
    return stack.parent === undefined && hostnames.some((hostname) => liveHostnames.has(hostname));
  };
  return new Set(stack.members.filter(isServed).map(({ id }) => id));
}
