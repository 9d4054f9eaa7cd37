import { setFlagsFromString } from "node:v8";

/**
 * Makes V8 collect garbage sooner. A controller is mostly idle, and every replica's memory request has to cover its peak.
 * Call this before the controller's code is loaded, because loading it already makes the young generation grow.
 */
export function keepHeapSmall(): void {
  // By default, the old generation grows to four times the live data between two collections.
  setFlagsFromString("--heap-growing-percent=25");
  // The young generation would grow to 32 MB in Node 20, and to 128 MB in Node 24. V8 reads the flag for its
  // largest size only at start-up, but it reads this one each time.
  setFlagsFromString("--semi-space-growth-factor=1");
  // Waking other threads costs more than collecting so small a young generation.
  setFlagsFromString("--no-parallel-scavenge");
}
