// Release 0.1.0 refused every host that needs a regular expression. Serving such an Ingress at an upgrade would write to AWS,
// and could create a public ALB that nobody expects. So the refusal stands until the Ingress is edited.
//
// Only the status remembers it, because a refused Ingress may have no record. Each new status repeats it.

import { rememberWeakly } from "../../spec/collections.ts";
import type { Diagnostic } from "../../spec/diagnostic.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Group } from "./groups.ts";
import type { Ingress } from "./objects.ts";
import { diagnoseIngress } from "../common/report.ts";
import { isCurrentStatus, parseStatus } from "./status.ts";

export const STILL_REFUSED = {
  error:
    "a host needs a regular expression, but this version of the Ingress has already been refused for its hosts",
  fix: "To have it served, change its spec or one of Albedo's annotations. Adding albedo.ingress/paused=false is enough.",
};

export const wasRefusedForHost = rememberWeakly(
  (ingress: Ingress): boolean =>
    ingress.invalidHostStatus !== undefined &&
    isCurrentStatus(parseStatus(ingress.invalidHostStatus), ingress),
);

/** For a status that is written before the group could be built, and would otherwise lose the refusal. */
export function hostRefusalsIn({ members }: Group): Diagnostic[] {
  return members
    .filter(({ ingress }) => wasRefusedForHost(ingress))
    .map(({ ingress }) =>
      diagnoseIngress("error", keyOf(ingress), {
        code: "InvalidHost",
        field: ["spec", "rules"],
        message: "This version of the Ingress has already been refused for its hosts.",
        fix: "Edit the Ingress.",
      }),
    );
}
