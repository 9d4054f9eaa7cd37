// What IngressClasses and Ingresses say about who may serve a host.

import { uniq } from "es-toolkit";
import { ownableHost } from "../../routing/hosts.ts";
import { append, rememberWeakly } from "../../spec/collections.ts";
import type { HostClaim, HostRules } from "../../spec/host-ownership.ts";
import { keyOf, type Annotated } from "../../spec/objects.ts";
import type { Parsed } from "../../spec/syntax.ts";
import { namespacesGiven } from "../../stack/hosts/claims.ts";
import { declared, textsOf } from "./annotations/read.ts";
import { HOST_OWNERS, hostRows, SHARE_ALL_HOSTS, SHARE_HOSTS } from "./annotations/rows/hosts.ts";
import { kubernetesHost } from "../common/conditions.ts";
import type { Group } from "./groups.ts";
import type { Ingress } from "./objects.ts";

/** An entry that cannot be read is reported elsewhere. The other entries still count, or one typo would free every host. */
function entriesOf<T>(text: string | undefined, parseOne: (item: string) => Parsed<readonly T[]>): T[] {
  return (text ?? "").split(",").flatMap((item) => {
    const parsed = parseOne(item);
    return "value" in parsed ? parsed.value : [];
  });
}

const rulesOfClass = rememberWeakly((found: Annotated): HostRules => ({
  owners: entriesOf(textsOf(found)[HOST_OWNERS], hostRows[HOST_OWNERS].value),
  sharedWith: entriesOf(textsOf(found)[SHARE_ALL_HOSTS], hostRows[SHARE_ALL_HOSTS].value),
}));

/** All of Albedo's classes count for every group. Otherwise a tenant could take a host by picking another class. */
export function hostRulesOf(classes: readonly Annotated[]): HostRules | undefined {
  const all = classes.map(rulesOfClass).filter((it) => it.owners.length + it.sharedWith.length > 0);
  if (all.length <= 1) return all[0];
  return { owners: all.flatMap((it) => it.owners), sharedWith: uniq(all.flatMap((it) => it.sharedWith)) };
}

/** The listed hosts that may be pointed at the group's ALB before their owners serve them. An Ingress's own ALB gets none. */
export function protectedHostsOf({ id, classes = [] }: Group): string[] {
  return id.includes("/") ? [] : uniq(classes.flatMap(listedHostsOf));
}

export function listedHostsOf(ofClass: Annotated): string[] {
  return rulesOfClass(ofClass).owners.map(({ host }) => host);
}

function ownable(hosts: readonly (string | undefined)[]): string[] {
  return uniq(hosts).flatMap((text) => {
    const host = kubernetesHost(text ?? "");
    return "value" in host ? (ownableHost(host.value) ?? []) : [];
  });
}

/** The hosts for which external-dns makes records. */
export const namedHostsOf = rememberWeakly(({ rules, tlsHosts }: Ingress) =>
  ownable([...rules.map(({ host }) => host), ...tlsHosts]),
);

/** For a group with no record, such as one of LBC's. Only a controller can write the status that counts as evidence. */
export function presumedClaims({ members }: Group): Map<string, HostClaim[]> {
  const claims = new Map<string, HostClaim[]>();
  for (const { ingress } of members) {
    if (ingress.published.length === 0 || ingress.deleting) continue;
    const grants = declared(SHARE_HOSTS, [textsOf(ingress)]);
    for (const host of ownable(ingress.rules.map((it) => it.host))) {
      const sharedWith = namespacesGiven(host, grants);
      append(claims, host, { host, member: keyOf(ingress), standing: "presumed", sharedWith });
    }
  }
  return claims;
}
