// Decides which Ingresses in the files are Albedo's. Most repositories hold no IngressClass, because operators own those.
import * as model from "@albedo/model";
import type { ObjectReason } from "./alb.ts";
import type { Note } from "../output/notes.ts";

/** No real class can have this name. */
const ASSUMED_CLASS = "(assumed)";

/** The classes that need not be in the files: `albedo`, the one that --ingress-class names, and the one that `withAssumedClass` assigns. */
export function placeholderClasses({ ingressClass }: model.Settings): model.IngressClass[] {
  const controllers = {
    [model.ALBEDO_CLASS]: model.ALBEDO_CONTROLLER,
    [ingressClass || model.defaultSettings.ingressClass]: model.CONTROLLER,
    [ASSUMED_CLASS]: model.CONTROLLER,
  };
  return Object.entries(controllers).map(([name, controller]) =>
    model.projectIngressClass({ metadata: { name }, spec: { controller } }),
  );
}

/** Returns a function that says why an Ingress is assumed to be Albedo's, or gives undefined if nothing is assumed. */
export function classAssumer(
  written: readonly model.IngressClass[],
  settings: model.Settings,
): (ingress: model.Ingress) => string | undefined {
  const ingressClasses = [...placeholderClasses(settings), ...written];
  const classOf = model.classifier({ ingressClasses }, settings);
  const controllers = new Map(ingressClasses.map(({ name, controller }) => [name, controller]));
  const hasDefault = written.some(({ isDefault }) => isDefault);
  // A user who sets --ingress-class has said which class annotation is Albedo's.
  const isFlagSet = settings.ingressClass !== model.defaultSettings.ingressClass;

  return (ingress) => {
    const { deleting, className, annotations } = ingress;
    if (deleting || classOf(ingress).kind === "ours" || !model.hasAlbAnnotations(ingress)) return undefined;
    const legacy = annotations[model.CLASS_ANNOTATION]?.trim();
    if (legacy !== undefined) {
      const isAnothers = !model.CONTROLLERS.includes(controllers.get(legacy) ?? model.CONTROLLER);
      if (isAnothers || isFlagSet) return undefined;
      return `Its class annotation is ${model.quote(legacy)}, so only a controller with that --ingress-class serves it.`;
    }
    if (className === undefined)
      return hasDefault ? undefined : "It names no class, and no default IngressClass is in the files.";
    return controllers.has(className) ? undefined : `Its class, ${className}, is not in the files.`;
  };
}

/** The same Ingress, in a class of Albedo's that has no parameters. */
export function withAssumedClass(ingress: model.Ingress): model.Ingress {
  const { [model.CLASS_ANNOTATION]: _legacy, ...annotations } = ingress.annotations;
  return { ...ingress, annotations, className: ASSUMED_CLASS };
}

export function whyIgnored(ingress: model.Ingress, written: readonly model.IngressClass[]): string {
  if (ingress.deleting) return "It is being deleted.";
  const legacy = ingress.annotations[model.CLASS_ANNOTATION];
  const name = legacy ?? ingress.className;
  if (name === undefined) return "It names no class, and Albedo's is not the one default in the files.";
  const found = written.find((each) => each.name === name);
  return found && !model.CONTROLLERS.includes(found.controller)
    ? `Its class, ${name}, belongs to ${found.controller}.`
    : `Its class is ${model.quote(name)}. If that is Albedo's, give it as --ingress-class.`;
}

export function nothingChecked(ignored: readonly model.Ingress[], [other]: readonly ObjectReason[]): Note {
  const [first] = ignored;
  if (first === undefined && other !== undefined) {
    return {
      severity: "warning",
      code: "NothingChecked",
      message: `Nothing was checked, because no object in the files, such as ${other.object}, is known to be Albedo's.`,
      fix: `If a Gateway is, add its GatewayClass, with the controllerName ${model.GATEWAY_CONTROLLER}.`,
    };
  }
  const problem =
    first === undefined
      ? {
          message: "Nothing was checked, because the files hold no Ingress, Gateway or route.",
          fix: "Name the files that hold them. For a Helm chart, set the value that enables its Ingress or its route.",
        }
      : {
          message: `Nothing was checked, because no Ingress in the files, such as ${model.keyOf(first)}, is known to be Albedo's.`,
          fix: "If one is, name a class in it, and give that class's name as --ingress-class.",
        };
  return { severity: "warning", code: "NothingChecked", ...problem };
}
