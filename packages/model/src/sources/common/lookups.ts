// Finding AWS resources by name. Until a fact is read, a placeholder is given.

import { groupBy, rememberWeakly } from "../../spec/collections.ts";
import { unreadable, type FactReader, type LookupFailure, type NamedResource } from "../../spec/facts.ts";
import { nearest, quote } from "../../spec/text.ts";

const NAMED = {
  trustStores: { noun: "trust store", code: "TrustStoreNotFound", api: "Elastic Load Balancing" },
  targetGroups: { noun: "target group", code: "TargetGroupNotFound", api: "Elastic Load Balancing" },
  webAcls: { noun: "regional web ACL", code: "WebAclNotFound", api: "WAFv2" },
} as const;

const byName = rememberWeakly((all: readonly NamedResource[]) => groupBy(all, ({ name }) => name));

/** How many suggestions one build may still make. Each compares the name with every name in the region, and there may be thousands. */
const suggestionsOf = rememberWeakly((_facts: FactReader) => ({ left: 20 }));

export function findArn(
  kind: keyof typeof NAMED,
  name: string,
  facts: FactReader,
): { readonly arn: string } | LookupFailure {
  if (name.startsWith("arn:")) return { arn: name };
  const { noun, code, api } = NAMED[kind];
  const fact = facts.read(kind);
  if (fact === undefined) return { arn: name };
  if ("error" in fact) return unreadable(`The ${noun}s`, api, fact.error);
  const [found] = byName(fact.value).get(name) ?? [];
  if (found) return { arn: found.arn };
  const isAffordable = suggestionsOf(facts).left-- > 0;
  const meant = isAffordable ? nearest(name, [...byName(fact.value).keys()]) : undefined;
  return {
    code,
    message: `No ${noun} is named ${quote(name)}.`,
    fix: meant === undefined ? `Correct the name, or create the ${noun}.` : `Did you mean ${quote(meant)}?`,
  };
}
