// Each version makes claims, such as "port 443 is HTTPS". Two members conflict if they claim one slot differently.

import type { MemberId } from "../../spec/alb.ts";
import { rememberWeakly, uniqueBy } from "../../spec/collections.ts";
import { inGroupOrder, isRanked, redirectsToHttps, type Contribution } from "../../spec/contribution.ts";
import type { Diagnostic, Problem } from "../../spec/diagnostic.ts";
import { limits } from "../../spec/limits.ts";
import { kindOfMember, nameOfMember } from "../../spec/member.ts";
import { WHOLE } from "../../spec/merge-rules.ts";
import { isHttps, type ListenPort } from "../../spec/ports.ts";
import { entriesOf, ruleOf, type SettingKey } from "../../spec/shared-settings.ts";
import { quote } from "../../spec/text.ts";
import type { Versions } from "../admit.ts";
import type { Context } from "../context.ts";
import type { Topic, Words } from "../source.ts";
import { errorOn } from "./check.ts";

interface ConflictClaim {
  readonly member: MemberId;
  readonly text: string;
  /** What to tell this member if the rival's claim wins. */
  readonly loseTo: (rival: ConflictClaim, words: Words) => Problem;
}

type Slot = readonly (string | number)[];

const DEFAULT_BACKEND = "default backend";

/** Refuses each of the edits that loses a conflict. */
export function conflictsIn(
  inForce: Versions,
  edits: readonly Contribution[],
  context: Context,
): Diagnostic[] {
  // An unchanged value beats a changed one, which beats one that a member adds, which beats a new member's.
  const seniority = (slot: string, { member, text }: ConflictClaim): number => {
    const version = inForce.get(member);
    if (version === undefined) return 0;
    const before = claimsOf(version).get(slot);
    return before === undefined ? 1 : before.text === text ? 3 : 2;
  };
  const winners = new Map<string, ConflictClaim>();
  const versions = inGroupOrder(uniqueBy([...inForce.values(), ...edits], ({ member }) => member));
  const ignored = ignoredSlots(versions);
  for (const version of versions) {
    for (const [slot, claim] of claimsOf(version)) {
      if (ignored.has(slot)) continue;
      const rival = winners.get(slot);
      if (rival === undefined || seniority(slot, claim) > seniority(slot, rival)) winners.set(slot, claim);
    }
  }
  return edits.flatMap((edit) => {
    const lost = [...claimsOf(edit)]
      .map(([slot, claim]) => ({ claim, winner: winners.get(slot) ?? claim }))
      .filter(({ claim, winner }) => winner.text !== claim.text)
      .slice(0, limits.diagnosticsPerMember)
      .map(({ claim, winner }) => claim.loseTo(winner, context.words));
    return uniqueBy(lost, ({ message }) => message).map((problem) => errorOn(edit.member, problem, context));
  });
}

const claimsOf = rememberWeakly((version: Contribution) => {
  const { member, settings, ports, defaultBackend, targetGroups } = version;
  const claims = new Map<string, ConflictClaim>();
  const claim = (slot: Slot, text: string, loseTo: ConflictClaim["loseTo"]): void => {
    claims.set(JSON.stringify(slot), { member, text, loseTo });
  };
  const agreeOn = (topic: Topic, slot: Slot, text: string, subject: (name: string) => string): void => {
    claim([topic, ...slot], text, (rival, words) => ({
      code: words.conflictCode,
      field: words.fieldOf(topic),
      message: `${subject(words.nameOf(topic))} is ${quote(text)} on ${nameOfMember(member)} but ${quote(rival.text)} on ${nameOfMember(rival.member)}.`,
      fix: `Give both the same value, or ${words.useAnotherAlb}.`,
    }));
  };

  for (const [key, { value }] of entriesOf(settings)) {
    const { merge } = ruleOf(key);
    if (merge.toleratesConflicts) continue;
    const places = placesOf(key, ports);
    for (const [term, text] of merge.terms(value)) {
      const subject = (name: string): string => (term === WHOLE ? name : `In ${name}, ${quote(term)}`);
      for (const place of places) agreeOn(key, [place, term], text, subject);
    }
  }

  for (const { port, protocol } of ports) {
    agreeOn("ports", [port], protocol, () => `The protocol of port ${port}`);
    if (defaultBackend === undefined) continue;
    claim([DEFAULT_BACKEND, port], member, (rival, words) => ({
      code: "DefaultBackendConflict",
      field: words.fieldOf("defaultBackend"),
      message: `Both ${member} and ${rival.member} set a default backend for port ${port}.`,
      fix: "Keep it on one of them, and use a rule on the other.",
    }));
  }

  for (const { id, name, backend } of targetGroups) {
    claim(["target group", id], member, (rival, words) => ({
      code: "TargetGroupConflict",
      field: words.fieldOf("name"),
      message: `Service ${backend.service} of ${nameOfMember(member)} and a backend of ${nameOfMember(rival.member)} both get the target group id ${id}.`,
      fix: `Rename this ${kindOfMember(member, words.kind)} or that Service.`,
    }));
    // Only the sources that rank their routes let users name a target group.
    if (!isRanked(version)) continue;
    claim(["target group name", name], member, (rival, words) => ({
      code: "TargetGroupConflict",
      field: words.fieldOf("routes"),
      message: `Service ${backend.service} of ${nameOfMember(member)} and a backend of ${nameOfMember(rival.member)} both get the target group name ${name}.`,
      fix: "Give each route a targetGroupName of its own in routeConfigurations, or remove that field.",
    }));
  }
  return claims;
});

/** The slots where claims may differ, because an override or a redirect decides instead. `versions` are in order. */
function ignoredSlots(versions: readonly Contribution[]): ReadonlySet<string> {
  const redirects = versions.some(redirectsToHttps);
  const slots: Slot[] = [];
  const seen = new Set<string | number>();
  for (const { overrides = {}, ports } of versions) {
    for (const [key, { value }] of entriesOf(overrides)) {
      const places = placesOf(key, ports).filter((place) => !seen.has(place));
      for (const [term] of ruleOf(key).merge.terms(value)) slots.push(...places.map((it) => [key, it, term]));
    }
    seen.add("group");
    for (const listener of ports) {
      seen.add(listener.port);
      if (redirects && !isHttps(listener)) slots.push([DEFAULT_BACKEND, listener.port]);
    }
  }
  return new Set(slots.map((slot) => JSON.stringify(slot)));
}

function placesOf(key: SettingKey, ports: readonly ListenPort[]): (number | "group")[] {
  const { scope } = ruleOf(key);
  if (scope === "group") return [scope];
  return (scope === "tls" ? ports.filter(isHttps) : ports).map(({ port }) => port);
}
