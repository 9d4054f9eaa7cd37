// Among files, no host was served first. So each stack is told what the others ask for, and all pick the same owner.
import * as model from "@albedo/model";
import type { Built, Requested } from "./alb.ts";

/** Builds each stack, and then once more if it names a host that another stack names too. */
export function builtWithHosts(
  all: readonly Requested[],
  build: (stack: model.Stack, hosts: model.HostFacts) => model.Build,
): Built[] {
  const byHost = new Map<string, { readonly stack: model.Stack; readonly claim: model.HostClaim }[]>();
  const alone = all.map((requested) => {
    const { stack } = requested;
    const asked = new Set<string>();
    const elsewhere = (host: string): model.HostClaim[] => {
      asked.add(host);
      return [];
    };
    const first = build(stack, { elsewhere });
    const created = new Map(stack.members.map(({ id, createdAt }) => [id, createdAt]));
    for (const [host, claims] of model.recordedClaims(first)) {
      const known = byHost.get(host) ?? [];
      byHost.set(host, known);
      for (const it of claims)
        known.push({ stack, claim: { ...it, standing: "asking", createdAt: created.get(it.member) } });
    }
    return { requested, first, asked };
  });
  return alone.map(({ requested, first, asked }) => {
    const { stack } = requested;
    const elsewhere = (host: string): model.HostClaim[] =>
      (byHost.get(host) ?? []).flatMap((it) => (it.stack === stack ? [] : it.claim));
    const isContested = [...asked].some((host) => elsewhere(host).length > 0);
    return { ...requested, build: isContested ? build(stack, { elsewhere }) : first };
  });
}
