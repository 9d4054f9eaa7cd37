// One seed: a user edits at random while faults are injected. Then the faults end, and AWS must converge.
import { Random } from "@albedo/sandbox";
import { onTestFailed } from "vitest";
import { drift } from "./drift.ts";
import { converges } from "./invariants.ts";
import { ACTIONS, MOST_PODS, plainIngress, SECRETS, SERVICES } from "./scenario.ts";
import { SECOND } from "./rig.ts";
import { startAwsFaults, unconfirmedFor } from "./aws-faults.ts";

const NAMES = ["a", "b", "c"];
const STEPS = 8;
const KEY_TYPES = ["EC_prime256v1", "EC_secp384r1", "EC_secp521r1"];
const PAUSES = [0, 0.05, 0.5, 3, 10, 30, 60].map((seconds) => seconds * SECOND);

const INGRESS_CHOICES = {
  group: [undefined, "front", "front", "back"],
  ports: [[80], [80], [80, 8080], [80, 443], [443]],
  targetType: ["ip", "instance"],
  healthPath: [undefined, "/healthz"],
  cookie: [undefined, "cart"],
  owner: [undefined, "sales", "support"],
  login: [undefined, true],
  secret: [undefined, ...SECRETS],
};
const ALB_CHOICES = {
  scheme: ["internal", "internet-facing"],
  addressType: [undefined, "dualstack"],
  clients: [undefined, "203.0.113.0/24", "198.51.100.0/24,203.0.113.0/25"],
  idleTimeout: [undefined, "90", "120"],
  logs: [undefined, true],
  firewall: [undefined, true],
  shield: [undefined, true],
  spare: [undefined, true],
};

function change(subject, choices, random) {
  const field = random.pick(Object.keys(choices));
  subject[field] = random.pick(choices[field].filter((value) => value !== subject[field]));
}

function reroute(ingress, random) {
  const path = random.pick(["/", "/a", "/a/b", "/c"]);
  const { [path]: _, ...others } = ingress.routes;
  const isRemoval = random.chance(0.3) && Object.keys(others).length > 0;
  const to = random.pick([...SERVICES, ...SERVICES, ...Object.keys(ACTIONS)]);
  ingress.routes = isRemoval ? others : { ...others, [path]: to };
}

function create({ scenario }, name, random) {
  const ingress = { ...plainIngress, group: random.pick(INGRESS_CHOICES.group) };
  for (let count = 0; count < 3; count++) change(ingress, INGRESS_CHOICES, random);
  reroute(ingress, random);
  scenario.ingresses[name] = ingress;
  change(scenario.albOf(scenario.groupOf(name)), ALB_CHOICES, random);
}

/** Albedo imports one Secret five times a day at most. */
function renew({ scenario }, name, random) {
  const keyTypes = scenario.secrets[scenario.ingresses[name].secret ?? random.pick(SECRETS)];
  if (keyTypes.length < 5) keyTypes.push(random.chance(0.6) ? keyTypes.at(-1) : random.pick(KEY_TYPES));
}

/** Each edit with its weight. */
const EDITS = [
  [4, ({ scenario }, name, random) => reroute(scenario.ingresses[name], random)],
  [5, ({ scenario }, name, random) => change(scenario.ingresses[name], INGRESS_CHOICES, random)],
  [4, ({ scenario }, name, random) => change(scenario.albOf(scenario.groupOf(name)), ALB_CHOICES, random)],
  [3, renew],
  [2, ({ scenario }, _, random) => (scenario.pods[random.pick(SERVICES)] = 1 + random.below(MOST_PODS))],
  [1, ({ scenario }, name) => (scenario.ingresses[name].isBroken = !scenario.ingresses[name].isBroken)],
  [1, ({ scenario }, name) => delete scenario.ingresses[name]],
  // The scenario still has the Ingress, so `sync` creates it again as soon as it has gone.
  [1, (rig, name) => rig.delete(name)],
].flatMap(([weight, edit]) => Array(weight).fill(edit));

async function edit(rig, random) {
  const name = random.pick(NAMES);
  await (rig.scenario.ingresses[name] ? random.pick(EDITS) : create)(rig, name, random);
  rig.tell(`${name} is edited.`, structuredClone(rig.scenario));
}

async function loseApiServer(rig, random) {
  rig.tell("The API server is out of reach.");
  rig.network.cut();
  await edit(rig, random);
  await rig.sync();
  await rig.clock.sleep(random.pick(PAUSES) / 4);
  rig.network.restore();
  rig.tell("The API server is back.");
}

async function restart(rig) {
  await rig.kill();
  await rig.start();
}

const EVENTS = [...Array(12).fill(edit), ...Array(4).fill(drift), loseApiServer, restart];

/** A real cluster's API server is restarted halfway. */
export async function chaos(rig, seed, title = "chaos seed") {
  const command = `ALBEDO_FIRST_SEED=${seed} ALBEDO_SEEDS=1 npm run test:long -- -t "${title}"`;
  onTestFailed(() => void process.stderr.write(`Seed ${seed} failed. To repeat it: ${command}\n`));
  const { aws, cluster, clock, scenario } = rig;
  const random = new Random(Math.imul(seed, 0x2c1b3c6d));
  Object.assign(aws.unconfirmed, unconfirmedFor(seed));
  await rig.plantLookalikes();
  rig.settings.autoApprove = random.chance(0.5);
  rig.settings.hostOwnership = seed % 3 === 0 ? "warn" : "enforce";
  for (const name of NAMES.slice(0, 2)) create(rig, name, random);
  // Odd seeds start with an imported certificate in use, so that even a few seeds renew one.
  rig.settings.importTlsSecrets = true;
  if (seed % 2 === 1) Object.assign(scenario.ingresses.a, { ports: [80, 443], secret: SECRETS[0] });
  rig.tell("The scenario starts.", structuredClone({ ...scenario, ...rig.settings }));

  let endAwsFaults = startAwsFaults(rig, random);
  await rig.sync();
  await rig.start();
  await clock.sleep(random.pick(PAUSES) * 2);
  for (let step = 0; step < STEPS; step++) {
    await random.pick(EVENTS)(rig, random);
    await rig.approve(await rig.sync());
    if (step === STEPS / 2 && rig.hasRealCluster) await clock.atRealPace(() => cluster.compact());
    await clock.sleep(random.pick(PAUSES));
  }
  endAwsFaults();
  for (const ingress of Object.values(scenario.ingresses)) ingress.isBroken = false;
  await converges(rig);

  if (!random.chance(1 / 3)) return;
  rig.tell("Every Ingress is deleted.");
  endAwsFaults = startAwsFaults(rig, random);
  scenario.ingresses = {};
  await rig.sync();
  await clock.sleep(random.pick(PAUSES));
  endAwsFaults();
  await converges(rig);
}
