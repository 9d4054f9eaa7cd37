// What the stages of the scenario share.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "@albedo/sandbox";
import type { Launch } from "../controllers.ts";
import type { Findings } from "../findings.ts";
import type { Handover, Relay } from "../relay.ts";
import { misses } from "../traffic.ts";
import { KINDS, listAll, notProgrammed } from "./objects.ts";
import { DEPARTING } from "./scenario.ts";

export interface Stage {
  readonly sandbox: Sandbox;
  readonly relay: Relay;
  readonly findings: Findings;
  readonly folder: string;
  readonly albedo: Launch;
  readonly lbc: Launch;
}

export async function expectProgrammed(
  { sandbox, findings }: Stage,
  kinds: readonly string[],
): Promise<void> {
  await findings.expectNoneSoon("objects that are not Programmed", async () =>
    notProgrammed((await listAll(sandbox, kinds)).filter(({ metadata }) => metadata.namespace !== DEPARTING)),
  );
}

export async function expectServed(stage: Stage, name: string): Promise<void> {
  const { sandbox, relay, findings } = stage;
  await relay.idle();
  await findings.expectNoneSoon(`requests that went astray, of ${relay.probes.length}`, () =>
    misses(sandbox, relay.probes),
  );
  await keepState(stage, name);
}

export async function keepState({ sandbox, folder }: Stage, name: string): Promise<void> {
  const objects = await listAll(sandbox, [...KINDS, "TargetGroupBinding"]);
  const writes = sandbox.aws.calls.filter(({ write }) => write);
  const state = JSON.stringify({ aws: sandbox.aws.state(), objects, writes }, undefined, 1);
  await writeFile(join(folder, `gateways-${name}.json`), state);
}

export function expectHitless(findings: Findings, handover: Handover): void {
  findings.expect("waited for the Lease", !handover.overlapped);
  findings.expectNone(`requests that went astray, of ${handover.requests}`, handover.misses);
}

export function operationsOf({ writes }: Handover): string[] {
  return writes.map(({ operation, error }) => (error ? `${operation} (${error})` : operation));
}
