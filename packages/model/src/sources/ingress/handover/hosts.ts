// The host conditions that LBC would not keep if it got the group.
import { hostText, hostValuesOf, isPlainHost, ONE_LABEL } from "../../../routing/hosts.ts";
import { isRegex } from "../../../routing/matches.ts";
import { describeMember } from "../../../spec/member.ts";
import { quote } from "../../../spec/text.ts";
import type { Build } from "../../../stack/build.ts";

/** One sentence or two for each Ingress, with the fix. */
export function hostsLostUnderLbc({ accepted, spec }: Pick<Build, "accepted" | "spec">): string[] {
  const ofRegexes = Object.values(accepted).flatMap(({ member, rules }) => {
    const hosts = rules
      .flatMap(({ conditions }) => conditions.filter(isRegex))
      .flatMap((condition) => hostValuesOf(condition).patterns);
    const unusual = hosts.map(hostText).find((host) => !isPlainHost(host));
    if (unusual !== undefined)
      return `${describeMember(member)} has the host ${quote(unusual)}, which LBC cannot deploy. Remove that host.`;
    return hosts.some((host) => host.startsWith(ONE_LABEL))
      ? `${describeMember(member)} has strict wildcards, which LBC would widen. Set albedo.ingress/strict-wildcards to "false".`
      : [];
  });
  const rules = (spec?.listeners ?? []).flatMap((listener) => listener.rules);
  const owners = new Set(rules.flatMap((rule) => (rule.isForOwnedHost ? rule.askedBy : [])));
  const ofOwners = [...owners].map(
    (member) =>
      `${describeMember(member)} has a host that LBC would let another namespace's wider rule take. Narrow that rule, or share the host.`,
  );
  return [...ofRegexes, ...ofOwners];
}
