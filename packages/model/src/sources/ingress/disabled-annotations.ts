// LBC's flags that forbid new uses of two annotations, by which an Ingress can avoid the class that an operator meant for it.

import type { Problem } from "../../spec/diagnostic.ts";
import type { Settings } from "../../spec/settings.ts";
import { fullName } from "./annotations/read.ts";
import { CLASS_ANNOTATION, type Ingress } from "./objects.ts";

const DISABLED = [
  {
    name: CLASS_ANNOTATION,
    isOn: (settings: Settings) => settings.disableIngressClassAnnotation,
    flag: "--disable-ingress-class-annotation",
    fix: "Remove it, and set spec.ingressClassName.",
  },
  {
    name: fullName("group.name"),
    isOn: (settings: Settings) => settings.disableIngressGroupNameAnnotation,
    flag: "--disable-ingress-group-name-annotation",
    fix: "Remove it, and use a class whose IngressClassParams name the group.",
  },
];

/** The disabled annotations that the Ingress has, but for those that its `stored` version has with the same value. */
export function disabledAnnotationsOn(ingress: Ingress, settings: Settings, stored?: Ingress): Problem[] {
  return DISABLED.filter(
    ({ name, isOn }) =>
      isOn(settings) &&
      name in ingress.annotations &&
      ingress.annotations[name] !== stored?.annotations[name],
  ).map(({ name, flag, fix }) => ({
    code: "AnnotationDisabled",
    field: ["metadata", "annotations", name],
    message: `The controller runs with ${flag}, which forbids new uses of this annotation.`,
    fix,
  }));
}
