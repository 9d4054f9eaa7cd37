import type { Contribution } from "../contribution.ts";
import { diagnose, type Diagnostic, type Hold, type Problem } from "../diagnostic.ts";
import type { IngressKey } from "../spec.ts";

export type Objection = Diagnostic | Hold;

export interface Fault {
  /** A contribution's part in it, or "" for none. A new version is to blame when its part differs. */
  readonly partOf: (contribution: Contribution) => string;
  readonly objection: (ingress: IngressKey) => Objection;
}

export function fault(partOf: Fault["partOf"], problem: Problem): Fault {
  return { partOf, objection: (ingress) => diagnose("error", ingress, problem) };
}
