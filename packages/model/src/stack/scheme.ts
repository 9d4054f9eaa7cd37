// A new scheme replaces the ALB, and can make private routes public. So each namespace that it serves must approve.

import { uniq } from "es-toolkit";
import type { MemberId, Scheme } from "../spec/alb.ts";
import type { Hold } from "../spec/diagnostic.ts";
import type { LiveLoadBalancer } from "../spec/facts.ts";
import { nameOfMember, namespaceOf } from "../spec/member.ts";
import { awaitApproval, tokenFor } from "./approval.ts";
import type { Context } from "./context.ts";

export interface SchemeChoice {
  readonly scheme: Scheme;
  /** Present while another scheme is asked for, but is not yet approved. */
  readonly schemeHold?: (id: MemberId) => Hold;
}

const MOST_NAMED = 5;

/** The ALB that the members' clients use. During a replacement the stack has two. */
export function currentLoadBalancer({ live, stack }: Context): LiveLoadBalancer | undefined {
  if (live.length <= 1) return live[0];
  const published = stack.members.flatMap(({ hostnames }) => hostnames);
  return live.find(({ hostname }) => published.includes(hostname)) ?? live[0];
}

export function chooseScheme(wanted: Scheme, context: Context): SchemeChoice {
  const { live, invalidUnrecorded, served, stack, words } = context;
  const current = currentLoadBalancer(context);
  // A newer ALB was already approved. An older one does not count: going back to it would delete the ALB in use.
  if (!current || live.slice(live.indexOf(current)).some(({ scheme }) => scheme === wanted))
    return { scheme: wanted };

  const { scheme } = current;
  const reason = `Changing the scheme from ${scheme} to ${wanted} replaces the ALB, and its DNS name changes.`;
  if (invalidUnrecorded.length > 0) {
    const names = invalidUnrecorded.slice(0, MOST_NAMED).map(nameOfMember).join(", ");
    const message = `${reason} The new ALB would not serve ${names}, which is invalid. Fix or delete that first.`;
    return { scheme, schemeHold: (id) => ({ ingress: id, message }) };
  }

  const token = tokenFor(current.arn, wanted);
  const awaited = awaitedApprovals(token, context);
  if (awaited.length === 0) return { scheme: wanted };
  const schemeHold = (id: MemberId): Hold => {
    if (stack.parent !== undefined)
      return { ...awaitApproval(stack, stack.parent, token, reason), ingress: id };
    const canApproveAlone = awaited.every((key) => namespaceOf(key) === namespaceOf(id));
    if (canApproveAlone && (served.has(id) || served.size === 0))
      return awaitApproval(stack, id, token, reason);
    const namespaces = awaited.slice(0, MOST_NAMED).map(namespaceOf).join(", ");
    const more = awaited.length > MOST_NAMED ? ` and ${awaited.length - MOST_NAMED} more` : "";
    const message =
      `${reason} Each namespace that the ALB serves must approve, on any ${words.kind} that the ALB already serves. ` +
      `Still awaited: ${namespaces}${more}. For example: ${stack.approvalCommand(awaited[0] ?? id, token)} ` +
      `Or an operator approves for all: ${stack.operatorApprovalCommand(id, token)}`;
    return { ingress: id, token, message };
  };
  return { scheme, schemeHold };
}

/** One member from each namespace whose approval is missing. None if the change may go ahead. */
function awaitedApprovals(token: string, { stack, served, accepted, settings }: Context): MemberId[] {
  if (settings.autoApprove || stack.operatorApprovals.includes(token)) return [];
  // A member that is moving away counts: until it is released, the new ALB would serve it too.
  const deleted = new Set(stack.members.filter(({ state }) => state === "deleted").map(({ id }) => id));
  const affected = uniq([...served, ...Object.keys(accepted)]).filter((id) => !deleted.has(id));
  // If the ALB serves nobody, as an orphan does, its new members decide.
  const members = affected.length > 0 ? affected : stack.members.map(({ id }) => id);
  const deciders = stack.parent === undefined ? members : [stack.parent];
  const approvers = stack.members.filter(
    ({ id, requests }) => requests.approvals.includes(token) && deciders.includes(id),
  );
  const approved = new Set(approvers.map(({ namespace }) => namespace));
  const byNamespace = new Map(deciders.toReversed().map((key) => [namespaceOf(key), key]));
  return [...byNamespace].flatMap(([namespace, key]) => (approved.has(namespace) ? [] : [key])).sort();
}
