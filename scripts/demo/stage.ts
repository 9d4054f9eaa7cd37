// Output and waiting, for the demo, the comparison and the benchmark.
import { setTimeout as sleep } from "node:timers/promises";
import type { Sandbox } from "@albedo/sandbox";

const PATIENCE_MS = 40_000;
const startedAt = performance.now();

export function say(line = ""): void {
  process.stdout.write(`${line}\n`);
}

export function heading(title: string): void {
  say(`\n[${((performance.now() - startedAt) / 1000).toFixed(1).padStart(4)} s] ${title}`);
}

export async function until(
  what: string | (() => string),
  isTrue: () => boolean | Promise<boolean>,
  { patienceMs = PATIENCE_MS, pollMs = 50 } = {},
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (!(await isTrue())) {
    if (performance.now() > deadline)
      throw new Error(`Gave up waiting for ${typeof what === "string" ? what : what()}.`);
    await sleep(pollMs);
  }
}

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
