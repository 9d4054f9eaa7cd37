// The type of a row in the annotation table, and a helper for each scope.

import type { MergeRule } from "../../../spec/merge-rules.ts";
import type { Settings } from "../../../spec/settings.ts";
import { ruleOf, unset, type SettingName, type ValueOf } from "../../../spec/shared-settings.ts";
import type { Parser } from "../../../spec/syntax.ts";
import type { TextMap } from "../../../spec/text.ts";

export const ROUTE_KINDS = ["HTTPRoute", "GRPCRoute"] as const;
/** The kinds that give a Gateway's stack its members. */
export const GATEWAY_MEMBER_KINDS = ["Gateway", "ListenerSet", ...ROUTE_KINDS] as const;

export type AnnotatedKind =
  | "Ingress"
  | "Service"
  | "IngressClass"
  | "GatewayClass"
  | (typeof GATEWAY_MEMBER_KINDS)[number];

export interface Row<T, Default> {
  /** Parses and validates the annotation's text. */
  readonly value: Parser<T>;
  /** Gives the value of an absent annotation, from the controller's flags. */
  readonly default: (settings: Settings) => Default;
  /** The default in words, where it is not one value or does not print as it is typed. */
  readonly otherwise?: string;
  /** The flag that sets the default. */
  readonly flag?: string;
  /**
   * What the annotation affects: the whole ALB, the Ingress's listeners, its HTTPS listeners, the Ingress alone, a target
   * group, or a rule. The last two are checked only when a target group or rule reads them, as in LBC.
   * Only an IngressClass may have a row of the scope "class".
   */
  readonly scope: "group" | "port" | "tls" | "ingress" | "backend" | "rule" | "class";
  /** On any other kind the annotation gets a warning. Only Albedo's own annotations can be on the Gateway API's kinds. */
  readonly on: readonly AnnotatedKind[];
  /** What it does on the Gateway API's kinds. The reference page demands it of each row that is on one. */
  readonly forGateways?: string;
  /** These two are present if the annotation gives a setting that members share. */
  readonly setting?: SettingName;
  readonly merge?: MergeRule<T>;
  /** Marks a limit that a class sets, and gives the stricter of two classes' values. */
  readonly strictest?: (one: T, other: T) => T;
  /** The annotation without which this one has no effect on a class. */
  readonly needs?: string;
  readonly summary: string;
  readonly example: string;
  /** What the example puts for the `*` in the name. */
  readonly exampleSuffix?: string;
  /** The other annotations that the example needs. */
  readonly exampleNeeds?: TextMap;
}

type Own<T, Default> = Omit<Row<T, Default>, "scope" | "on" | "default" | "setting" | "merge"> &
  Partial<Pick<Row<T, Default>, "on" | "default">>;

/** An annotation that gives a shared setting. The setting's rule has the default, the scope and the merge rule. */
export function ofSetting<Setting extends SettingName>(
  setting: Setting,
  row: NoInfer<Omit<Own<NonNullable<ValueOf<Setting>>, never>, "default">>,
): Row<NonNullable<ValueOf<Setting>>, ValueOf<Setting>> {
  return { on: ["Ingress"], setting, ...ruleOf(setting), ...row };
}

export const ofIngress = inScope("ingress", ["Ingress"]);
/** An annotation of one target group. If both the Service and the Ingress have it, the Service's value applies. */
export const ofBackend = inScope("backend", ["Ingress", "Service"]);
export const ofRule = inScope("rule", ["Ingress"]);
/**
 * An annotation that only an IngressClass may have. class.ts has the functions that read it:
 * - `classValue(name, group.classes)` gives the value for a whole group.
 * - `classValue(name, classesBinding(member, group))` gives a limit on one member. Give such a row `strictest`.
 * Either may be `unreadable`. Every member then has an error and keeps its last accepted version, so the caller only has
 * to leave as it is whatever does not come from those versions.
 *
 * To let a class have an Ingress's annotation, add "IngressClass" to that row's `on`. The class then gives the default,
 * or imposes its value if the scope is "group". `Subject.texts` has the result, and `memberReader` gives it elsewhere.
 */
export const ofClass = inScope("class", ["IngressClass"]);

/** In a row with no `default`, an absent annotation reads as undefined. */
function inScope(
  scope: Row<unknown, unknown>["scope"],
  on: readonly AnnotatedKind[],
): <T, const Default extends T | undefined = undefined>(row: Own<T, Default>) => Row<T, Default> {
  return (row) => ({ scope, on, default: unset as () => never, ...row });
}
