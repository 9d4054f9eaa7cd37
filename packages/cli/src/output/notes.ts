// Errors and warnings, from the files or from the model, as people read them.
import { describeMember, formatField, type Diagnostic } from "@albedo/model";
import { bold, counted, cyan, dim, indented, joined, paragraphs, red, yellow, type Text } from "./text.ts";

export interface Position {
  readonly file: string;
  /** From 1. Absent when the whole file is meant. */
  readonly line?: number;
}

/** An error or warning. Every `Diagnostic` is a note. A note has a position if its object came from a file. */
export interface Note
  extends
    Pick<Diagnostic, "severity" | "code" | "message" | "fix" | "effect">,
    Partial<Pick<Diagnostic, "ingress" | "object" | "field">>,
    Partial<Position> {}

export function hasErrors(notes: readonly Note[]): boolean {
  return notes.some(({ severity }) => severity === "error");
}

export function placeOf({ file, line }: Partial<Position>): string {
  return [file, line].filter((part) => part !== undefined).join(":");
}

export function noteLines(notes: readonly Note[]): Text[] {
  return paragraphs(
    notes.map((note) => {
      const { severity, code, message, fix, effect, ingress, object, field = [] } = note;
      const user = ingress && object !== describeMember(ingress) && `for ${describeMember(ingress)}`;
      const subject = [object, formatField(field), user].filter(Boolean).join(", ");
      const where = [...(note.file ? [cyan(placeOf(note))] : []), ...(subject ? [dim(subject)] : [])];
      return [
        [bold((severity === "error" ? red : yellow)(severity)), " ", dim(code), ": ", bold(message)],
        ...indented([where.length > 0 && joined(where, "  "), effect, ["Fix: ", fix]]),
      ];
    }),
  );
}

/** Such as "1 error, 0 warnings". */
export function noteCounts(notes: readonly Note[]): Text {
  const errors = notes.filter(({ severity }) => severity === "error").length;
  const tally = (count: number, noun: string, colour: typeof red): Text =>
    count > 0 ? colour(counted(count, noun)) : `no ${noun}s`;
  return [tally(errors, "error", red), ", ", tally(notes.length - errors, "warning", yellow)];
}

/** For an error that has no object, code or fix. */
export function errorLine(message: string): Text {
  return [bold(red("error")), ": ", message];
}
