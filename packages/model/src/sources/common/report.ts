import type { MemberId } from "../../spec/alb.ts";
import { diagnose, formatDiagnostic, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import { limits } from "../../spec/limits.ts";

export function diagnoseIngress(
  severity: Diagnostic["severity"],
  id: MemberId,
  problem: Problem,
): Diagnostic {
  return diagnose("Ingress", severity, id, problem);
}

export type Reporter = Pick<Report, "error" | "warn">;

/** Collects one member's diagnostics, so that many are shown at once and none twice. */
export class Report {
  /** The codes of all errors, including those past the limit of what is shown. */
  readonly errorCodes = new Set<string>();
  readonly #member: MemberId;
  readonly #found = new Map<string, Diagnostic>();
  readonly #counts = { error: 0, warning: 0 };

  constructor(member: MemberId) {
    this.#member = member;
  }

  get diagnostics(): Diagnostic[] {
    return [...this.#found.values()];
  }

  error(problem: Problem): void {
    this.errorCodes.add(problem.code);
    this.#add(diagnose("Ingress", "error", this.#member, problem));
  }

  warn(problem: Problem): void {
    this.#add(diagnose("Ingress", "warning", this.#member, problem));
  }

  addAll(other: Report): void {
    for (const code of other.errorCodes) this.errorCodes.add(code);
    for (const diagnostic of other.diagnostics) this.#add(diagnostic);
  }

  /** For the report on something that is not built. `effect` says why its errors do no harm. */
  addAsWarnings(other: Report, effect: string): void {
    for (const each of other.diagnostics) this.warn(each.severity === "error" ? { ...each, effect } : each);
  }

  #add(diagnostic: Diagnostic): void {
    if (this.#counts[diagnostic.severity] >= limits.diagnosticsPerMember) return;
    const text = formatDiagnostic(diagnostic);
    if (!this.#found.has(text)) this.#counts[diagnostic.severity]++;
    this.#found.set(text, diagnostic);
  }
}
