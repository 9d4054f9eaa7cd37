// The handover scenario's Ingresses, which use most annotations, move to Albedo and back while LBC keeps running.
import { uniq } from "es-toolkit";
import { untilNone, WORK_IN_HAND } from "../controllers.ts";
import { prepare, probesOf } from "../scenario.ts";
import { differences, normalised } from "../snapshot.ts";
import { misses } from "../traffic.ts";
import type { Findings } from "../findings.ts";
import { STACK_TAG } from "./ownership.ts";
import type { Rig } from "./rig.ts";
import { waitFor } from "./wait.ts";

export async function testManyGroups(rig: Rig, findings: Findings): Promise<void> {
  await rig.startAlbedo();
  const { sandbox, awsWrites, clusterWrites } = rig;
  const { aws, cluster } = sandbox;
  const probes = probesOf(sandbox);
  await cluster.apply(await prepare(sandbox));
  await untilNone(() => misses(sandbox, probes));
  await untilIdle(rig);
  const stacks = aws.state().loadBalancers.flatMap(({ tags }) => tags[STACK_TAG] ?? []);
  const groups = uniq(stacks).filter((it) => it !== "shop/bystander");
  const before = await normalised(sandbox);
  const [firstToAws, firstToCluster] = [awsWrites.length, clusterWrites.length];

  const astray: string[] = [];
  let sent = 0;
  const stopSending = aws.onCall(async ({ write, operation }) => {
    if (!write) return;
    sent += probes.length;
    astray.push(...(await misses(sandbox, probes)).map((miss) => `after ${operation}: ${miss}`));
  });
  await rig.move(groups, "albedo");
  await rig.move(groups, "lbc");
  await untilIdle(rig);
  stopSending();

  const made = awsWrites.slice(firstToAws).map(({ call }) => `${call.operation} by ${call.accessKeyId}`);
  const ofBindings = clusterWrites
    .slice(firstToCluster)
    .filter(({ path }) => path.includes("targetgroupbindings"));
  const changes = differences(before, await normalised(sandbox));
  findings.note(`AWS writes as ${groups.length} groups move there and back`, made);
  findings.expectNone(
    "Albedo's writes to LBC's bindings",
    ofBindings.map(({ method, path, body }) => `${method} ${path} ${body}`),
  );
  findings.expectNone(
    "differences afterwards",
    changes.map(({ resource, field = "", left, right }) => `${resource} ${field}: from ${left} to ${right}`),
  );
  findings.expectNone(`requests that went astray, of ${sent}`, astray);
}

function untilIdle({ lbc }: Rig): Promise<void> {
  return waitFor("LBC's queues to empty", async () => (await lbc.metric(WORK_IN_HAND)) === 0);
}
