// The annotations on Albedo's IngressClasses. A class that has no Ingress yet has no status that could show a mistake.
import { CONTROLLERS, formatField, problemsOfClass } from "@albedo/model";
import { orOk, type Check, type Finding } from "./check.ts";

export const classAnnotations: Check = async (context) => {
  const { ingresses } = await context.cluster();
  const own = ingresses.classSources().ingressClasses.filter((it) => CONTROLLERS.includes(it.controller));
  const findings = own.flatMap(problemsOfClass).map(({ severity, object, field, message, fix }): Finding => ({
    level: severity,
    message: `${object}, ${formatField(field)}: ${message}`,
    fix,
  }));
  const hasAnnotations = own.some(({ annotations }) => Object.keys(annotations).length > 0);
  return hasAnnotations
    ? orOk(findings, "Every annotation on Albedo's classes is known and valid.")
    : findings;
};
