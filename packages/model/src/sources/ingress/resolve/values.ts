// An annotation's value is checked where it is read. A bad value that nothing reads is only a warning, as LBC deploys it.

import { formatField, type Problem } from "../../../spec/diagnostic.ts";
import { keyOf, type Service } from "../../../spec/objects.ts";
import { isHttps, suffixOf } from "../../../spec/ports.ts";
import {
  annotationField,
  check,
  declared,
  nameOf,
  reader,
  textsOf,
  type Read,
  type Texts,
} from "../annotations/read.ts";
import { annotations, type Name } from "../annotations/table.ts";
import type { Reporter } from "../../common/report.ts";
import type { Subject } from "./subject.ts";
import { isSwitchedOff } from "./unused.ts";

export interface AnnotatedService {
  readonly service: Service;
  readonly texts: Texts;
}

/** A backend's annotations, from its Service or else from the Ingress. */
export interface Annotated {
  readonly texts: Texts;
  /** Also reports an invalid value, for which it gives the default. */
  readonly read: Read;
  /** Reports an error on the object that has the annotation. */
  readonly refuse: (key: string, message: string, fix: string, recheck?: boolean) => void;
}

export function annotate(
  service: AnnotatedService | undefined,
  subject: Subject,
  report: Reporter,
): Annotated {
  const { fromClass, context } = subject;
  const texts = { ...subject.texts, ...service?.texts };
  const read = reader([texts], context.settings);
  return {
    texts,
    read(name, suffix = "") {
      const key = name.replace("*", () => suffix);
      checkValue(key, subject, service, report);
      return read(name, suffix);
    },
    refuse: (key, message, fix, recheck) =>
      report.error({
        code: "InvalidAnnotation",
        object: bearerOf(key, service),
        field: annotationField(key),
        ...(key in fromClass.imposed && fromClass.placeOf(key)),
        message,
        fix,
        recheck,
      }),
  };
}

/** The Service as a diagnostic's object, if the Service has the annotation. */
export function bearerOf(key: string, annotated: AnnotatedService | undefined): string | undefined {
  return annotated && key in annotated.texts ? `Service ${keyOf(annotated.service)}` : undefined;
}

/** Reports what is wrong with an annotation, on the Service if the Service has it, else on the Ingress or its class. */
export function checkValue(
  key: string,
  { texts, fromClass }: Subject,
  service: AnnotatedService | undefined,
  report: Reporter,
): void {
  const name = nameOf(key);
  const text = service?.texts[key] ?? texts[key];
  if (name === undefined || text === undefined) return;
  const object = bearerOf(key, service);
  check(name, { key, text, object }, key in fromClass.imposed ? fromClass.reporterFor(key, report) : report);
}

const hasHttps = ({ ports }: Subject): boolean => ports.some(isHttps);
const createsAlb = ({ context }: Subject): boolean => context.live.length === 0;

/** For some annotations of an ALB, a listener or an Ingress, the condition for reading them. The others are always read. */
const READ_ONLY_IF: { readonly [N in Name]?: (subject: Subject, key: string) => boolean } = {
  // Without listen-ports, a certificate is what makes an Ingress listen on HTTPS and not on HTTP.
  "certificate-arn": (subject) => hasHttps(subject) || !declared("listen-ports", [subject.texts]),
  "ssl-policy": hasHttps,
  "listener-attributes.*": ({ ports }, key) =>
    ports.some((port) => key === `listener-attributes.${suffixOf(port)}`),
  "load-balancer-name": createsAlb,
  "customer-owned-ipv4-pool": createsAlb,
  "wafv2-acl-arn": ({ texts }) => !declared("wafv2-acl-name", [texts]),
  "security-group-prefix-lists": ({ texts }) => !declared("security-groups", [texts])?.length,
  "manage-backend-security-group-rules": ({ context }) =>
    context.group.members.some(({ ingress }) => "security-groups" in textsOf(ingress)),
  "use-regex-path-match": ({ ingress }) =>
    ingress.rules.some(({ paths }) => paths.some(({ pathType }) => pathType === "ImplementationSpecific")),
};

/** Checks the annotations that are not specific to a backend or rule. Gives the texts without the unread invalid ones. */
export function checkOwnValues(subject: Subject): Texts {
  const { texts, context, report } = subject;
  const kept = Object.entries(texts).filter(([key]) => {
    const name = nameOf(key);
    if (name === undefined || ["backend", "rule"].includes(annotations[name].scope)) return true;
    const isUnread = (): boolean =>
      isSwitchedOff(name, context.settings) || READ_ONLY_IF[name]?.(subject, key) === false;
    const isValid = declared(name, [texts], key.slice(name.length - 1)) !== undefined;
    if (!isValid && isUnread()) return false;
    checkValue(key, subject, undefined, report);
    return true;
  });
  return Object.fromEntries(kept);
}

/** Warns of each bad value that has no diagnostic yet, and so was never read. */
export function warnOfUnreadValues(subject: Subject, services: readonly AnnotatedService[]): void {
  const { ingress, report } = subject;
  const placeOf = ({ object = `Ingress ${keyOf(ingress)}`, field }: Problem): string =>
    `${object} ${formatField(field)}`;
  const reported = new Set(report.diagnostics.map(placeOf));
  const effect = "Nothing reads this value now.";
  const asWarnings: Reporter = {
    error(problem) {
      if (!reported.has(placeOf(problem))) report.warn({ ...problem, effect });
    },
    warn: () => undefined,
  };
  for (const service of [undefined, ...services])
    for (const key of Object.keys((service ?? subject).texts)) checkValue(key, subject, service, asWarnings);
}
