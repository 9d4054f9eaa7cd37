// Which code may import which. `npm run generate` turns this table into the linter's rules.

interface Package {
  /** The other packages of this repository that it may import. */
  readonly imports: readonly string[];
  /** Its folders and top-level files. Each may import only those before it. */
  readonly order?: readonly string[];
  /** The libraries that it must not import, with the reason. */
  readonly bans?: Readonly<Record<string, string>>;
  readonly mayUseTimers?: boolean;
}

const NO_AWS = { "^@aws-sdk/": "Only the deployer talks to AWS." };
const NO_KUBERNETES = { "^@kubernetes/": "Only the controller talks to Kubernetes." };

const NO_TIMERS = { "^node:(?:timers|perf_hooks)": "Time and timers come from the clock package." };

const PACKAGES: Readonly<Record<string, Package>> = {
  engine: { imports: [], bans: { "^[^.]": "The engine has no dependencies." } },
  clock: { imports: [], mayUseTimers: true },
  https: { imports: [] },
  kube: {
    imports: ["clock", "https"],
    order: ["logger.ts", "api", "watch", "work", "lease.ts", "election.ts", "serve"],
    bans: NO_AWS,
  },
  model: {
    imports: [],
    order: ["spec", "routing", "targets", "stack", "sources"],
    bans: {
      ...NO_AWS,
      ...NO_KUBERNETES,
      "^node:(?:[^c]|c[^r])": "The model is pure: of Node's modules it uses only crypto.",
    },
  },
  deployer: {
    imports: ["engine", "model", "clock", "https"],
    order: ["notice.ts", "rules", "aws", "cache", "record", "kinds", "plan", "run", "report", "selftest"],
    bans: NO_KUBERNETES,
  },
  controller: {
    order: [
      "logger.ts",
      "lbc-types.ts",
      "gateway-types.ts",
      "leases.ts",
      "permissions.ts",
      "events.ts",
      "state",
      "sources",
      "metrics.ts",
      "dependencies.ts",
      "passes",
      "webhook",
      "wiring.ts",
      "term.ts",
      "published-settings.ts",
      "controller.ts",
    ],
    imports: ["kube", "model", "deployer", "clock"],
    bans: NO_AWS,
  },
  preview: {
    imports: ["engine", "model", "deployer", "controller", "kube", "clock"],
    order: ["aws", "cluster"],
    bans: { ...NO_AWS, ...NO_KUBERNETES },
  },
  cli: {
    imports: ["kube", "model", "deployer", "controller", "preview", "clock"],
    order: [
      "output",
      "flags",
      "input",
      "connect",
      "desired",
      "render",
      "explain",
      "move",
      "plan",
      "status",
      "doctor",
      "gc",
      "selftest",
      "commands",
    ],
    bans: { ...NO_AWS, ...NO_KUBERNETES },
  },
  sandbox: { imports: ["clock"] },
};

function override(files: string, bans: Readonly<Record<string, string>>): object {
  const patterns = Object.entries(bans).map(([regex, message]) => ({ regex, message }));
  return { files: [files], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

function overridesFor(name: string, { imports, order = [], bans, mayUseTimers }: Package): object[] {
  const others = Object.keys(PACKAGES).filter((other) => !imports.includes(other));
  const general = {
    [`^@albedo/(?:${others.join("|")})$`]: `${name} may import only: ${imports.join(", ") || "no other package"}.`,
    "^@albedo/.+/|/src/": "Import another package by its name alone.",
    ...(!mayUseTimers && NO_TIMERS),
    ...bans,
  };
  // The linter uses only the last override that matches a file, so each folder's repeats the package's.
  const folders = order.map((entry, at) => {
    const later = [...order.slice(at + 1), "index.ts"].map((it) => it.replace(".", "\\."));
    const isFile = entry.endsWith(".ts");
    const pattern = `^${isFile ? "\\./" : "(?:\\.\\./)+"}(?:${later.join("|")})(?:/|$)`;
    const message = `${entry} may import only: ${order.slice(0, at).join(", ") || "nothing else of its package"}.`;
    return override(`packages/${name}/src/${entry}${isFile ? "" : "/**"}`, {
      ...general,
      [pattern]: message,
    });
  });
  return [override(`packages/${name}/src/**`, general), ...folders];
}

export function importRules(): string {
  const overrides = Object.entries(PACKAGES).flatMap(([name, rules]) => overridesFor(name, rules));
  const lines = overrides.map((it) => JSON.stringify(it)).join(",\n");
  return `// Generated from scripts/docs/import-rules.ts by npm run generate.\n{ "overrides": [\n${lines}\n] }\n`;
}
