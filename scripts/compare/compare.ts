// The comparison's stages: both controllers deploy, Albedo takes over from LBC, and hands back.
import { startSandbox, type Sandbox } from "@albedo/sandbox";
import { albedo, untilNone, type Launch } from "./controllers.ts";
import { moveAllToLbc, Relay, type Handover } from "./relay.ts";
import { additionOf, prepare, probesOf, SANDBOX_OPTIONS, withdrawDeclarations } from "./scenario.ts";
import { differences, identities, normalised, type Difference, type Snapshot } from "./snapshot.ts";
import { keyOf } from "./traffic.ts";

export interface Comparison {
  readonly ingresses: number;
  readonly resources: readonly string[];
  /** LBC is on the left. */
  readonly differences: readonly Difference[];
  readonly takeover: Handover;
  /** As docs/takeover.md has it, after `albedo move --all --to lbc`. */
  readonly rollback: Handover;
  /** On the sparse priorities that Albedo leaves. */
  readonly bareRollback: Handover;
}

export async function compare(lbc: Launch, onStage: (title: string) => void): Promise<Comparison> {
  const sandbox = await startSandbox(SANDBOX_OPTIONS);
  const relay = new Relay(sandbox);
  try {
    const manifests = await prepare(sandbox);
    const deployment = { manifests, probes: probesOf(sandbox) };
    const untouched = await normalised(sandbox);

    onStage("Albedo deploys, and cleans up");
    await relay.start(albedo);
    await relay.deploy(deployment);
    const ours = await normalised(sandbox);
    relay.probes = [];
    await cleanUp(sandbox, untouched);

    onStage("LBC deploys");
    await relay.start(lbc);
    await relay.deploy(deployment);
    const theirs = await normalised(sandbox);
    const ingresses = (await sandbox.cluster.list("Ingress")).length;

    onStage("Some annotations are removed, and Albedo takes over");
    await withdrawDeclarations(sandbox);
    await relay.idle();
    const takeover = await relay.handOver(albedo, identities);
    onStage("Albedo adds a backend on a new port, `albedo move` renumbers the rules, and LBC takes back");
    await relay.deploy(additionOf("search"));
    await moveAllToLbc(sandbox);
    const rollback = await relay.handOver(lbc, normalised);

    onStage("The same again, with no renumbering");
    await withdrawMoves(sandbox);
    await relay.start(albedo);
    await relay.deploy(additionOf("reviews"));
    const bareRollback = await relay.handOver(lbc, normalised);

    const resources = [...theirs.keys()];
    return { ingresses, resources, differences: differences(theirs, ours), takeover, rollback, bareRollback };
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\nThe controller's log ends:\n${relay.log()}`, { cause });
  } finally {
    await relay.stop();
    await sandbox.close();
  }
}

/** Leaves the account as it was, so that the next controller inherits nothing. */
async function cleanUp(sandbox: Sandbox, untouched: Snapshot): Promise<void> {
  const { cluster } = sandbox;
  for (const ingress of await cluster.list("Ingress")) await cluster.delete("Ingress", keyOf(ingress));
  for (const binding of await cluster.list("TargetGroupBinding"))
    if (!binding.metadata.labels) await cluster.delete(binding.kind, keyOf(binding));
  await untilNone(async () =>
    differences(untouched, await normalised(sandbox)).map(({ resource }) => `the clean-up of ${resource}`),
  );
}

/** While a request for that move stands, Albedo leaves no gaps between priorities. */
async function withdrawMoves({ cluster }: Sandbox): Promise<void> {
  for (const request of await cluster.list("ConfigMap", { labelSelector: "albedo.ingress/move" }))
    await cluster.delete("ConfigMap", keyOf(request));
}
