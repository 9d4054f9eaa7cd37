import { withFields } from "./collections.ts";
import type { MemberId } from "./alb.ts";
import { describeMember } from "./member.ts";
import { visible } from "./text.ts";

export interface Diagnostic {
  readonly severity: "error" | "warning";
  /** Stable and in PascalCase: it is the Event's reason. */
  readonly code: string;
  /** The member that is told, whatever its kind. The JSON output has this key. */
  readonly ingress: MemberId;
  /** The object that holds the field, such as `Service shop/web`. */
  readonly object: string;
  /** The path to the field, such as `["metadata", "annotations", "alb.ingress.kubernetes.io/scheme"]`. */
  readonly field: readonly (string | number)[];
  readonly message: string;
  readonly fix: string;
  /** What Albedo does meanwhile. */
  readonly effect?: string;
  /** The cause is in AWS, which Albedo cannot watch, so it must check again later. */
  readonly recheck?: boolean;
}

/** A change that waits for a person. */
export interface Hold {
  readonly ingress: MemberId;
  /** The token that approves the change. Absent if only another edit can end the hold. */
  readonly token?: string;
  readonly message: string;
}

/** A diagnostic that is not yet addressed to a member. Without `object`, the field is in the member itself. */
export type Problem = Pick<Diagnostic, "code" | "field" | "message" | "fix" | "effect" | "recheck"> &
  Partial<Pick<Diagnostic, "object">>;

/** `kind` is the member's Kubernetes kind, unless its id tells that. */
export function diagnose(
  kind: string,
  severity: Diagnostic["severity"],
  id: MemberId,
  problem: Problem,
): Diagnostic {
  return withFields(problem, { severity, ingress: id, object: problem.object ?? describeMember(id, kind) });
}

export function formatDiagnostic({ object, field, message, fix, effect }: Diagnostic): string {
  const place = field.length === 0 ? object : `${object}, ${formatField(field)}`;
  const parts = [`${place}:`, message, fix, ...(effect === undefined ? [] : [effect])];
  return visible(parts.join(" ").replace(/\s*\n\s*/g, " "));
}

export function formatField(field: Diagnostic["field"]): string {
  return field
    .map((step) =>
      typeof step === "string" && /^\w+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
    )
    .join("")
    .replace(/^\./, "");
}
