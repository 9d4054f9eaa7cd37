import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/support/sequencer.ts";

/** The tiers that start programs run after the others. They wait much, so each core carries two workers. */
const WITH_PROGRAMS = {
  globalSetup: ["test/support/install-tools.ts"],
  maxWorkers: Math.min(2 * availableParallelism(), 8),
  sequence: { groupOrder: 1 },
};

/** The workers keep every core busy, so the work of V8's background threads slows the tests too. */
const V8_FLAGS = [
  // A larger young generation spares most of the garbage collection.
  "--min-semi-space-size=32",
  "--max-semi-space-size=32",
  "--single-threaded-gc",
  // Code that one test file did not use would be compiled again for the next.
  "--no-flush-bytecode",
  // Time is spread over thousands of functions, so inlining costs the compiler more than it saves.
  "--no-turbo-inlining",
];

function tier(name, include, options = {}) {
  return {
    test: {
      name,
      include: [include],
      env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true", AWS_EC2_METADATA_DISABLED: "true" },
      // Loading the AWS clients again for each file would take minutes in all.
      isolate: false,
      // Keeping the compiled files between runs saves most of the time of a short run.
      experimental: { fsModuleCache: true },
      execArgv: V8_FLAGS,
      testTimeout: 240_000,
      hookTimeout: 240_000,
      expect: { poll: { timeout: 60_000, interval: 100 } },
      ...options,
    },
  };
}

export default defineConfig({
  test: {
    globalSetup: ["test/support/iam-usage.ts"],
    sequence: { sequencer: SlowestFirst },
    maxWorkers: availableParallelism(),
    projects: [
      tier("unit", "packages/*/test/**/*.test.ts"),
      tier("deployer", "test/deployer/**/*.test.ts"),
      tier("cluster", "test/cluster/**/*.test.ts", WITH_PROGRAMS),
      tier("release", "test/release/**/*.test.ts", WITH_PROGRAMS),
    ],
  },
});
