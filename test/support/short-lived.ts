/** Node's flags for a process that runs for seconds. It gains nothing from the optimising compiler, or from most garbage collection. */
export const SHORT_LIVED = [
  "--no-opt",
  "--single-threaded-gc",
  "--min-semi-space-size=16",
  "--initial-old-space-size=128",
];
