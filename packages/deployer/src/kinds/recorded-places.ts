// Tells which members' recorded routes a merged rule holds, by its hosts and paths.
import {
  hasAllPlaces,
  keyOfConditions,
  placesOf,
  split,
  type Condition,
  type Contribution,
  type MemberId,
} from "@albedo/model";
import { uniqBy } from "es-toolkit";
import { placesOfWire } from "../rules/resize.ts";
import { toWireCondition, type RuleContent } from "../rules/wire.ts";

/** One ALB rule that a member's route would have without compaction. */
interface Part {
  readonly member: MemberId;
  readonly match: readonly Condition[];
}

export class RecordedPlaces {
  readonly #byPlace = new Map<string, Part[]>();

  constructor(versions: readonly Contribution[]) {
    for (const { member, rules } of versions) {
      const matches = rules
        .map(({ conditions }) => split(conditions))
        .flatMap((it) => ("value" in it ? it.value : []));
      for (const match of matches) {
        for (const key of placesOf(match).keys()) {
          const parts = this.#byPlace.get(key) ?? [];
          this.#byPlace.set(key, parts);
          parts.push({ member, match });
        }
      }
    }
  }

  /** The members that have a route for any of the rule's hosts and paths. */
  membersIn(rule: RuleContent): MemberId[] {
    return this.#partsNear(rule).map(({ member }) => member);
  }

  /** The rules that a live rule was merged from, as their members wrote them. Together they match what it does. */
  partsOf(rule: RuleContent): RuleContent[] {
    const places = placesOfWire(rule.conditions);
    const known = this.#partsNear(rule)
      .map(({ match }) => match)
      .filter((match) => hasAllPlaces(places, placesOf(match)));
    if (known.length === 0 && places.size === 1) return [rule];
    const others = [...places].flatMap(([key, match]) =>
      known.some((it) => placesOf(it).has(key)) ? [] : [match],
    );
    return uniqBy([...known, ...others], keyOfConditions).map((match) => ({
      ...rule,
      conditions: match.map(toWireCondition),
    }));
  }

  #partsNear({ conditions }: RuleContent): Part[] {
    return [...placesOfWire(conditions).keys()].flatMap((key) => this.#byPlace.get(key) ?? []);
  }
}
