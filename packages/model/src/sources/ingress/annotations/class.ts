// Reads the annotations of IngressClasses by their rows in the table. `ofClass` in row.ts says which function to use.

import { compact, uniq } from "es-toolkit";
import { rememberWeakly } from "../../../spec/collections.ts";
import type { Diagnostic, Problem } from "../../../spec/diagnostic.ts";
import type { Settings } from "../../../spec/settings.ts";
import { quote } from "../../../spec/text.ts";
import type { Ingress, IngressClass } from "../objects.ts";
import type { Reporter } from "../../common/report.ts";
import { misspellingOf } from "./prefixes.ts";
import {
  annotationField,
  fullName,
  invalidAnnotation,
  keyMeantBy,
  misspeltPrefixes,
  nameOf,
  NAMES,
  parse,
  reader,
  textsOf,
  unsupportedOrUnknown,
  unusedAnnotation,
  type Read,
  type Texts,
} from "./read.ts";
import { annotations, type Name, type Values } from "./table.ts";

/** A group's classes. These lists are sorted by name, and hold only classes that have annotations for Albedo. */
export interface GroupClasses {
  /** The classes that govern the group: those whose parameters name it or, if none does, those of its members. */
  readonly classes?: readonly IngressClass[];
  /** Present if `classes` are those of the members. */
  readonly hasNoClassOfItsOwn?: true;
}

export interface ClassMember {
  readonly ingress: Ingress;
  /** Present if the Ingress's class has annotations for Albedo. */
  readonly ingressClass?: IngressClass;
}

/** `object` is the class that gives the value, such as `IngressClass shared`. */
export type ClassValue<T> =
  | { readonly value: T; readonly text: string; readonly object: string }
  | { readonly unreadable: Problem };

interface Reading {
  readonly values: ReadonlyMap<Name, ClassValue<unknown>>;
  readonly warnings: readonly Problem[];
}

const CLASS_NAMES = NAMES.filter((name) => annotations[name].on.includes("IngressClass"));

const readingOf = rememberWeakly((found: IngressClass): Reading => {
  const object = `IngressClass ${found.name}`;
  const texts = textsOf(found);
  const values = new Map<Name, ClassValue<unknown>>();
  const warnings: Problem[] = [];
  const warn = (problem: Problem): void => void warnings.push({ ...problem, object });
  // A misspelt limit is unreadable, not absent: the operator meant to restrict something.
  const misspelt = (problem: Problem): void => {
    const written = String(problem.field.at(-1));
    const meant = nameOf(keyMeantBy(misspellingOf(written)?.name ?? written.replace(/^.*?\//, "")) ?? "");
    if (!meant || !annotations[meant].strictest || meant in texts) return warn(problem);
    const message = `${quote(written)} is not a known annotation, so the limit that it should set is unknown.`;
    values.set(meant, { unreadable: { ...problem, object, message } });
  };

  for (const [key, text] of Object.entries(texts)) {
    const name = nameOf(key);
    const needs = name && annotations[name].needs;
    if (name === undefined) {
      misspelt(unsupportedOrUnknown(key));
    } else if (!CLASS_NAMES.includes(name)) {
      const fix = "Move it to the Ingresses, or use the class's IngressClassParams.";
      warn(unusedAnnotation(key, "it is on an IngressClass", fix));
    } else if (needs && !(needs in texts)) {
      warn(unusedAnnotation(key, `the class does not have ${needs}`, "Remove it."));
    } else {
      const parsed = parse(name, text);
      values.set(
        name,
        "error" in parsed
          ? { unreadable: { ...invalidAnnotation(name, key, text, parsed), object } }
          : { value: parsed.value, text, object },
      );
    }
  }
  misspeltPrefixes(found).forEach(misspelt);
  return { values, warnings };
});

/**
 * What these classes say together. The row's `strictest` combines their values; without it, the first class counts.
 * Undefined if none has the annotation. One unreadable value makes the result unreadable.
 */
export function classValue<N extends Name>(
  name: N,
  classes: readonly IngressClass[] = [],
): ClassValue<Values[N]> | undefined {
  const { strictest } = annotations[name];
  const given = compact(classes.map((it) => readingOf(it).values.get(name))) as ClassValue<Values[N]>[];
  if (given.length === 0) return undefined;
  return given.reduce((one, other) => {
    if ("unreadable" in one) return one;
    if ("unreadable" in other) return other;
    const value = strictest ? strictest(one.value, other.value) : one.value;
    return { ...(value !== one.value && value === other.value ? other : one), value };
  });
}

/** The classes whose limits bind a member. Its own is one, so that joining a group frees it of nothing. */
export function classesBinding(
  { ingressClass }: ClassMember,
  { classes = [] }: GroupClasses,
): IngressClass[] {
  return uniq(compact([...classes, ingressClass]));
}

/** What classes give for the annotations that an Ingress may have too. Unreadable values are left out. */
export interface ClassAnnotations {
  /** Each counts if the Ingress does not have the annotation. */
  readonly defaults: Texts;
  /** The settings of the whole ALB. Each replaces the Ingress's annotation. */
  readonly imposed: Texts;
  /** By key, the class that gives the text. */
  readonly objects: Texts;
}

export function classAnnotationsOf({ ingressClass }: ClassMember, group: GroupClasses): ClassAnnotations {
  const defaults: Record<string, string> = {};
  const imposed: Record<string, string> = {};
  const objects: Record<string, string> = {};
  // A sibling's class gives no default, or the sibling would change this member's routes by joining.
  const ofDefaults = compact([ingressClass, ...((!group.hasNoClassOfItsOwn && group.classes) || [])]);
  for (const name of CLASS_NAMES) {
    const { on, scope } = annotations[name];
    const classes = scope === "group" && !group.hasNoClassOfItsOwn ? group.classes : ofDefaults;
    const found = on.includes("Ingress") && classValue(name, classes);
    if (!found || "unreadable" in found) continue;
    (scope === "group" ? imposed : defaults)[name] = found.text;
    objects[name] = found.object;
  }
  return { defaults, imposed, objects };
}

/** Reads a member's annotations with what its classes give, for code that runs outside `resolve`. Reports nothing. */
export function memberReader(member: ClassMember, group: GroupClasses, settings: Settings): Read {
  const { defaults, imposed } = classAnnotationsOf(member, group);
  return reader([{ ...defaults, ...textsOf(member.ingress), ...imposed }], settings);
}

/** An unreadable value is an error, so each member that it binds keeps its last accepted version. */
export function checkClasses(member: ClassMember, group: GroupClasses, report: Reporter): void {
  for (const found of classesBinding(member, group)) {
    const { values, warnings } = readingOf(found);
    for (const warning of warnings) report.warn(warning);
    for (const [name, given] of values) {
      if ("unreadable" in given) report.error(given.unreadable);
      else if (group.classes?.includes(found)) warnIfOverruled(name, given, group, report);
    }
  }
}

/** What is wrong with one class's annotations, whoever uses the class. */
export function problemsOfClass(found: IngressClass): (Problem & Pick<Diagnostic, "severity">)[] {
  const { values, warnings } = readingOf(found);
  return [
    ...[...values.values()].flatMap((it) =>
      "unreadable" in it ? { ...it.unreadable, severity: "error" as const } : [],
    ),
    ...warnings.map((it) => ({ ...it, severity: "warning" as const })),
  ];
}

function warnIfOverruled(
  name: Name,
  { value, object }: { readonly value: unknown; readonly object: string },
  { classes }: GroupClasses,
  report: Reporter,
): void {
  const { scope, strictest } = annotations[name];
  const inForce = !strictest && (scope === "group" || scope === "class") && classValue(name, classes);
  if (!inForce || "unreadable" in inForce || JSON.stringify(inForce.value) === JSON.stringify(value)) return;
  const reason = `${inForce.object} sets it to ${quote(inForce.text)} for this group`;
  report.warn({ ...unusedAnnotation(name, reason, "Give both classes the same value."), object });
}

/** The first annotation with Albedo's or LBC's prefix that no class can have. */
export function strayAnnotationOf(found: IngressClass): Problem["field"] | undefined {
  const key = Object.keys(textsOf(found)).find((it) => !CLASS_NAMES.some((name) => name === it));
  return key === undefined ? undefined : annotationField(key);
}

export const CLASS_ANNOTATIONS = CLASS_NAMES.map(fullName);
