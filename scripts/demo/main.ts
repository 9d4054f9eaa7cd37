import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { launchController, readManifests, startSandbox, temporaryDirectory } from "@albedo/sandbox";
import { partition } from "es-toolkit";
import { inProject, whereTyped } from "../support/project.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import {
  deleteGateways,
  deployGateways,
  GATEWAY_FLAGS,
  installGateways,
  isForGateways,
  samplesOfGateways,
} from "./gateways.ts";
import { samplesOf } from "./ingresses.ts";
import { addResources, CONTROLLER_ENV, install } from "./install.ts";
import { keepOpen, logFileIn } from "./playground.ts";
import {
  changeAnAttribute,
  deleteIngresses,
  deploy,
  scaleUp,
  sendRequests,
  showWhatIsLeft,
} from "./steps.ts";

const USAGE = `Usage: npm run demo -- [-f PATH]... [--keep]
  -f PATH  a manifest, or a folder of them, in place of examples/. For Gateways, try examples/gateway
  --keep   leave the sandbox running, with all that the commands in the docs need`;

async function examples(): Promise<string[]> {
  const folder = inProject("examples");
  const names = (await readdir(folder)).filter((name) => name.endsWith(".yaml"));
  // The later steps play with the first Ingress.
  return ["hello.yaml", ...names.filter((name) => name !== "hello.yaml")].map((name) => join(folder, name));
}

async function demo(paths: readonly string[], keep: boolean): Promise<void> {
  const objects = (await Promise.all(paths.map((path) => readManifests(path)))).flat();
  const [ofGateways, others] = partition(objects, isForGateways);
  const hasGateways = ofGateways.length > 0;
  const hasIngresses = !hasGateways || others.some(({ kind }) => kind === "Ingress");
  heading("Starting a local AWS, and a real Kubernetes control plane");
  const sandbox = await startSandbox({ timeScale: 0.01, onProgress: (message) => say(`  ${message}`) });
  const folder = await temporaryDirectory("albedo-demo-");
  try {
    heading("Starting albedo controller");
    await install(sandbox);
    if (hasGateways) await installGateways(sandbox);
    const resources = addResources(sandbox);
    const controller = await launchController(sandbox, {
      flags: hasGateways ? GATEWAY_FLAGS : {},
      env: CONTROLLER_ENV,
      logFile: logFileIn(folder.path),
    });
    try {
      heading(`Applying ${objects.length} objects`);
      if (!hasIngresses) await sandbox.cluster.apply(others);
      const served = hasIngresses ? await deploy(sandbox, others) : [];
      if (hasGateways && !(await deployGateways(sandbox, ofGateways))) process.exitCode = 1;
      const samples = [...served.flatMap(({ ingress }) => samplesOf(ingress)), ...samplesOfGateways(sandbox)];
      await sendRequests(sandbox, samples);
      if (served.some(({ status }) => status.state !== "Ready")) process.exitCode = 1;

      const firstName = objects.find(({ kind }) => kind === "Ingress")?.metadata?.name;
      const ready = served.filter(({ status }) => status.state === "Ready");
      const star = ready.find(({ ingress }) => ingress.name === firstName) ?? ready[0];
      if (star) {
        await changeAnAttribute(sandbox, star);
        await scaleUp(sandbox, star);
      }
      if (keep) await keepOpen(sandbox, samples, { folder: folder.path, resources });
      else {
        if (hasGateways) await deleteGateways(sandbox);
        if (hasIngresses) await deleteIngresses(sandbox);
        showWhatIsLeft(sandbox);
      }
    } finally {
      await controller.stop();
    }
  } finally {
    await Promise.all([sandbox.close(), folder.remove()]);
  }
  heading("Done");
}

await runScript(async () => {
  const { values } = parseArgs({
    options: {
      filename: { type: "string", short: "f", multiple: true },
      keep: { type: "boolean", default: false },
      help: { type: "boolean", short: "h" },
    },
  });
  const given = values.filename?.map(whereTyped);
  if (values.help) say(USAGE);
  else await demo(given ?? (await examples()), values.keep);
});
