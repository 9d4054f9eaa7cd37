// Keeps one target group within its namespace's cap on targets. The cap never deregisters a target.
import { memberOf, type Cap, type Endpoint, type TargetHealth } from "@albedo/model";
import type { Notice } from "../notice.ts";
import type { TargetSource } from "./target-sources.ts";

/** A backend must keep serving at a full cap, and needs a second target to replace a pod without an outage. */
const LEAST_TARGETS = 2;

export interface CapUse {
  /** How many targets this target group has recently had. */
  readonly own: number;
  /** How many the namespace's other target groups have. */
  readonly others: number;
}

/**
 * The wanted targets that fit, with the registered ones first. Draining targets do not count, and a target group may
 * always replace as many targets as it had, so a rollout loses no capacity.
 */
export function withinCap(
  wanted: readonly Endpoint[],
  known: readonly TargetHealth[],
  { most }: Cap,
  { own, others }: CapUse,
): readonly Endpoint[] {
  const registered = known.filter(({ state }) => state !== "draining");
  const room = Math.max(LEAST_TARGETS, registered.length, own, most - others);
  if (wanted.length <= room) return wanted;
  const isRegistered = memberOf(registered);
  return [...wanted.filter(isRegistered), ...wanted.filter((it) => !isRegistered(it))].slice(0, room);
}

/** The target groups that share a source's cap. A retiring one is counted apart, so that its successor gets all its targets. */
export function sharingCap(source: TargetSource, stackSources: readonly TargetSource[]): TargetSource[] {
  return stackSources.filter(
    ({ arn, backend, retiring, leaving }) =>
      arn !== source.arn &&
      backend.namespace === source.backend.namespace &&
      retiring === source.retiring &&
      !leaving,
  );
}

export function capNotice({ backend }: TargetSource, { most, origin }: Cap, leftOut: number): Notice {
  const message =
    `${leftOut} of the targets of Service ${backend.service}:${backend.port} are not registered, because ${origin} ` +
    `allows namespace ${backend.namespace} ${most} on this ALB. Run fewer pods, or ask an operator to raise the cap.`;
  return { code: "TargetCapExceeded", message, askedBy: [] };
}
