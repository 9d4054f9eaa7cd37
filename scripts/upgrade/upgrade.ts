// The released executable deploys, the current one takes over and makes an edit, and the released one takes back.
import { startSandbox, type Sandbox } from "@albedo/sandbox";
import { albedoAt, untilNone, type Running } from "../compare/controllers.ts";
import { additionOf, prepare, probesOf, type Addition } from "../compare/scenario.ts";
import { misses, type Probe } from "../compare/traffic.ts";
import { scaleDown } from "../support/controller.ts";

/** It shares its group, and has OIDC. Once it is invalid, only the record says what it serves. */
const INVALID_MEMBER = "shop/oidc";
const LOG_TAIL_CHARS = 4000;

/** Returns a line for each AWS write, lost record entry and missed request of either swap. */
export async function checkUpgrade(released: string, onStage: (title: string) => void): Promise<string[]> {
  const sandbox = await startSandbox({ timeScale: 0.01 });
  const { aws, cluster } = sandbox;
  const probes: Probe[] = [];
  let running: Running | undefined;

  const deploy = async (addition: Addition): Promise<void> => {
    probes.push(...addition.probes);
    await cluster.apply(addition.manifests);
    await untilNone(() => misses(sandbox, probes));
    await running?.idle();
  };
  const swapTo = async (executable: string | undefined): Promise<string[]> => {
    if (running) await scaleDown(running);
    const [firstCall, before] = [aws.calls.length, await recordEntries(sandbox)];
    if (!before.has(`secure accepted ${INVALID_MEMBER}`))
      return [`has no record of ${INVALID_MEMBER} to start from`];
    running = await albedoAt(executable)(sandbox);
    await running.idle();
    const after = await recordEntries(sandbox);
    const writes = aws.calls.slice(firstCall).filter(({ write }) => write);
    return [
      ...writes.map(({ operation, input }) => `called ${operation} ${JSON.stringify(input)}`),
      ...[...before].filter((entry) => !after.has(entry)).map((entry) => `lost the record entry: ${entry}`),
      // A release that cannot read a record writes a new one, which may have the same keys.
      ...(running.output().match(/.*(is unreadable|cannot be read).*/g) ?? []).map(
        (line) => `logged ${line}`,
      ),
      ...(await misses(sandbox, probes)).map((miss) => `missed ${miss}`),
    ];
  };

  try {
    onStage("The release deploys, and one member becomes invalid");
    const manifests = await prepare(sandbox);
    running = await albedoAt(released)(sandbox);
    await deploy({ manifests, probes: probesOf(sandbox) });
    const annotations = { "alb.ingress.kubernetes.io/healthcheck-interval-seconds": "soon" };
    await cluster.patch("Ingress", INVALID_MEMBER, { metadata: { annotations } });
    await running.idle();

    onStage("Upgrade");
    const upgrade = await swapTo(undefined);
    if (upgrade.length > 0) return upgrade.map((fault) => `The upgrade ${fault}`);
    onStage("Two Ingresses are added");
    await deploy(additionOf("search"));
    onStage("Rollback");
    return (await swapTo(released)).map((fault) => `The rollback ${fault}`);
  } catch (cause) {
    const log = running?.output().slice(-LOG_TAIL_CHARS);
    throw new Error(`${(cause as Error).message}\nThe controller's log ends:\n${log}`, { cause });
  } finally {
    await running?.stop();
    await sandbox.close();
  }
}

/** "GROUP PART KEY" for each entry that a record keeps for as long as its group stays the same. */
async function recordEntries({ cluster }: Sandbox): Promise<Set<string>> {
  const configMaps = await cluster.list("ConfigMap", { labelSelector: "albedo.ingress/record" });
  return new Set(
    configMaps.flatMap(({ data }) => {
      const { group, record } = data as { group: string; record: string };
      const { accepted, claims, inherited, clientSecrets } = JSON.parse(record) as Record<
        string,
        { digests?: object } | undefined
      >;
      return Object.entries({ accepted, claims, inherited, digests: clientSecrets?.digests }).flatMap(
        ([part, entries]) => Object.keys(entries ?? {}).map((key) => `${group} ${part} ${key}`),
      );
    }),
  );
}
