// The annotations that control how changes are made. They count even on an Ingress that is otherwise invalid.

import type { MemberId } from "../../spec/alb.ts";
import type { Member } from "../../spec/member.ts";
import type { Annotated } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { parse, reader, textsOf } from "./annotations/read.ts";

/** An annotation on a member, or a tag on the ALB. */
export const PAUSED = "albedo.ingress/paused";
export const APPROVE = "albedo.ingress/approve";
const RETIRE_GRACE = "albedo.ingress/retire-grace";

/** An invalid value counts as true: someone who mistypes it during an incident still wants the pause. */
function isPaused(ingress: Annotated): boolean {
  const text = textsOf(ingress)[PAUSED];
  const parsed = text === undefined ? { value: false } : parse(PAUSED, text);
  return "error" in parsed || parsed.value;
}

/** A value that cannot be read counts as manual. */
function retireGraceOf(ingress: Annotated, settings: Settings): Settings["retireGrace"] {
  const text = textsOf(ingress)[RETIRE_GRACE];
  const parsed = text === undefined ? { value: settings.retireGrace } : parse(RETIRE_GRACE, text);
  return "error" in parsed ? "manual" : parsed.value;
}

export function approvalsOf({ annotations }: Annotated, settings: Settings): readonly string[] {
  return reader([annotations], settings)(APPROVE);
}

export function requestsOf(object: Annotated, settings: Settings): Member["requests"] {
  return {
    pause: isPaused(object),
    approvals: approvalsOf(object, settings),
    retireGrace: retireGraceOf(object, settings),
    refresh: object.annotations["albedo.ingress/refresh"],
  };
}

export function approvalCommand(ingress: MemberId, token: string): string {
  const [namespace, name] = ingress.split("/");
  return `kubectl annotate ingress ${name} -n ${namespace} --overwrite ${APPROVE}=${token}`;
}

export function classApprovalCommand(className: string | undefined, token: string): string {
  return `kubectl annotate ingressclass ${className ?? "CLASS"} --overwrite ${APPROVE}=${token}`;
}
