// Turns the TLS Secrets that members name into the ARNs on their listeners.

import { memoize, uniq, uniqBy } from "es-toolkit";
import { hostText } from "../routing/hosts.ts";
import type { MemberId } from "../spec/alb.ts";
import { append, rememberWeakly } from "../spec/collections.ts";
import type { Contribution } from "../spec/contribution.ts";
import { uncovered, type ImportNeeds, type Imports } from "../spec/imports.ts";
import { namespaceOf } from "../spec/member.ts";
import type { ReadSetting, SettingKey } from "../spec/shared-settings.ts";
import { hostsOf } from "./attached/hosts.ts";

export function certificatesOf(version: Contribution | undefined): readonly string[] {
  const { settings, settingsByPort } = version ?? {};
  const own = settings?.certificates?.value ?? [];
  if (!settingsByPort) return own;
  return uniq([...own, ...Object.values(settingsByPort).flatMap((it) => it.certificates?.value ?? [])]);
}

/**
 * The imports that a member serves, the default first. `before` are the certificates that it has served so far.
 * Those stay while a Secret has no import yet, and a replaced import stays while it alone covers one of the hosts.
 */
export function importedArns(
  { secrets, hosts }: Pick<NonNullable<Contribution["tls"]>, "secrets" | "hosts">,
  before: readonly string[],
  imports: Imports,
): string[] {
  const states = secrets.map((secret) => imports.stateOf(secret));
  const current = states.flatMap((state) => state.current ?? []);
  const replaced = states.flatMap((state) => state.replaced).filter(({ arn }) => before.includes(arn));
  const bare = uncovered(hosts, current);
  const needed = replaced.filter((it) => uncovered(bare, [it]).length < bare.length);
  const own = [...current, ...needed].map(({ arn }) => arn);
  if (current.length === states.length) return uniq(own);
  const outgoing = new Set(replaced.map(({ arn }) => arn));
  return uniq([...before.filter((arn) => !outgoing.has(arn)), ...own]);
}

/** The version with the ARNs that its Secrets have now. A member whose edit is refused must still get a new key type. */
export function withCurrentImports(
  version: Contribution,
  imports: Imports,
  settingOf: (arns: readonly string[]) => NonNullable<Contribution["settings"]["certificates"]>,
): Contribution {
  const { tls, settings, untightened } = version;
  if (!tls) return version;
  const before = certificatesOf(version);
  const arns = uniq([...importedArns(tls, before, imports), ...(tls.discovered ?? [])]);
  if (arns.length === 0 || arns.join() === before.join()) return version;
  return {
    ...version,
    settings: { ...settings, certificates: settingOf(arns) },
    ...(untightened && { untightened: withCurrentImports(untightened, imports, settingOf) }),
  };
}

/** Secrets with the same leaf, such as copies of one wildcard, take one place in a listener's list. */
export function withOnePerLeaf(read: ReadSetting, imports: Imports | undefined): ReadSetting {
  if (!imports) return read;
  const leafOf = (arn: string): string => imports.withArn(arn)?.fingerprints[0] ?? arn;
  return memoize((key: SettingKey) =>
    key === "certificates" ? uniqBy(read("certificates"), leafOf) : read(key),
  ) as ReadSetting;
}

/** The hosts that a version's routes name. */
export const routedHostsOf = rememberWeakly(({ rules }: Contribution): readonly string[] =>
  uniq(rules.flatMap(({ conditions }) => hostsOf(conditions).map(hostText))),
);

/** `previous` are the versions to which an edit may still be rolled back. */
export function importNeedsOf(
  inForce: readonly Contribution[],
  previous: readonly Contribution[],
  isAttached: boolean,
): ImportNeeds {
  const secrets = new Map<string, MemberId[]>();
  for (const { member, tls } of inForce)
    for (const secret of tls?.secrets ?? []) append(secrets, secret, member);
  return {
    secrets,
    arns: uniq([...inForce, ...previous].flatMap(certificatesOf)),
    hosts: uniq(inForce.flatMap((version) => [...routedHostsOf(version), ...(version.tls?.hosts ?? [])])),
    isShared: isAttached || new Set(inForce.map(({ member }) => namespaceOf(member))).size > 1,
  };
}
