// One stack may adopt another's ALB, as when a group of Ingresses moves to a Gateway. Both sides must ask for that.

import type { Backend } from "./alb.ts";

export const ADOPT = "albedo.ingress/adopt";
export const HAND_OVER_TO = "albedo.ingress/hand-over-to";

/** What the cluster says about a stack's request for another's ALB. */
export interface AdoptionRequest {
  /** The id of the stack that has the ALB. */
  readonly from: string;
  /** At least one member of that stack names this one. Until then, nothing may be told of that stack. */
  readonly isInvited: boolean;
  /** What is in the way, each with its fix. */
  readonly obstacles: readonly string[];
  /** A member of that stack may not change its ALB, and so may not give it away either. An operator must approve. */
  readonly needsOperator: boolean;
  /** The backend of one of that stack's target groups, for when its record is lost. */
  backendOf(
    targetGroupId: string,
  ): Pick<Backend, "namespace" | "service" | "port" | "nodeLabels"> | undefined;
  /** The number of the Service's port, which a backend may give by name. */
  portOf(backend: Backend): number | undefined;
}
