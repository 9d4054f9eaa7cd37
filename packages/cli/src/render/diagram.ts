// A Mermaid flowchart: listeners, then hosts, then rules, then what answers.
import { withMergedRules, type Action } from "@albedo/model";
import type { Alb } from "../desired/alb.ts";
import {
  answerWords,
  destinationName,
  destinationsOf,
  LEFT_TO_OWNER,
  listenerName,
  matchWords,
  stepsBefore,
} from "../desired/words.ts";
import { titleOf } from "../output/names.ts";
import { mermaidLabel } from "./mermaid.ts";
import { show } from "../output/text.ts";

const SHAPES = {
  listener: ["([", "])"],
  host: ["[", "]"],
  rule: ["(", ")"],
  backend: ["[[", "]]"],
  answer: ["{{", "}}"],
} as const;

export function diagramOf(albs: readonly Alb[]): string[] {
  return ["flowchart LR", ...albs.flatMap((alb, index) => subgraphOf(alb, `alb${index + 1}`))];
}

function subgraphOf({ group, spec }: Alb, prefix: string): string[] {
  const lines = new Set<string>();
  // Node ids are sequence numbers, so that a user's text appears only in labels, where it is escaped.
  const ids = new Map<string, string>();
  /** Nodes of one shape, scope and text are one node. */
  const node = (shape: keyof typeof SHAPES, scope: string, ...text: readonly string[]): string => {
    const [open, close] = SHAPES[shape];
    const drawn = open + mermaidLabel(...text) + close;
    const id = ids.get(scope + drawn) ?? `${prefix}_${ids.size + 1}`;
    ids.set(scope + drawn, id);
    lines.add(id + drawn);
    return id;
  };
  const edge = (from: string, to: string, label?: string): void => {
    lines.add(`${from} -->${label === undefined ? "" : `|${mermaidLabel(label)}|`} ${to}`);
  };
  const drawAnswer = (from: string, actions: readonly Action[]): void => {
    const destinations = destinationsOf(actions, spec);
    if (destinations.length === 0) edge(from, node("answer", "", show(answerWords(actions, spec))));
    for (const each of destinations) {
      const share = each.percent === 100 ? undefined : `${each.percent}%`;
      edge(from, node("backend", "", destinationName(each)), share);
    }
  };

  for (const listener of withMergedRules(spec).listeners) {
    const name = listenerName(listener);
    const entry = node("listener", "", name);
    for (const [index, rule] of listener.rules.entries()) {
      const { hosts, rest } = matchWords(rule.conditions);
      const host = node("host", name, hosts);
      const match = node("rule", name, `rule ${index + 1}`, rest, ...stepsBefore(rule));
      edge(entry, host);
      edge(host, match);
      drawAnswer(match, rule.actions);
    }
    const { defaultActions: actions } = listener;
    const label = listener.rules.length > 0 ? "otherwise" : "every request";
    const fallback = node("rule", name, label, ...stepsBefore({ actions }));
    edge(entry, fallback);
    if (spec.attachment) edge(fallback, node("answer", "", LEFT_TO_OWNER));
    else drawAnswer(fallback, actions);
  }
  const title = mermaidLabel(
    `ALB ${titleOf(group)}, ${spec.attachment ? `attached to ${spec.loadBalancer.name}` : spec.loadBalancer.scheme}`,
  );
  const body = ["direction LR", ...lines].map((line) => `    ${line}`);
  return [`  subgraph ${prefix}[${title}]`, ...body, "  end"];
}
