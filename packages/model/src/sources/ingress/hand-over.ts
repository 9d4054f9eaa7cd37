// An Ingress's consent to the move of its group's ALB to a Gateway.

import { HAND_OVER_TO } from "../../spec/adoption.ts";
import { diagnose, type Diagnostic } from "../../spec/diagnostic.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { servesGateways } from "../gateway/groups.ts";
import { gatewayStackId } from "../gateway/identity.ts";
import { declared, unusedAnnotation } from "./annotations/read.ts";
import type { Group } from "./groups.ts";
import type { Ingress } from "./objects.ts";

/** The stack id of the Gateway that the Ingress names. */
export function successorOf({ annotations }: Ingress): string | undefined {
  const key = HAND_OVER_TO in annotations ? declared(HAND_OVER_TO, [annotations]) : undefined;
  const [namespace, name] = key?.split("/") ?? [];
  return namespace && name ? gatewayStackId({ namespace, name }) : undefined;
}

export function handOverWarnings({ members }: Group, settings: Settings): Diagnostic[] {
  if (servesGateways(settings)) return [];
  const [reason, fix] = settings.besideLbc
    ? ["Gateways stay LBC's while Albedo runs beside it", "Finish the migration from LBC first."]
    : ["Gateways are switched off", "Set --feature-gates=ALBGatewayAPI=true, or remove it."];
  const problem = unusedAnnotation(HAND_OVER_TO, reason, fix);
  const warning = { ...problem, message: `${HAND_OVER_TO} cannot move the ALB, because ${reason}.` };
  return members.flatMap(({ ingress }) =>
    successorOf(ingress) ? diagnose("Ingress", "warning", keyOf(ingress), warning) : [],
  );
}
