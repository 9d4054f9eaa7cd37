import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/support/sequencer.ts";

const INSTALL_TOOLS = "test/support/install-tools.ts";

function tier(name, include, options = {}) {
  return {
    test: {
      name,
      include: [include],
      env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true", AWS_EC2_METADATA_DISABLED: "true" },
      // Loading the AWS clients again for each file would take minutes in all.
      isolate: false,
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
    maxWorkers: 3,
    projects: [
      tier("unit", "packages/*/test/**/*.test.ts"),
      tier("deployer", "test/deployer/**/*.test.ts"),
      tier("cluster", "test/cluster/**/*.test.ts", { globalSetup: [INSTALL_TOOLS] }),
      tier("release", "test/release/**/*.test.ts", { globalSetup: [INSTALL_TOOLS] }),
    ],
  },
});
