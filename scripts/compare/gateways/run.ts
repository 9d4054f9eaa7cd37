// The scenario with Gateways: both controllers build, Albedo takes over from LBC, and hands back.
import { join } from "node:path";
import { startSandbox } from "@albedo/sandbox";
import { heading, say } from "../../support/terminal.ts";
import { albedoAt, lbc } from "../controllers.ts";
import { Findings } from "../findings.ts";
import { Relay } from "../relay.ts";
import { described } from "../report.ts";
import { SANDBOX_OPTIONS } from "../scenario.ts";
import { differences, type Difference } from "../snapshot.ts";
import { approveDepartures } from "./approval.ts";
import { DEPARTING_OBJECTS, departureProbes } from "./departures.ts";
import { built, gatewayIdentities, PROGRAMMABLE } from "./objects.ts";
import { rollBack, undoLbcsWork } from "./rollback.ts";
import { prepare, probesOf } from "./scenario.ts";
import {
  expectHitless,
  operationsOf,
  expectProgrammed,
  expectServed,
  keepState,
  type Stage,
} from "./stage.ts";
import { wipe } from "./wipe.ts";

const OPTIONS = {
  ...SANDBOX_OPTIONS,
  // With the usual 10 ms to a second, the health checks of this many target groups would fill a core.
  timings: { ...SANDBOX_OPTIONS.timings, secondMs: 100 },
  // The edits take Gateway shop/public past the default of 100.
  quotas: { rulesPerLoadBalancer: 200 },
};

/** `crds` is the folder of the Gateway API's CRDs. Logs, and the state after each stage, go to `folder`. */
export async function gatewaysPass(executable: string, crds: string, folder: string): Promise<boolean> {
  const sandbox = await startSandbox(OPTIONS);
  const optionsOf = (name: string) => ({
    servesGateways: true,
    logFile: join(folder, `gateways-${name}.log`),
  });
  const stage: Stage = {
    sandbox,
    relay: new Relay(sandbox),
    findings: new Findings(),
    folder,
    albedo: albedoAt(undefined, optionsOf("albedo")),
    lbc: lbc(executable, optionsOf("lbc")),
  };
  try {
    await prepare(sandbox, crds);
    await buildWithBoth(stage);
    await approveDepartures(stage, await takeOver(stage));
    await undoLbcsWork(stage);
    await rollBack(stage);
    return stage.findings.hasPassed;
  } finally {
    await stage.relay.stop();
    await sandbox.close();
  }
}

async function buildWithBoth(stage: Stage): Promise<void> {
  const { sandbox, relay, findings } = stage;
  relay.probes = probesOf(sandbox);

  heading("Albedo builds the Gateways from nothing");
  await relay.start(stage.albedo);
  await expectProgrammed(stage, PROGRAMMABLE);
  await expectServed(stage, "albedo");
  const ours = await built(sandbox);

  heading("All of that is removed, and LBC builds them");
  await relay.stop();
  await wipe(sandbox);
  await relay.start(stage.lbc);
  await expectProgrammed(stage, ["Gateway"]);
  await expectServed(stage, "lbc");
  const theirs = await built(sandbox);
  expectSame(findings, `all ${theirs.size} resources and objects are equal`, differences(theirs, ours), [
    "LBC",
    "Albedo",
  ]);
}

/** Gives the number of AWS calls that were made before Albedo started. */
async function takeOver(stage: Stage): Promise<number> {
  const { sandbox, relay, findings } = stage;
  heading("LBC builds the Gateways that Albedo would build otherwise");
  await sandbox.cluster.apply(DEPARTING_OBJECTS);
  relay.probes.push(...departureProbes("lbc"));
  await expectServed(stage, "departures");

  heading("Albedo takes over");
  const first = sandbox.aws.calls.length;
  const takeover = await relay.handOver(stage.albedo, gatewayIdentities);
  expectHitless(findings, takeover);
  findings.expectNone("AWS writes", operationsOf(takeover));
  expectSame(findings, "DNS names, priorities, rule tags and addresses stay", takeover.changes, [
    "before",
    "after",
  ]);
  await expectProgrammed(stage, PROGRAMMABLE);
  await keepState(stage, "takeover");
  return first;
}

function expectSame(
  findings: Findings,
  title: string,
  found: readonly Difference[],
  sides: [string, string],
): void {
  findings.expect(title, found.length === 0);
  for (const line of described(found, ...sides)) say(`    ${line}`);
}
