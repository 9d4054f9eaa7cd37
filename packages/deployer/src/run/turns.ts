// Building or planning a large stack blocks the event loop for long. Several in a row would delay the Lease's renewal.
import { nextTurn } from "@albedo/clock";
import { type Accepted } from "@albedo/model";
import { sum } from "es-toolkit";

/** The limit on a stack's size plus its recorded rules. A smaller stack, of about ten members, takes only a few milliseconds. */
const LARGE = 60;

let lastTurn: Promise<unknown> = Promise.resolve();

/** For a large stack, waits for a turn of the event loop that no other large stack shares. */
export async function awaitTurn(size: number, accepted: Accepted = {}): Promise<void> {
  const recorded = Object.values(accepted).map(({ rules, ports }) => rules.length * ports.length);
  if (size + sum(recorded) < LARGE) return;
  lastTurn = lastTurn.then(nextTurn);
  await lastTurn;
}
