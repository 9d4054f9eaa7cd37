// Parses and checks annotations by their rows in the table.

import { ATTACH } from "../../../spec/attachment.ts";
import { rememberWeakly } from "../../../spec/collections.ts";
import type { Diagnostic, Problem } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { keyOf, type Annotated, type Service } from "../../../spec/objects.ts";
import type { Settings } from "../../../spec/settings.ts";
import type { Parsed } from "../../../spec/syntax.ts";
import { matchesPattern, nearest, quote, type TextMap } from "../../../spec/text.ts";
import { CLASS_ANNOTATION, type Ingress } from "../objects.ts";
import type { Report, Reporter } from "../../common/report.ts";
import { ALBEDO_PREFIX, hasOwnPrefix, LBC_PREFIX, misspellingOf } from "./prefixes.ts";
import type { AnnotatedKind } from "./row.ts";
import { annotations, type Defaults, type Name, type Values } from "./table.ts";
import { unsupported } from "./unsupported.ts";

/** Annotation values as written, by key: the annotation's name without LBC's prefix. */
export type Texts = TextMap;

/** Gives an annotation's value, or its default. `suffix` stands for the `*` in a name. */
export type Read = <N extends Name>(name: N, suffix?: string) => Values[N] | Defaults[N];

export const NAMES = Object.keys(annotations).filter(isName);
const FAMILIES = NAMES.filter((name) => name.endsWith("*"));

function isName(key: string): key is Name {
  return Object.hasOwn(annotations, key);
}

/** The row that a key belongs to. */
export function nameOf(key: string): Name | undefined {
  return isName(key) ? key : FAMILIES.find((name) => matchesPattern(name, key));
}

export function fullName(key: string): string {
  return key.startsWith(ALBEDO_PREFIX) ? key : LBC_PREFIX + key;
}

export function annotationField(key: string): Diagnostic["field"] {
  return ["metadata", "annotations", fullName(key)];
}

/** A build reads each annotation many times in a row, and siblings mostly write it alike. */
const lastParsed = new Map<Name, { readonly text: string; readonly result: Parsed<unknown> }>();

export function parse<N extends Name>(name: N, text: string): Parsed<Values[N]> {
  if (text.length > limits.annotationLength)
    return { error: `it is over ${limits.annotationLength} characters long`, fix: "Shorten it." };
  const last = lastParsed.get(name);
  if (last?.text === text) return last.result as Parsed<Values[N]>;
  const result = annotations[name].value(text.trim());
  lastParsed.set(name, { text, result });
  return result;
}

/** The value of the first valid text. If the row has a merge rule, all valid texts are merged. */
export function declared<N extends Name>(
  name: N,
  sources: readonly Texts[],
  suffix = "",
): Values[N] | undefined {
  const key = name.endsWith("*") ? name.slice(0, -1) + suffix : name;
  const { merge } = annotations[name];
  const values: Values[N][] = [];
  for (const source of sources) {
    const parsed = parsedIn(source, name, key);
    if (parsed && "value" in parsed) values.push(parsed.value);
  }
  const first = values.shift();
  return first === undefined || merge === undefined || values.length === 0
    ? first
    : merge.combine(first, values);
}

/** Each backend reads its Ingress's and its Service's annotations again, and those may differ. */
const parsedBySource = rememberWeakly((_source: Texts) => new Map<string, Parsed<unknown>>());

function parsedIn<N extends Name>(source: Texts, name: N, key: string): Parsed<Values[N]> | undefined {
  const text = source[key];
  if (text === undefined) return undefined;
  const known = parsedBySource(source);
  const parsed = known.get(key) ?? parse(name, text);
  known.set(key, parsed);
  return parsed as Parsed<Values[N]>;
}

export function reader(sources: readonly Texts[], settings: Settings): Read {
  const known = new Map<string, unknown>();
  return <N extends Name>(name: N, suffix = "") => {
    const key = name + suffix;
    if (!known.has(key))
      known.set(key, declared(name, sources, suffix) ?? annotations[name].default(settings));
    return known.get(key) as Values[N] | Defaults[N];
  };
}

/** Whether each of these annotations is absent or valid. A check based on an invalid one would give a misleading error. */
export function areValid(texts: Texts, ...names: readonly Name[]): boolean {
  return names.every((name) => texts[name] === undefined || declared(name, [texts]) !== undefined);
}

export function invalidAnnotation(
  name: Name,
  key: string,
  text: string,
  { error, fix }: { readonly error: string; readonly fix?: string },
): Problem {
  const quoted = quote(text.trim());
  return {
    code: "InvalidAnnotation",
    field: annotationField(key),
    message: error.startsWith(quoted) ? `${key}: ${error}.` : `${key} is ${quoted}: ${error}.`,
    fix: fix ?? `Correct it; a valid value is ${annotations[name].example}.`,
  };
}

/** An object's annotations, unchecked. */
export const textsOf = rememberWeakly(({ annotations: written }: Annotated): Texts =>
  Object.fromEntries(
    Object.entries(written)
      .filter(([annotation]) => annotation !== CLASS_ANNOTATION)
      .map(([annotation, text]) => [
        annotation.startsWith(LBC_PREFIX) ? annotation.slice(LBC_PREFIX.length) : annotation,
        text,
      ]),
  ),
);

/** Gives one annotation's value, and reports what is wrong with it. */
export function check<N extends Name>(
  name: N,
  { key, text, object }: { readonly key: string; readonly text: string; readonly object?: string },
  report: Reporter,
): Values[N] | undefined {
  const parsed = parse(name, text);
  if ("error" in parsed) {
    report.error({ ...invalidAnnotation(name, key, text, parsed), object });
    return undefined;
  }
  for (const warning of parsed.warnings ?? [])
    report.warn({ object, field: annotationField(key), ...warning });
  return parsed.value;
}

/** `subject` is for a part of the annotation's value. */
export function unusedAnnotation(key: string, reason: string, fix: string, subject = key): Problem {
  const message = `${subject} has no effect, because ${reason}.`;
  return { code: "UnusedAnnotation", field: annotationField(key), message, fix };
}

/** This is an error, because the Ingress would otherwise get an ALB of its own. */
const NOT_FOR_AN_INGRESS: Problem = {
  code: "InvalidAnnotation",
  field: ["metadata", "annotations", ATTACH.loadBalancer],
  message: `An Ingress cannot choose its ALB: only an IngressClass may have ${ATTACH.loadBalancer}.`,
  fix: "Remove it, and use a class that an operator has attached to that ALB.",
};

/**
 * Gives the annotations that are known, are allowed on this kind of object, and are not `imposed` by its class.
 * Warns about the others. Values are checked later, where they are read.
 */
export function checkAnnotations(
  kind: AnnotatedKind,
  source: Ingress | Service,
  imposed: Texts,
  report: Report,
): Texts {
  const object = `${kind} ${keyOf(source)}`;
  const texts: [string, string][] = [];
  for (const [key, text] of Object.entries(textsOf(source))) {
    const name = nameOf(key);
    if (key === ATTACH.loadBalancer && kind === "Ingress") {
      report.error(NOT_FOR_AN_INGRESS);
    } else if (name === undefined) {
      report.warn({ ...unsupportedOrUnknown(key), object });
    } else if (!annotations[name].on.includes(kind)) {
      const reason = `it is on ${kind === "Service" ? "a" : "an"} ${kind}`;
      report.warn({ ...unusedAnnotation(key, reason, `Move it to the ${annotations[name].on[0]}.`), object });
    } else if (imposed[key] === undefined) {
      texts.push([key, text]);
    } else if (JSON.stringify(parse(name, text)) !== JSON.stringify(parse(name, imposed[key]))) {
      const reason = `${annotations[name].on.includes("IngressClass") ? "its class sets" : "the class's parameters set"} it to ${quote(imposed[key])}`;
      report.warn({ ...unusedAnnotation(key, reason, "Remove it."), object });
    }
  }
  for (const problem of misspeltPrefixes(source)) report.warn({ ...problem, object });
  return Object.fromEntries(texts);
}

/** Whether an Ingress is written for an ALB, whatever its class. */
export function hasAlbAnnotations(ingress: Ingress): boolean {
  return Object.keys(ingress.annotations).some(hasOwnPrefix) || misspeltPrefixes(ingress).length > 0;
}

export function misspeltPrefixes({ misspeltAnnotations = [] }: Annotated): Problem[] {
  return misspeltAnnotations.flatMap((annotation) => {
    const { name = "", isClose = false } = misspellingOf(annotation) ?? {};
    const isMeant = isClose || nameOf(name) !== undefined || isName(ALBEDO_PREFIX + name);
    return isMeant ? [unknownAnnotation(annotation, ["metadata", "annotations", annotation], name)] : [];
  });
}

export function unsupportedOrUnknown(key: string): Problem {
  const field = annotationField(key);
  const known = unsupported.find(({ patterns }) => patterns.some((pattern) => matchesPattern(pattern, key)));
  if (known) {
    const message = `${key} has no effect, because ${known.feature} is not supported.`;
    return { code: "NotSupported", field, message, fix: known.fix };
  }
  return unknownAnnotation(key, field, withoutPrefix(key));
}

/** `name` has no prefix, because the prefix may be the wrong one of the two, or misspelt. */
export function keyMeantBy(name: string): string | undefined {
  const keys = [...NAMES, ...unsupported.flatMap(({ patterns }) => patterns)].map((each) =>
    // The suffix is the user's own, so it is no part of the misspelling.
    each.replace(".*", () => /\..*/s.exec(name)?.[0] ?? ".*"),
  );
  const closest = nearest(name, keys.map(withoutPrefix));
  return keys.find((each) => withoutPrefix(each) === closest);
}

function unknownAnnotation(shown: string, field: Diagnostic["field"], name: string): Problem {
  const meant = keyMeantBy(name);
  return {
    code: "UnknownAnnotation",
    field,
    message: `${quote(shown)} is not a known annotation, so it has no effect.`,
    fix: meant === undefined ? "Remove it, or check its spelling." : `Did you mean ${fullName(meant)}?`,
  };
}

function withoutPrefix(key: string): string {
  return key.startsWith(ALBEDO_PREFIX) ? key.slice(ALBEDO_PREFIX.length) : key;
}
