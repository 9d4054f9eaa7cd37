// Whether an Ingress's class is Albedo's, and which parameters come with it.

import type { Annotated } from "../../spec/objects.ts";
import { uniq } from "es-toolkit";
import { append } from "../../spec/collections.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import type { Named } from "../../spec/objects.ts";
import { selects } from "../../spec/selector.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare, quote } from "../../spec/text.ts";
import type { GroupClasses } from "./annotations/class.ts";
import { attachmentsOf, type ClassAttachment } from "./attachments.ts";
import type { IngressClassParams, Namespace } from "./class-params.ts";
import { CLASS_ANNOTATION, type Ingress, type IngressClass } from "./objects.ts";
import { FALLBACK_CLASS } from "./split.ts";

/** LBC's controller name. Beside LBC, Albedo serves its classes only in the groups that it has locked. */
export const CONTROLLER = "ingress.k8s.aws/alb";
export const ALBEDO_CONTROLLER = "albedo.ingress/alb";
export const CONTROLLERS = [CONTROLLER, ALBEDO_CONTROLLER];
/** The name of the class that the chart makes for `ALBEDO_CONTROLLER`. */
export const ALBEDO_CLASS = "albedo";
const PARAMETERS = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams" };

export interface ClassSources {
  readonly ingressClasses: Iterable<IngressClass>;
  readonly ingressClassParams?: Iterable<IngressClassParams>;
  /** Needed only where parameters have a namespace selector. */
  readonly namespaces?: Iterable<Namespace>;
  /** Albedo's GatewayClasses. Their rules about hosts bind Ingresses too. */
  readonly gatewayClasses?: readonly Annotated[];
}

export type Classification = Membership & {
  /** The class is Albedo's own, which LBC does not serve. */
  readonly inAlbedoClass?: true;
  /** The name of the class, if it is one of Albedo's. Given only with --watch-ingress-classes. */
  readonly className?: string;
  /** The class, if it is one of Albedo's and has annotations for Albedo. */
  readonly ingressClass?: IngressClass;
};

type Membership =
  | { readonly kind: "ours"; readonly parameters?: IngressClassParams; readonly isAttaching?: true }
  | { readonly kind: "elsewhere" }
  /** `ours` tells whether the Ingress is known to be Albedo's at all. */
  | { readonly kind: "unclear"; readonly ours: boolean; readonly problem: Problem };

export function classifier(sources: ClassSources, settings: Settings): (ingress: Ingress) => Classification {
  const classes = byName(sources.ingressClasses);
  const defaults = [...classes.values()].filter(({ isDefault }) => isDefault);
  const allParameters = byName(sources.ingressClassParams);
  const namespaces = byName(sources.namespaces);
  const attachments = attachmentsOf(classes.values(), allParameters, ALBEDO_CONTROLLER);
  const ofClass = (ingress: Ingress, found: IngressClass): Classification => {
    if (!CONTROLLERS.includes(found.controller)) return { kind: "elsewhere" };
    const membership = {
      ...withAttachment(
        withParameters(ingress, found, allParameters, namespaces),
        attachments.get(found.name),
      ),
      ...(settings.watchIngressClasses && { className: found.name }),
      ...ifAnnotated(found),
    };
    return found.controller === ALBEDO_CONTROLLER ? { ...membership, inAlbedoClass: true } : membership;
  };
  return (ingress) => {
    const legacy = ingress.annotations[CLASS_ANNOTATION];
    if (legacy !== undefined) {
      const named = classes.get(legacy.trim());
      if (named?.controller === ALBEDO_CONTROLLER) return ofClass(ingress, named);
      const found = ofLegacyAnnotation(legacy.trim(), named, settings);
      return found.kind === "ours" && named?.controller === CONTROLLER
        ? { ...found, ...ifAnnotated(named) }
        : found;
    }

    const { className } = ingress;
    if (className === undefined && defaults.length > 1) {
      const names = defaults.map(({ name }) => name).sort(compare);
      return unclearClass(
        `It names no class, and ${names.join(" and ")} are each marked as the default IngressClass.`,
        "Set ingressClassName, or keep one default.",
      );
    }
    const found = className === undefined ? defaults[0] : classes.get(className);
    if (found) return ofClass(ingress, found);
    if (className !== undefined) return missingClass(className);
    if (settings.ingressClass === "") return { kind: "ours" };
    return unclearClass("It names no class, and no IngressClass is the default.", "Set ingressClassName.");
  };
}

/** As in LBC, the class's parameters do not apply. */
function ofLegacyAnnotation(
  name: string,
  named: IngressClass | undefined,
  settings: Settings,
): Classification {
  if (settings.watchIngressClasses) return ofSplitAnnotation(name, named);
  if (settings.besideLbc && name === ALBEDO_CLASS) return { kind: "ours", inAlbedoClass: true };
  const ours = settings.ingressClass === "" ? ["", "alb"] : [settings.ingressClass];
  return ours.includes(name) ? { kind: "ours" } : { kind: "elsewhere" };
}

function ifAnnotated(found: IngressClass): Pick<Classification, "ingressClass"> {
  return isAnnotated(found) ? { ingressClass: found } : {};
}

function isAnnotated({ annotations, misspeltAnnotations }: IngressClass): boolean {
  return Object.keys(annotations).length > 0 || misspeltAnnotations !== undefined;
}

/** Gives the classes that govern a group, from the classes of the members that are not leaving it. */
export function governingClasses(
  sources: ClassSources,
): (group: string, ofMembers: readonly IngressClass[]) => GroupClasses {
  const parameters = byName(sources.ingressClassParams);
  const byGroup = new Map<string, IngressClass[]>();
  for (const found of sources.ingressClasses) {
    const group = parameters.get(found.parameters?.name ?? "")?.spec.group?.name?.trim();
    if (group && CONTROLLERS.includes(found.controller)) append(byGroup, group, found);
  }
  return (group, ofMembers) => {
    const own = byGroup.get(group);
    const classes = (own?.filter(isAnnotated) ?? uniq(ofMembers)).sort((a, b) => compare(a.name, b.name));
    return classes.length === 0 ? {} : { classes, ...(!own && { hasNoClassOfItsOwn: true }) };
  };
}

/** Controllers that split the classes must agree on each Ingress's class, so --ingress-class plays no part. */
function ofSplitAnnotation(className: string, named: IngressClass | undefined): Classification {
  if (!named && className !== FALLBACK_CLASS) return missingClass(className);
  return named && named.controller !== CONTROLLER ? { kind: "elsewhere" } : { kind: "ours", className };
}

/** The classes that have the annotation `albedo.ingress/attach`, in the order of their names. */
export function attachingClasses(sources: ClassSources): ClassAttachment[] {
  const classes = [...byName(sources.ingressClasses).values()].sort((a, b) => compare(a.name, b.name));
  return [...attachmentsOf(classes, byName(sources.ingressClassParams), ALBEDO_CONTROLLER).values()];
}

function withAttachment(membership: Membership, found: ClassAttachment | undefined): Membership {
  if (!found || membership.kind !== "ours") return membership;
  const { problem } = found;
  return problem ? { kind: "unclear", ours: true, problem } : { ...membership, isAttaching: true };
}

function byName<T extends Named>(objects: Iterable<T> = []): ReadonlyMap<string, T> {
  return new Map(Array.from(objects, (each) => [each.name, each]));
}

/** The parameters may name the group, so if they are unusable the group is unknown. */
function withParameters(
  ingress: Ingress,
  { name, parameters: reference }: IngressClass,
  allParameters: ReadonlyMap<string, IngressClassParams>,
  namespaces: ReadonlyMap<string, Namespace>,
): Membership {
  if (reference === undefined) return { kind: "ours" };
  const unusable = (message: string, fix: string): Membership => ({
    kind: "unclear",
    ours: true,
    problem: {
      code: "InvalidClassParameters",
      object: `IngressClass ${name}`,
      field: ["spec", "parameters"],
      message,
      fix,
    },
  });
  if (reference.apiGroup !== PARAMETERS.apiGroup || reference.kind !== PARAMETERS.kind) {
    return unusable(
      `Its parameters are of kind ${quote(reference.kind)} in the API group ${quote(reference.apiGroup ?? "")}.`,
      `Use kind ${PARAMETERS.kind} and apiGroup ${PARAMETERS.apiGroup}.`,
    );
  }
  const parameters = allParameters.get(reference.name);
  if (parameters === undefined) {
    return unusable(
      `IngressClassParams ${quote(reference.name)} does not exist.`,
      "Create it, or correct the name.",
    );
  }

  const selector = parameters.spec.namespaceSelector ?? {};
  const isOpen = Object.keys(selector.matchLabels ?? {}).length === 0 && !selector.matchExpressions?.length;
  const namespace = namespaces.get(ingress.namespace);
  if (isOpen || (namespace && selects(selector, namespace.labels))) return { kind: "ours", parameters };
  const problem = {
    code: "NamespaceNotAllowed",
    field: ["spec", "ingressClassName"],
    message: `IngressClassParams ${parameters.name} limits class ${name} to some namespaces, and ${ingress.namespace} is not ${namespace ? "" : "known to be "}one of them.`,
    fix: "Label the namespace to fit its namespaceSelector, or name another class.",
  };
  return { kind: "unclear", ours: true, problem };
}

function missingClass(name: string): Classification {
  return unclearClass(`IngressClass ${quote(name)} does not exist.`, "Create it, or name another class.");
}

function unclearClass(message: string, fix: string): Classification {
  const problem = { code: "UnclearClass", field: ["spec", "ingressClassName"], message, fix };
  return { kind: "unclear", ours: false, problem };
}
