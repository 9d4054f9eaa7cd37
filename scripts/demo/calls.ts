import type { Sandbox } from "@albedo/sandbox";
import { say } from "../support/terminal.ts";

/** Runs `action`, printing each AWS write as it happens, and then the number of reads. */
export async function showingCalls({ aws }: Sandbox, action: () => Promise<void>): Promise<void> {
  const first = aws.calls.length;
  const stop = aws.onCall(({ write, operation, input, error }) => {
    if (write) say(`  AWS  ${operation.padEnd(30)} ${error ? `(${error})` : detailOf(input)}`.trimEnd());
  });
  await action().finally(stop);
  const calls = aws.calls.slice(first);
  const writes = calls.filter(({ write }) => write).length;
  say(`  writes: ${writes}, reads: ${calls.length - writes}`);
}

interface Shown {
  readonly Name?: string;
  readonly GroupName?: string;
  readonly Port?: number;
  readonly Priority?: number;
  readonly Attributes?: readonly { Key: string; Value: string }[];
  readonly Targets?: readonly { Id: string; Port: number }[];
  readonly IpPermissions?: readonly { FromPort: number; ToPort: number }[];
}

// Only these fields are shown: others can hold secrets.
function detailOf({ Name, GroupName, Port, Priority, Attributes, Targets, IpPermissions }: Shown): string {
  const lists = [
    ...(Attributes ?? []).map(({ Key, Value }) => `${Key}=${Value}`),
    ...(Targets ?? []).map((target) => `${target.Id}:${target.Port}`),
    ...(IpPermissions ?? []).map(
      ({ FromPort, ToPort }) => `tcp ${FromPort}${ToPort === FromPort ? "" : `-${ToPort}`}`,
    ),
  ];
  return Name ?? GroupName ?? (Port ? `port ${Port}` : Priority ? `priority ${Priority}` : lists.join(" "));
}
