// Whoever approves the replacement of an ALB should know what other tools have put on it.
import type { Hold } from "@albedo/model";
import type { AwsReader } from "../../cache/snapshot.ts";
import { describeExtras, extrasOn } from "../../kinds/carry-over.ts";
import type { Draft } from "../draft.ts";
import type { PlanContext } from "../input.ts";

/** The model's holds. Each that can be approved also lists those extras. */
export function holdsWithExtras(
  { settings, recorded }: PlanContext,
  aws: AwsReader,
  { build, spec }: Pick<Draft, "build" | "spec">,
): readonly Hold[] {
  const [live] = aws.owned.loadBalancers;
  if (!live || !spec || !build.holds.some(({ token }) => token)) return build.holds;
  const extras = describeExtras(
    extrasOn(aws, live.handle, spec.loadBalancer, { settings, recordedKeys: recorded.claims }),
  );
  if (extras.length === 0) return build.holds;
  const note = `Other tools put these on the ALB: ${extras.join(", ")}. A new ALB gets them before its hostname is published; one that exists does not.`;
  return build.holds.map((it) => (it.token ? { ...it, message: `${note} ${it.message}` } : it));
}
