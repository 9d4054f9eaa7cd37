// Bundles the executable. It is plain JavaScript because it may run before anything is installed.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

// A bare clone has no dependencies yet, and neither has the clone that a global install from git builds in.
if (!existsSync(`${root}node_modules/esbuild`)) {
  const flags = ["--ignore-scripts", "--include=dev", "--global=false", `--prefix=${root}`];
  execFileSync("npm", ["ci", ...flags], { cwd: root, stdio: ["ignore", 2, 2] });
}

/**
 * An AWS client's schemas have keys such as `[_xN]`, each a constant string. esbuild assumes that a computed key has
 * side effects, and would keep the schemas of all of EC2's operations. This writes the strings in their place.
 */
const literalSchemaKeys = {
  name: "literal-schema-keys",
  setup({ onLoad }) {
    onLoad({ filter: /@aws-sdk.+schemas_\d+\.js$/ }, ({ path }) => {
      const source = readFileSync(path, "utf8");
      const constants = source.matchAll(/^const (_\w+) = ("\w+");$/gm);
      const literals = new Map(Array.from(constants, ([, name, literal]) => [`[${name}]:`, `${literal}:`]));
      return { contents: source.replace(/\[_\w+\]:/g, (key) => literals.get(key) ?? key) };
    });
  },
};

/** The Kubernetes client does not declare that its generated code is free of side effects, so its 700 models would stay. */
const pureKubernetesModels = {
  name: "pure-kubernetes-models",
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) =>
      /@kubernetes.client-node.dist.gen/.test(resolveDir)
        ? { path: join(resolveDir, path), sideEffects: false }
        : undefined,
    );
  },
};

/**
 * Loads Node's own modules with `require`, when the code that needs them is loaded. An `import` would load them for
 * every command, and would read each of their lazy exports: for `node:http`, that loads a whole second HTTP client.
 */
const requiredBuiltins = {
  name: "required-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
      kind !== "require-call" && isBuiltin(path)
        ? { path: path.replace("node:", ""), namespace: "builtin" }
        : undefined,
    );
    onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require("node:${path}");`,
    }));
  },
};

const { build } = await import("esbuild");
const common = { bundle: true, platform: "node", target: "node20", format: "esm", logLevel: "warning" };
const drafts = `${root}dist/draft-${process.pid}`;
try {
  // In a single file, esbuild shakes nothing out of a package that is imported lazily, and every command pays to
  // parse the rest. So the code is first shaken as chunks, and those are then joined.
  const { metafile } = await build({
    ...common,
    metafile: true,
    absWorkingDir: root,
    entryPoints: [`${root}packages/cli/src/main.ts`],
    outdir: drafts,
    splitting: true,
    // Only the ES modules of the AWS clients can be tree-shaken.
    mainFields: ["module", "main"],
    plugins: [literalSchemaKeys, pureKubernetesModels],
    // node-fetch, which the Kubernetes client imports, uses this package and its Unicode tables only if Node has no URL.
    alias: { "whatwg-url": "node:url" },
  });
  await build({
    ...common,
    absWorkingDir: drafts,
    entryPoints: ["main.js"],
    outfile: "albedo.mjs",
    plugins: [requiredBuiltins],
    // The first pass has warned of all that is not in a dependency.
    logLevel: "error",
    // The text of the bundle costs memory in every replica. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module";\nconst require = __createRequire(import.meta.url);',
    },
  });
  // Renamed into place, so that a controller which is starting never reads half a file.
  renameSync(`${drafts}/albedo.mjs`, `${root}dist/albedo.mjs`);

  // A release's SBOM is made from this list of the files that have code in the bundle.
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.entries(output.inputs));
  const bundled = inputs.filter(([, { bytesInOutput }]) => bytesInOutput > 0).map(([file]) => file);
  writeFileSync(`${drafts}/inputs.json`, JSON.stringify(bundled));
  renameSync(`${drafts}/inputs.json`, `${root}dist/inputs.json`);
} finally {
  rmSync(drafts, { recursive: true, force: true });
}
