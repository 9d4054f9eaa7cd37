import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../support/terminal.ts";
import { counted, tally } from "./report.ts";

const PATIENCE_MS = 120_000;
const POLL_MS = 2000;

/** Prints what the scenario finds as it goes, and remembers whether anything failed. */
export class Findings {
  hasPassed = true;

  note(title: string, items: readonly string[]): void {
    for (const line of counted(title, items, tally)) say(`  ${line}`);
  }

  /** Passes if there is no fault. */
  expectNone(title: string, faults: readonly string[]): void {
    this.hasPassed &&= faults.length === 0;
    this.note(faults.length === 0 ? title : `FAILED: ${title}`, faults);
  }

  /** Passes if the faults go away within two minutes. */
  async expectNoneSoon(title: string, faultsNow: () => Promise<readonly string[]>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    let faults: readonly string[];
    while ((faults = await faultsNow()).length > 0 && performance.now() < deadline) await sleep(POLL_MS);
    this.expectNone(title, faults);
  }

  expect(claim: string, isTrue: boolean): void {
    this.hasPassed &&= isTrue;
    say(`  ${isTrue ? claim : `FAILED: ${claim}`}: ${isTrue ? "yes" : "no"}`);
  }
}
