import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { isolated } from "@albedo/sandbox";
import { executableAt } from "../support/controller.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { albedo, lbc, type Contender } from "./contenders.ts";
import { Fleet } from "./fleet.ts";
import { largeServiceReport } from "./large-service.ts";
import { Trial, type Figures, type Minutes } from "./measure.ts";
import { measureRender, renderLoads } from "./render.ts";
import { report } from "./report.ts";

const USAGE =
  "Usage: npm run bench -- [--sizes 100,1000] [--pods 20] [--churn MINUTES] [--soak MINUTES] [--only service|ingresses] [PATH_TO_LBC]";

/** The sandbox's subnets have no addresses for more. */
const MOST_PODS = 40_000;

interface Settings {
  readonly sizes: readonly number[];
  readonly podsPerIngress: number;
  readonly churnMinutes: number;
  /** Albedo's churn at the largest size, which shows whether its memory stays flat. */
  readonly soakMinutes: number;
  /** Measures only the Service of 5,000 endpoints, or only the many Ingresses. */
  readonly only: string | undefined;
  readonly rival: Contender | undefined;
}

async function settingsOf(): Promise<Settings> {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { sizes: text, pods: text, churn: text, soak: text, only: text },
  });
  const { sizes = "100,1000", pods = "20", churn = "6", soak = churn, only } = values;
  const [path, ...rest] = positionals;
  if (rest.length > 0 || ![undefined, "service", "ingresses"].includes(only)) throw new Error(USAGE);
  const count = (written: string): number => {
    if (!/^[1-9]\d{0,3}$/.test(written.trim()))
      throw new Error(`"${written}" is not from 1 to 9999.\n${USAGE}`);
    return Number(written);
  };
  if (sizes.split(",").some((size) => count(size) * count(pods) > MOST_PODS))
    throw new Error(`The sandbox has addresses for ${MOST_PODS} pods. Lower --sizes or --pods.`);
  return {
    sizes: sizes.split(",").map(count),
    podsPerIngress: count(pods),
    churnMinutes: count(churn),
    soakMinutes: count(soak),
    only,
    rival: path === undefined ? undefined : lbc(await executableAt(path, USAGE)),
  };
}

/** Each has a new cluster and account, so that none inherits another's draining targets. */
async function trial(contender: Contender, size: number, pods: number, minutes: Minutes): Promise<Figures> {
  heading(`Making ${size} Ingresses and their pods`);
  const fleet = await Fleet.start(size, pods);
  try {
    await fleet.populate();
    return await new Trial(fleet, contender, heading).measure(minutes);
  } finally {
    await fleet.sandbox.close();
  }
}

async function bench(settings: Settings): Promise<number> {
  const { sizes, podsPerIngress, churnMinutes, soakMinutes, only, rival } = settings;
  const gigabytes = Math.round(totalmem() / 2 ** 30);
  say(`${cpus().length} cores of ${cpus()[0]?.model}, ${gigabytes} GiB, Node ${process.version}`);
  if (only !== "ingresses") say(`\n${await largeServiceReport([albedo, ...(rival ? [rival] : [])])}\n`);
  if (only === "service") return 0;

  for (const load of only ? [] : renderLoads)
    say(
      `render of ${load.ingresses} Ingresses, ${load.perGroup} to an ALB: ${measureRender(load).wallMs} ms`,
    );

  for (const size of sizes) {
    const theirs = rival && (await trial(rival, size, podsPerIngress, { churn: churnMinutes, soak: 0 }));
    const ours = await trial(albedo, size, podsPerIngress, {
      churn: churnMinutes,
      soak: size === Math.max(...sizes) ? soakMinutes : 0,
    });
    say(`\n${report({ size, albedo: ours, lbc: theirs })}`);
  }
  return 0;
}

await runScript(async () => {
  const settings = await settingsOf();
  process.exitCode = await (settings.rival ? isolated(() => bench(settings), say) : bench(settings));
});
