// AWS cannot rename an ALB, nor give two the same name. So an ALB may not have the name that is asked for.

import type { Diagnostic, Hold } from "../../../spec/diagnostic.ts";
import type { Context } from "../../../stack/context.ts";
import type { Outcome } from "../../../stack/serve.ts";
import { annotationField } from "../annotations/read.ts";
import { diagnoseIngress } from "../../common/report.ts";

/** Warns the members that ask for a name which the ALB lacks. If the ALB has the name, adds a note to each hold. */
export function withNameAdvice(
  { spec, inForce, findings }: Outcome,
  { live }: Context,
): (Diagnostic | Hold)[] {
  const askers = [...inForce.values()].filter(
    ({ settings, overrides }) => settings.loadBalancerName ?? overrides?.loadBalancerName,
  );
  const current = live.find(({ scheme }) => scheme === spec?.loadBalancer.scheme);
  if (!spec || !current || askers.length === 0) return [...findings];

  const { name } = spec.loadBalancer;
  if (current.name === name) {
    const note = `The name ${name} is in use until the old ALB goes, so a new ALB that asks for it is named ${name.slice(0, 30)}-2 for good.`;
    return findings.map((it) =>
      "token" in it && it.token ? { ...it, message: `${note} ${it.message}` } : it,
    );
  }
  const warnings = askers.map(({ member }) =>
    diagnoseIngress("warning", member, {
      code: "NameNotApplied",
      field: annotationField("load-balancer-name"),
      message: `The ALB is named ${current.name}, not ${name}, and AWS cannot rename it.`,
      fix: `Ask for the name ${current.name}, or for none.`,
    }),
  );
  return [...findings, ...warnings];
}
