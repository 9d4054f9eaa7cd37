// The settings of an ALB and its listeners, which all members share: the type, default and merge rule of each.

import { memoize } from "es-toolkit";
import type { LoadBalancerSpec, MutualAuthentication } from "./alb.ts";
import {
  byKey,
  byKeyUnlessContested,
  byPort,
  mustAgree,
  mustAgreeUnlessEmpty,
  sameSet,
  union,
  type MergeRule,
} from "./merge-rules.ts";
import { suffixOf, type ListenPort } from "./ports.ts";
import type { Settings } from "./settings.ts";
import { lookUp, type TextMap } from "./text.ts";

export type PortAuthentication = MutualAuthentication & { readonly port: number };

/** The value that removes the ALB's web ACL. With no value at all, an existing web ACL is left alone. */
export const NO_WEB_ACL = "none";
/** The only key of the `capacity` setting. */
export const CAPACITY_UNITS = "CapacityUnits";

export interface SettingRule<T> {
  /** Who shares the value: all members, the members on one port, or the members on one HTTPS port. */
  readonly scope: "group" | "port" | "tls";
  readonly merge: MergeRule<NonNullable<T>>;
  readonly default: (flags: Settings) => T;
}

function rule<T>(
  scope: SettingRule<T>["scope"],
  merge: NoInfer<SettingRule<T>["merge"]>,
  fallback: (flags: Settings) => T,
): SettingRule<T> {
  return { scope, merge, default: fallback };
}

export const unset = (): undefined => undefined;
export const noItems = (): readonly string[] => [];
export const noEntries = (): readonly never[] => [];
export const noKeys = (): TextMap => ({});

const rules = {
  loadBalancerName: rule<string | undefined>("group", mustAgree, unset),
  scheme: rule("group", mustAgree, (flags) => flags.defaultScheme),
  ipAddressType: rule<LoadBalancerSpec["ipAddressType"]>("group", mustAgree, () => "ipv4"),
  subnets: rule<readonly string[] | undefined>("group", sameSet, unset),
  securityGroups: rule("group", sameSet, noItems),
  unmanagedSecurityGroups: rule("group", union, noItems),
  manageBackendRules: rule("group", mustAgree, (flags) => flags.manageBackendSecurityGroupRules),
  customerOwnedIpv4Pool: rule<string | undefined>("group", mustAgree, unset),
  ipamPool: rule<string | undefined>("group", mustAgreeUnlessEmpty, unset),
  allowsIcmp: rule("group", mustAgree, () => false),
  attributes: rule("group", byKey, noKeys),
  unmanagedAttributes: rule("group", union, noItems),
  capacity: rule("group", byKey, noKeys),
  tags: rule("group", byKeyUnlessContested, noKeys),
  webAcl: rule<string | undefined>("group", mustAgree, unset),
  /** The ARN of a web ACL that a member asked for by name. It overrides `webAcl`. */
  namedWebAcl: rule<string | undefined>("group", mustAgreeUnlessEmpty, unset),
  shield: rule<boolean | undefined>("group", mustAgree, unset),
  sslRedirect: rule<number | undefined>("group", mustAgree, unset),
  inboundCidrs: rule("port", sameSet, noItems),
  prefixLists: rule("port", sameSet, noItems),
  /** Each listener has a key of its own, which `attributesKeyOf` gives. */
  listenerAttributes: rule("port", byKey, noKeys),
  certificates: rule("tls", union, noItems),
  sslPolicy: rule("tls", mustAgree, (flags) => flags.defaultSslPolicy),
  mutualAuthentication: rule<readonly PortAuthentication[]>("tls", byPort(), noEntries),
};

export type SettingName = keyof typeof rules;
export type SettingKey = SettingName | `listenerAttributes.${string}`;
/** Includes undefined if the setting has no default. */
export type ValueOf<Key extends SettingKey> = Key extends SettingName
  ? ReturnType<(typeof rules)[Key]["default"]>
  : TextMap;

export interface Setting<Key extends SettingKey = SettingKey> {
  readonly value: NonNullable<ValueOf<Key>>;
  /** The value as the member wrote it, for a source that records text. */
  readonly text?: string;
}

/** The settings that one member gives, with the names of AWS resources turned into ids and ARNs. */
export type MemberSettings = { readonly [Key in SettingKey]?: Setting<Key> };

/** Gives a setting's merged value, or else its default. */
export type ReadSetting = <Key extends SettingKey>(key: Key) => ValueOf<Key>;

export function attributesKeyOf(listener: ListenPort): `listenerAttributes.${string}` {
  return `listenerAttributes.${suffixOf(listener)}`;
}

export function ruleOf<Key extends SettingKey>(key: Key): SettingRule<ValueOf<Key>> {
  return (lookUp<unknown>(rules, key) ?? rules.listenerAttributes) as SettingRule<ValueOf<Key>>;
}

export function entriesOf(settings: MemberSettings): [SettingKey, Setting][] {
  return Object.entries(settings) as [SettingKey, Setting][];
}

/** Undefined if none of the members gives the setting. */
export function mergedValue<Key extends SettingKey>(
  key: Key,
  members: readonly MemberSettings[],
): NonNullable<ValueOf<Key>> | undefined {
  const [first, ...others] = members
    .map((settings) => (settings[key] as Setting<Key> | undefined)?.value)
    .filter((value) => value !== undefined);
  return first === undefined || others.length === 0 ? first : ruleOf(key).merge.combine(first, others);
}

export function settingsReader(members: readonly MemberSettings[], flags: Settings): ReadSetting {
  return memoize((key: SettingKey) => mergedValue(key, members) ?? ruleOf(key).default(flags)) as ReadSetting;
}

/** The ARN of the web ACL, `NO_WEB_ACL`, or undefined if no member asks for either. */
export function webAclOf(read: ReadSetting): string | undefined {
  return read("namedWebAcl") || read("webAcl");
}

/** The CIDRs and prefix lists that may reach a listener. With none, every client may. */
export function allowedSources(read: ReadSetting): string[] {
  return [...read("inboundCidrs"), ...read("prefixLists")];
}
