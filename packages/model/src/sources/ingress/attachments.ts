// The IngressClasses that attach a group to an ALB which another tool owns. An Ingress's own annotations never can.

import { ATTACH, type Attachment } from "../../spec/attachment.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { CLASS_ANNOTATIONS, classValue, strayAnnotationOf } from "./annotations/class.ts";
import { declared, textsOf } from "./annotations/read.ts";
import type { IngressClassParams } from "./class-params.ts";
import type { IngressClass } from "./objects.ts";

export interface ClassAttachment {
  /** The group that the class's parameters name. */
  readonly group: string | undefined;
  readonly attachment: Attachment;
  /** Why the class cannot be used. */
  readonly problem?: Problem;
}

/** By class name. `controller` is the one whose classes may attach. */
export function attachmentsOf(
  classes: Iterable<IngressClass>,
  parameters: ReadonlyMap<string, IngressClassParams>,
  controller: string,
): Map<string, ClassAttachment> {
  const all = [...classes].flatMap((found) => {
    const group = parameters.get(found.parameters?.name ?? "")?.spec.group?.name?.trim() || undefined;
    return ATTACH.loadBalancer in found.annotations
      ? [{ found, group, attachment: attachmentOf(found) }]
      : [];
  });
  const termsOf = (it: Attachment): string => JSON.stringify({ ...it, object: undefined });
  return new Map(
    all.map(({ found, group, attachment }) => {
      const rival = all.find(
        (it) =>
          it.found.controller === controller &&
          it.group === group &&
          termsOf(it.attachment) !== termsOf(attachment),
      );
      const problem =
        problemOf(found, attachment, group, controller) ?? (rival && conflictWith(attachment, rival));
      return [
        found.name,
        { group: found.controller === controller ? group : undefined, attachment, problem },
      ];
    }),
  );
}

function attachmentOf(found: IngressClass): Attachment {
  const texts = textsOf(found);
  const sourceSecurityGroup = declared(ATTACH.sourceSecurityGroup, [texts]);
  return {
    object: `IngressClass ${found.name}`,
    loadBalancer: texts[ATTACH.loadBalancer]?.trim() ?? "",
    ...(sourceSecurityGroup && { sourceSecurityGroup }),
    // A list that cannot be read allows no host.
    ...(ATTACH.allowedHosts in texts && { allowedHosts: declared(ATTACH.allowedHosts, [texts]) ?? [] }),
  };
}

function problemOf(
  found: IngressClass,
  { object }: Attachment,
  group: string | undefined,
  controller: string,
): Problem | undefined {
  const invalid = (field: Problem["field"], message: string, fix: string): Problem => ({
    code: "InvalidAttachment",
    object,
    field,
    message,
    fix,
  });
  if (found.controller !== controller) {
    const message = `Only a class of the controller ${controller} can have the annotation ${ATTACH.loadBalancer}.`;
    return invalid(
      ["spec", "controller"],
      message,
      "Remove the annotation here, and make a class of that controller.",
    );
  }
  // A misspelt list of hosts would otherwise allow every host.
  const stray = strayAnnotationOf(found);
  if (stray) {
    const fix = `Correct or remove it. A class can have ${CLASS_ANNOTATIONS.join(", ")}.`;
    return invalid(stray, "This annotation has no effect on an IngressClass.", fix);
  }
  for (const name of Object.values(ATTACH)) {
    const given = classValue(name, [found]);
    if (given && "unreadable" in given) return { ...given.unreadable, code: "InvalidAttachment" };
  }
  if (group !== undefined) return undefined;
  const message = "A class that attaches to an ALB must name the one group that its Ingresses form.";
  return invalid(["spec", "parameters"], message, "Give it an IngressClassParams that sets spec.group.name.");
}

function conflictWith({ object }: Attachment, { attachment, group }: ClassAttachment): Problem {
  return {
    code: "InvalidAttachment",
    object,
    field: ["metadata", "annotations", ATTACH.loadBalancer],
    message: `${attachment.object} attaches group ${group} too, but with other annotations.`,
    fix: `Give both classes the same ${Object.values(ATTACH).join(", ")}, or a group each.`,
  };
}
