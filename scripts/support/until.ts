import { setTimeout as sleep } from "node:timers/promises";

export async function until(
  what: string | (() => string),
  isTrue: () => boolean | Promise<boolean>,
  { patienceMs = 40_000, pollMs = 50 } = {},
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (!(await isTrue())) {
    if (performance.now() > deadline)
      throw new Error(`Gave up waiting for ${typeof what === "string" ? what : what()}.`);
    await sleep(pollMs);
  }
}
