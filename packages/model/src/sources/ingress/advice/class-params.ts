// A class's parameters outrank annotations, so a fix that names such an annotation must send the user to the class.

import { rememberWeakly } from "../../../spec/collections.ts";
import { formatField, type Diagnostic } from "../../../spec/diagnostic.ts";
import { annotationField, textsOf } from "../annotations/read.ts";
import type { IngressClassParams } from "../class-params.ts";
import type { IngressMember } from "../groups.ts";
import { Report } from "../../common/report.ts";
import { classTextsOf } from "../resolve/parameters.ts";

const classTexts = rememberWeakly((parameters: IngressClassParams) =>
  classTextsOf(parameters, new Report("")),
);

export function withClassAdvice(diagnostic: Diagnostic, member: IngressMember | undefined): Diagnostic {
  if (member?.parameters === undefined || diagnostic.object.startsWith("IngressClassParams "))
    return diagnostic;
  const { imposed, overrides = {}, placeOf } = classTexts(member.parameters);
  const own = textsOf(member.ingress);
  // An override is laid over the annotation key by key, so it is the only possible cause where there is no annotation.
  const keys = [...Object.keys(imposed), ...Object.keys(overrides).filter((key) => !(key in own))];
  const subject = keys.find((key) => annotationField(key).join() === diagnostic.field.join());
  // This one already says that the class outranks the annotation, and removing the annotation is the fix.
  const isWritten = subject !== undefined && (subject in own || diagnostic.object.startsWith("Service "));
  if (isWritten && diagnostic.code === "UnusedAnnotation") return diagnostic;

  // Names without a hyphen, such as "subnets", are also plain words.
  const key = subject ?? keys.find((each) => each.includes("-") && diagnostic.fix.includes(each));
  if (key === undefined) return diagnostic;
  const place = placeOf(key);
  return {
    ...diagnostic,
    ...(subject !== undefined && place),
    fix: `${diagnostic.fix} Here ${key} comes from ${formatField(place.field ?? [])} of ${place.object}, so change it there, for the whole class.`,
  };
}
