// An Ingress of class albedo, from its creation to its deletion.
import { landingOf, type Sandbox } from "@albedo/sandbox";
import { untilNone } from "../controllers.ts";
import { differences, normalised } from "../snapshot.ts";
import type { Findings } from "../findings.ts";
import type { Rig } from "./rig.ts";
import { ingress, ready, roll, rolled, served, workload } from "./shop.ts";

const GROUP = "shop/fresh";

export async function testNewIngress(rig: Rig, findings: Findings): Promise<void> {
  await rig.startAlbedo();
  const { sandbox, awsWrites } = rig;
  const { aws, cluster } = sandbox;
  const before = await normalised(sandbox);
  const first = awsWrites.length;
  const writesOf = (controller: string): string[] =>
    awsWrites.slice(first).flatMap(({ call }) => (call.accessKeyId === controller ? call.operation : []));

  // The port lies outside the range that the nodes have open, so the pods can be reached only with a new node rule.
  await cluster.apply([
    ...workload("docs", 9090),
    ingress("fresh", { "/": "docs" }, { className: "albedo" }),
  ]);
  const hostname = await served(sandbox, "fresh");
  await ready(sandbox, "fresh");
  await roll(sandbox, "docs");
  const gates = (await rolled(sandbox, "docs"))?.spec.readinessGates ?? [];
  findings.expect("a new pod gets a readiness gate, and LBC opens it", gates.length === 1);
  findings.expect("a request reaches that pod", landingOf(await aws.request(hostname)) === "docs");
  findings.expect("Albedo made the ALB", writesOf("albedo").includes("CreateLoadBalancer"));

  await cluster.delete("Ingress", GROUP);
  await untilNone(async () => [
    ...differences(before, await normalised(sandbox)).map(({ resource }) => `the clean-up of ${resource}`),
    ...(await recordsOf(sandbox)),
  ]);
  findings.note("Albedo's AWS writes, up to a clean deletion", writesOf("albedo"));
  findings.note("LBC's AWS writes", writesOf("lbc"));
}

export async function recordsOf({ cluster }: Sandbox): Promise<string[]> {
  const records = await cluster.list("ConfigMap", { labelSelector: "albedo.ingress/record" });
  return records.map(({ metadata }) => `the deletion of the record ${metadata.name}`);
}
