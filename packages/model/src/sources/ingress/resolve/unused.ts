// Warnings about annotations that have no effect, whatever the Ingress's siblings set.

import { uniq } from "es-toolkit";
import type { Problem } from "../../../spec/diagnostic.ts";
import { isHttps, suffixOf } from "../../../spec/ports.ts";
import type { Settings } from "../../../spec/settings.ts";
import { nearest } from "../../../spec/text.ts";
import { listenPortsWithHttps } from "../advice/listen-ports.ts";
import { areValid, declared, nameOf, unusedAnnotation, type Texts } from "../annotations/read.ts";
import { annotations, type Name } from "../annotations/table.ts";
import { backendsOf, servicePortsOf, USE_ANNOTATION } from "../references.ts";
import type { Subject } from "./subject.ts";

const MOST_SUFFIXES_SHOWN = 5;
/** A limit on cost: each unmatched suffix is compared with every backend's name, to suggest the nearest. */
const MOST_STRAYS_SHOWN = 20;

interface Family {
  readonly suffixes: readonly string[];
  readonly what: string;
}

/** The flag that makes the controller ignore an annotation. */
const SWITCHES: { readonly [N in Name]?: readonly [isOn: (settings: Settings) => boolean, flag: string] } = {
  "wafv2-acl-arn": [({ enableWafv2 }) => enableWafv2, "--enable-wafv2"],
  "wafv2-acl-name": [({ enableWafv2 }) => enableWafv2, "--enable-wafv2"],
  "shield-advanced-protection": [({ enableShield }) => enableShield, "--enable-shield"],
  "minimum-load-balancer-capacity": [
    ({ featureGates }) => featureGates.LBCapacityReservation,
    "the feature gate LBCapacityReservation",
  ],
};

export function isSwitchedOff(name: Name, settings: Settings): boolean {
  return SWITCHES[name]?.[0](settings) === false;
}

export function unusedIn(subject: Subject): Problem[] {
  const { texts, fromClass, context } = subject;
  const families = familiesOf(subject);
  let strays = 0;
  const ofNames = Object.keys(texts).flatMap((key) => {
    const name = nameOf(key);
    if (name === undefined) return [];
    const family = families[name];
    if (family) {
      const isStray = !family.suffixes.includes(key.slice(name.length - "*".length));
      return isStray && ++strays <= MOST_STRAYS_SHOWN ? straySuffix(key, name, family, subject) : [];
    }
    if (!isSwitchedOff(name, context.settings)) return [];
    const reason = `the controller runs with ${SWITCHES[name]?.[1]} off`;
    return [{ ...unusedAnnotation(key, reason, "Remove it, or switch that on."), ...fromClass.placeOf(key) }];
  });
  const overruled =
    fromClass.subnetTags && "subnets" in texts
      ? [unusedAnnotation("subnets", "the class's parameters select the subnets", "Remove it.")]
      : [];
  return [...ofNames, ...overruled, ...(hasKnownPorts(texts) ? unusedTls(subject) : [])];
}

/** False if the annotation that decides the Ingress's ports is invalid. */
export function hasKnownPorts(texts: Texts): boolean {
  return areValid(texts, "listen-ports" in texts ? "listen-ports" : "certificate-arn");
}

function familiesOf({ ingress, texts, ports }: Subject): { readonly [N in Name]?: Family } {
  const routed = {
    suffixes: backendsOf({ rules: ingress.rules }).map(({ name }) => name),
    what: "backend of a path",
  };
  return {
    "conditions.*": routed,
    "transforms.*": routed,
    "actions.*": {
      suffixes: backendsOf(ingress).flatMap(({ name, port }) => (port === USE_ANNOTATION ? [name] : [])),
      what: `backend whose port is ${USE_ANNOTATION}`,
    },
    "target-control-port.*": {
      suffixes: servicePortsOf(ingress).map(({ name, port }) => `${name}.${port}`),
      what: "Service and port of this Ingress",
    },
    ...(areValid(texts, "listen-ports") && {
      "listener-attributes.*": { suffixes: ports.map(suffixOf), what: "listener of this Ingress" },
    }),
  };
}

function straySuffix(
  key: string,
  name: Name,
  { suffixes, what }: Family,
  { ingress, texts }: Subject,
): Problem[] {
  const stem = name.slice(0, -"*".length);
  const suffix = key.slice(stem.length);
  const unused = (fix: string): Problem[] => [unusedAnnotation(key, `it names no ${what}`, fix)];
  if (name === "actions.*" && backendsOf(ingress).some((backend) => backend.name === suffix))
    return unused(`Set the port of backend ${suffix} to "name: ${USE_ANNOTATION}", or remove it.`);
  // Renaming it to an annotation that is there already would replace that one.
  const free = uniq(suffixes).filter((each) => !(stem + each in texts));
  const meant = nearest(suffix, free) ?? free.slice(0, MOST_SUFFIXES_SHOWN).join(" or ");
  return unused(meant ? `End its name with ${meant}, or remove it.` : "Remove it.");
}

function unusedTls({ ingress, texts, fromClass, ports }: Subject): Problem[] {
  const secure = ports.filter(isHttps).map(({ port }) => port);
  if (secure.length > 0) {
    return (declared("mutual-authentication", [texts]) ?? [])
      .filter(({ port }) => !secure.includes(port))
      .slice(0, MOST_SUFFIXES_SHOWN)
      .map(({ port }) => {
        const reason = "this Ingress has no HTTPS listener there";
        const fix = `Correct the port, or set ${listenPortsWithHttps(ports, port)}.`;
        return unusedAnnotation("mutual-authentication", reason, fix, `The entry for port ${port}`);
      });
  }
  const reason = "this Ingress has no HTTPS port";
  const open = `set ${listenPortsWithHttps(ports)}`;
  const ofAnnotations = Object.entries(annotations)
    .filter(([name, { scope }]) => scope === "tls" && name in texts && !(name in fromClass.imposed))
    .map(([name]) => unusedAnnotation(name, reason, `Remove it, or ${open}.`));
  if (ingress.tlsHosts.length === 0) return ofAnnotations;
  const message = `spec.tls has no effect, because ${reason}.`;
  const fix =
    `To serve HTTPS, ${open}. An ALB does not read the Secret, so ACM must have a certificate for each host, ` +
    "certificate-arn must name one, or albedo.ingress/import-tls must import the Secret. If TLS ends before the ALB, remove spec.tls.";
  return [...ofAnnotations, { code: "UnusedTls", field: ["spec", "tls"], message, fix }];
}
