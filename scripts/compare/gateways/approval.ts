// What becomes of the Gateways that Albedo holds at a takeover.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { runCommand, type Call, type Sandbox } from "@albedo/sandbox";
import { heading } from "../../support/terminal.ts";
import { DEFAULT_TAGS, GATEWAYS_ON } from "../controllers.ts";
import { tally } from "../report.ts";
import { keyOf } from "../traffic.ts";
import { DEPARTURES, departureProbes, STEADY_APP } from "./departures.ts";
import { listAll, programmedOf } from "./objects.ts";
import { DEPARTING, probesOf } from "./scenario.ts";
import { expectServed, type Stage } from "./stage.ts";

interface Plan {
  readonly sections: readonly {
    readonly type: string;
    readonly stages: readonly { readonly steps: readonly { readonly calls: readonly string[] }[] }[];
    readonly held: readonly unknown[];
    readonly holds: readonly { readonly token?: string }[];
  }[];
}

const APPROVE = "albedo.ingress/approve";
const OF_TARGETS = new Set(["RegisterTargets", "DeregisterTargets"]);

/** `sinceTakeover` is the number of AWS calls that were made before Albedo started. */
export async function approveDepartures(stage: Stage, sinceTakeover: number): Promise<void> {
  const { sandbox, relay, findings } = stage;
  const tokens = await tokensOf(sandbox);
  const expected = DEPARTURES.filter((it) => !it.isRefused).map(({ name }) => `${DEPARTING}/${name}`);
  findings.expectNone(
    `Gateways that are not held, of the ${expected.length} that Albedo would change`,
    expected.filter((key) => !tokens.has(key)),
  );

  heading("The pods of the held Gateways are replaced");
  const metadata = { annotations: { restartedAt: new Date().toISOString() } };
  const before = await addressesOf(sandbox);
  await sandbox.cluster.patch("Deployment", `${DEPARTING}/${STEADY_APP}`, {
    spec: { template: { metadata } },
  });
  await findings.expectNoneSoon("target groups that did not follow", () => outdated(sandbox, before));
  await expectServed(stage, "held");

  heading("albedo plan shows the changes, and they are approved");
  const { sections } = await plan(stage, "plan");
  const isShown = (token: string): boolean =>
    sections.some(({ holds, held }) => held.length > 0 && holds.some((it) => it.token === token));
  findings.expectNone(
    "holds whose token or steps the plan lacks",
    [...tokens].flatMap(([key, token]) => (isShown(token) ? [] : key)),
  );
  const planned = (await plan(stage, "approved-plan", "--auto-approve")).sections
    .filter(({ type }) => type === "group")
    .flatMap(({ stages }) => stages.flatMap(({ steps }) => steps.flatMap(({ calls }) => calls)))
    .filter((operation) => !OF_TARGETS.has(operation));

  findings.expectNone(
    "AWS writes since the takeover, apart from targets",
    writesSince(sandbox, sinceTakeover),
  );

  const first = sandbox.aws.calls.length;
  for (const [key, token] of tokens)
    await sandbox.cluster.patch("Gateway", key, { metadata: { annotations: { [APPROVE]: token } } });
  relay.probes = [...probesOf(sandbox), ...departureProbes("albedo")];
  await expectServed(stage, "approved");
  await findings.expectNoneSoon("Gateways that are still held", async () => [
    ...(await tokensOf(sandbox)).keys(),
  ]);
  // The number of calls for node rules depends on the order in which the Gateways change.
  const isOfGateway = ({ input }: Call): boolean =>
    input["GroupId"] !== sandbox.aws.network.nodeSecurityGroupId;
  await findings.expectNoneSoon("differences between the plan's calls and the writes", async () => {
    const [ofPlan, made] = [tally(planned), tally(writesSince(sandbox, first, isOfGateway))];
    return [
      ...ofPlan.filter((it) => !made.includes(it)).map((it) => `planned ${it.trim()}`),
      ...made.filter((it) => !ofPlan.includes(it)).map((it) => `made ${it.trim()}`),
    ];
  });
  findings.note("AWS writes, apart from targets and node rules", writesSince(sandbox, first, isOfGateway));
}

/** By Gateway, from the command in its status. */
async function tokensOf(sandbox: Sandbox): Promise<Map<string, string>> {
  const found = (await listAll(sandbox, ["Gateway"])).flatMap((gateway) => {
    const token = new RegExp(`${APPROVE}=(\\w+)`).exec(programmedOf(gateway)[0]?.message ?? "")?.[1];
    return token ? [[keyOf(gateway), token] as const] : [];
  });
  return new Map(found);
}

async function plan({ sandbox, folder }: Stage, name: string, ...args: string[]): Promise<Plan> {
  const flags = { ...GATEWAYS_ON, ...DEFAULT_TAGS };
  const { stdout, stderr } = await runCommand(sandbox, ["plan", "-o", "json", ...args], { flags });
  if (stdout === "") throw new Error(`albedo plan failed:\n${stderr}`);
  await writeFile(join(folder, `gateways-${name}.json`), stdout);
  return JSON.parse(stdout) as Plan;
}

function writesSince({ aws }: Sandbox, first: number, isWanted = (_: Call) => true): string[] {
  const isCounted = ({ write, error, operation }: Call): boolean =>
    write && !error && !OF_TARGETS.has(operation);
  return aws.calls
    .slice(first)
    .filter((call) => isCounted(call) && isWanted(call))
    .map(({ operation }) => operation);
}

async function addressesOf({ cluster }: Sandbox): Promise<(string | undefined)[]> {
  const selection = { namespace: DEPARTING, labelSelector: `app=${STEADY_APP}` };
  const pods = await cluster.list<{ status: { podIP?: string } }>("Pod", selection);
  return pods.map(({ status }) => status.podIP);
}

/** The app's target groups whose only target is not yet its new pod. */
async function outdated(sandbox: Sandbox, old: readonly (string | undefined)[]): Promise<string[]> {
  const wanted = (await addressesOf(sandbox)).find((it) => !old.includes(it)) ?? "no new pod";
  return sandbox.aws.state().targetGroups.flatMap(({ tags, targets }) => {
    const id = tags["gateway.k8s.aws.alb/resource"] ?? "";
    const current = targets.filter(({ state }) => state !== "draining").map((it) => it.id);
    return id.includes(`-${DEPARTING}-${STEADY_APP}:`) && current.join() !== wanted ? id : [];
  });
}
