import type { AlbSpec } from "@albedo/model";
import { answerWords, listenerName, matchWords, stepsBefore } from "../desired/words.ts";
import { argumentOf } from "../output/names.ts";
import { placeOf } from "../output/notes.ts";
import {
  abridged,
  bold,
  counted,
  cyan,
  dim,
  indented,
  magenta,
  paragraphs,
  red,
  table,
  titled,
  type Text,
} from "../output/text.ts";
import { certificateRows } from "./certificates.ts";
import type { Explanation, RuleReport } from "./explanation.ts";
import type { UrlRequest } from "./request.ts";

const MAX_MISSES_SHOWN = 5;

export function explanationLines(request: UrlRequest, explanation: Explanation, spec?: AlbSpec): Text[] {
  const { method, protocol, host, path, sourceIp } = request;
  const { group, gateway, gatewayListener, route, listener, rule, ownership, outcome, otherGroups } =
    explanation;
  const rows: (readonly [string, Text])[] = [];
  if (gateway) rows.push(["Gateway", gateway]);
  else if (group !== null)
    rows.push(["ALB", spec?.attachment ? `${group}, attached to ${spec.loadBalancer.name}` : group]);
  if (listener)
    rows.push(["Listener", [listenerName(listener), gateway ? gatewayListenerWords(gatewayListener) : ""]]);
  rows.push(...certificateRows(explanation.certificates ?? [], gateway ? "listener" : "Ingress"));
  if (rule) {
    rows.push(["Rule", rule.position === undefined ? "the default, as no other matches" : ruleWords(rule)]);
    if (rule.ingress !== undefined) rows.push(["Ingress", originWords(rule)]);
    if (route) rows.push(["Route", originWords(rule)]);
    else if (gatewayListener) rows.push(["Route", "none of this listener's routes matches"]);
    if (rule.owner) rows.push(["Made by", originWords(rule)]);
    for (const step of stepsBefore(rule)) rows.push(["First", step]);
  }
  if (ownership) {
    const owners = `${ownership.owners.length > 1 ? "namespaces" : "namespace"} ${ownership.owners.join(", ")}`;
    rows.push([
      "Ownership",
      `${ownership.host} belongs to ${owners}, so other namespaces' rules do not get it.`,
    ]);
  }
  if (outcome.type === "forward" && rule && spec) {
    rows.push(["Backend", bold(answerWords(rule.actions, spec))]);
    if (outcome.host !== host || outcome.path !== path) rows.push(["Sent as", outcome.host + outcome.path]);
    if (outcome.mismatch) rows.push(["Protocol", red(outcome.mismatch)]);
  }
  if (outcome.type === "redirect")
    rows.push(["Answer", bold(magenta(`redirect ${outcome.status} to ${outcome.location}`))]);
  if (outcome.type === "fixed-response" && rule && spec)
    rows.push(["Answer", [bold(answerWords(rule.actions, spec)), " by the ALB itself"]]);
  if (outcome.type === "left-to-owner")
    rows.push([
      "Answer",
      "No rule of Albedo's matches, so the rules and default action of the ALB's owner decide.",
    ]);
  if (outcome.type === "unreachable") rows.push(["No answer", red(outcome.reason)]);

  const others = `${counted(otherGroups.length, "other ALB")}: ${abridged(otherGroups.map(argumentOf))}`;
  return paragraphs([
    [
      [bold(`${method} ${protocol.toLowerCase()}://${host}${path}`), sourceIp ? ` from ${sourceIp}` : ""],
      ...indented(table(rows.map(([label, text]) => [dim(label), text]))),
    ],
    spec ? missLines(explanation, spec) : [],
    otherGroups.length > 0 ? [`DNS could as well point at ${others}. Choose with --group.`] : [],
  ]);
}

function missLines({ nearMisses, listener }: Explanation, spec: AlbSpec): Text[] {
  const lines = nearMisses.slice(0, MAX_MISSES_SHOWN).flatMap((miss): Text[] => {
    const where = listener && miss.listener === listenerName(listener) ? "" : `${miss.listener}, `;
    return [
      [`${where}rule `, ruleWords(miss), dim(" → "), answerWords(miss.actions, spec)],
      ...indented([miss.reason, originWords(miss)]),
    ];
  });
  const more = nearMisses.length - MAX_MISSES_SHOWN;
  if (more > 0) lines.push(dim(`and ${more} more, in -o json`));
  return titled("Near misses", lines);
}

function gatewayListenerWords(listener: Explanation["gatewayListener"]): Text {
  if (!listener) return ", where no listener of the Gateway has this host";
  const { name, object, hostname } = listener;
  const set = object.startsWith("ListenerSet") ? ` of ${object}` : "";
  return [`, ${name}${set}`, hostname ? `, for ${hostname}` : "", "  ", cyan(placeOf(listener))];
}

function ruleWords({ position, conditions }: RuleReport): Text {
  const { hosts, rest } = matchWords(conditions);
  return `${position}: ${hosts}  ${rest}`;
}

function originWords(rule: RuleReport): Text {
  if (rule.owner)
    return `the ALB's owner${rule.owner.priority ? `, with priority ${rule.owner.priority}` : ""}`;
  if (rule.object) return [rule.object, "  ", dim(rule.field ?? ""), "  ", cyan(placeOf(rule))];
  return [rule.ingress ?? "", "  ", rule.file === undefined ? dim(rule.field ?? "") : cyan(placeOf(rule))];
}
