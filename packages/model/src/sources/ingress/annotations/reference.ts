// The annotation table as plain data, for the reference page and for running its examples.

import { mapKeys, pick } from "es-toolkit";
import { defaultSettings } from "../../../spec/settings.ts";
import { examplePlaceholders } from "./examples.ts";
import { fullName, NAMES } from "./read.ts";
import { annotations } from "./table.ts";

export const annotationReference = NAMES.map((name) => {
  const row = annotations[name];
  const { exampleSuffix = "", exampleNeeds = {} } = row;
  const fallback = row.default({ ...defaultSettings, clusterName: "" });
  return {
    ...pick(row, ["scope", "flag", "summary", "forGateways", "example"]),
    /** With its prefix. A final `*` stands for a suffix that the user picks. */
    name: fullName(name),
    type: row.value.type ?? "string",
    default:
      row.otherwise ??
      (fallback === undefined || typeof fallback === "object" ? undefined : String(fallback)),
    where: row.on,
    /** How the members of a group share it. */
    merge: row.merge?.summary ?? sharingOf(row),
    exampleName: fullName(name.replace("*", exampleSuffix)),
    /** The other annotations that the example needs, by full name. */
    exampleNeeds: mapKeys(exampleNeeds, (_text, key) => fullName(key)),
    /** The backend that the example's Ingress must have. */
    exampleBackend:
      name === "actions.*"
        ? { name: exampleSuffix, port: "use-annotation" }
        : { name: examplePlaceholders.service, port: 80 },
  };
});

function sharingOf({ scope, strictest }: { readonly scope: string; readonly strictest?: unknown }): string {
  if (scope === "group") return "One member that asks for it is enough.";
  if (scope !== "class") return "Each member sets its own.";
  return strictest ? "Of several classes, the strictest counts." : "Classes that set it should agree.";
}

export type AnnotationReference = (typeof annotationReference)[number];
