import type { Handle } from "@albedo/engine";
import type { Tags } from "@albedo/model";
import type { OfferedRange } from "../../rules/priorities.ts";
import type { WantedScope } from "../kind.ts";
import type { Owners } from "../owners.ts";
import type { InheritedKeys } from "../reset.ts";
import type { DigestedRule } from "./client-secrets.ts";

export interface WantedRule extends DigestedRule {
  /** Undefined when rules are not tagged. */
  readonly tags: Tags | undefined;
  /** The key of the tag that gets the priority when the rule is created. */
  readonly resourceTag?: string;
  readonly removableTags: readonly string[];
  readonly askedBy: readonly string[];
  /** Present if it was merged from several rules. */
  readonly parts?: readonly Pick<WantedRule, "conditions" | "askedBy">[];
}

export interface LiveRule extends DigestedRule {
  readonly handle: string;
  readonly priority: number;
  readonly tags: Tags | undefined;
}

interface Common {
  readonly listener: Handle;
  readonly port: number;
  readonly defaultRule: DigestedRule;
}

export interface WantedRoutes extends Common {
  readonly wanted: readonly WantedRule[];
  /** The member whose default backend it is. */
  readonly defaultAskedBy?: readonly string[];
  /** How many more rules the listener may have for a moment. */
  readonly room?: number;
  /** The rules must have the priorities 1, 2, 3. */
  readonly isDense?: boolean;
  readonly compaction?: WantedScope["compaction"];
  /** The tags that show a new rule to be the stack's. Present under compaction. */
  readonly identity?: Pick<WantedRule, "tags" | "resourceTag">;
  /** When given, a live rule is kept unless it forwards to these target groups alone. */
  readonly explained?: readonly string[];
}

/** The optional fields are absent for a listener that is yet to be created. */
export interface LiveRoutes extends Common {
  readonly rules: readonly LiveRule[];
  readonly loadBalancer?: string;
  readonly inherited?: InheritedKeys;
  readonly owners?: Owners;
  /** Present on an attached listener. `rules` then has only the stack's, and `defaultRule` has no actions. */
  readonly range?: OfferedRange;
}
