// Among files, no host was served first. So each group is told what the others ask for, and all pick the same owner.
import * as model from "@albedo/model";

interface Built {
  readonly group: model.Group;
  readonly build: model.Build;
}

/** Builds each group, and then once more if it names a host that another group names too. */
export function builtWithHosts(
  groups: readonly model.Group[],
  build: (group: model.Group, hosts: model.HostFacts) => model.Build,
): Built[] {
  const byHost = new Map<string, { readonly group: model.Group; readonly claim: model.HostClaim }[]>();
  const alone = groups.map((group) => {
    const asked = new Set<string>();
    const elsewhere = (host: string): model.HostClaim[] => {
      asked.add(host);
      return [];
    };
    const result = build(group, { elsewhere });
    const created = new Map(group.members.map(({ ingress }) => [model.keyOf(ingress), ingress.createdAt]));
    for (const [host, claims] of model.recordedClaims(result)) {
      const known = byHost.get(host) ?? [];
      byHost.set(host, known);
      for (const it of claims)
        known.push({ group, claim: { ...it, standing: "asking", createdAt: created.get(it.member) } });
    }
    return { group, build: result, asked };
  });
  return alone.map(({ group, build: first, asked }) => {
    const elsewhere = (host: string): model.HostClaim[] =>
      (byHost.get(host) ?? []).flatMap((it) => (it.group === group ? [] : it.claim));
    const isContested = [...asked].some((host) => elsewhere(host).length > 0);
    return { group, build: isContested ? build(group, { elsewhere }) : first };
  });
}
