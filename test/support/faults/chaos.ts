// One seed: a user who edits at random while everything goes wrong, and then a calm in which all must come right.
import { Random } from "@albedo/sandbox";
import { onTestFailed } from "vitest";
import { drift } from "./drift.ts";
import { converges } from "./judge.ts";
import { ACTIONS, MOST_PODS, plainIngress, SERVICES } from "./shop.ts";
import { SECOND } from "./stage.ts";
import { startWeather, unconfirmedFor } from "./weather.ts";

const NAMES = ["a", "b", "c"];
const STEPS = 8;
const PAUSES = [0, 0.05, 0.5, 3, 10, 30, 60].map((seconds) => seconds * SECOND);

const INGRESS_CHOICES = {
  group: [undefined, "front", "front", "back"],
  ports: [[80], [80], [80, 8080], [80, 443], [443]],
  targetType: ["ip", "instance"],
  healthPath: [undefined, "/healthz"],
  cookie: [undefined, "cart"],
  owner: [undefined, "sales", "support"],
  login: [undefined, true],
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

function create({ shop }, name, random) {
  const ingress = { ...plainIngress, group: random.pick(INGRESS_CHOICES.group) };
  for (let count = 0; count < 3; count++) change(ingress, INGRESS_CHOICES, random);
  reroute(ingress, random);
  shop.ingresses[name] = ingress;
  change(shop.albOf(shop.groupOf(name)), ALB_CHOICES, random);
}

/** Each with its weight. */
const EDITS = [
  [4, ({ shop }, name, random) => reroute(shop.ingresses[name], random)],
  [5, ({ shop }, name, random) => change(shop.ingresses[name], INGRESS_CHOICES, random)],
  [4, ({ shop }, name, random) => change(shop.albOf(shop.groupOf(name)), ALB_CHOICES, random)],
  [2, ({ shop }, _, random) => (shop.pods[random.pick(SERVICES)] = 1 + random.below(MOST_PODS))],
  [1, ({ shop }, name) => (shop.ingresses[name].isBroken = !shop.ingresses[name].isBroken)],
  [1, ({ shop }, name) => delete shop.ingresses[name]],
  // The shop still wants it, so it is made again as soon as it has gone.
  [1, (stage, name) => stage.delete(name)],
].flatMap(([weight, edit]) => Array(weight).fill(edit));

async function edit(stage, random) {
  const name = random.pick(NAMES);
  await (stage.shop.ingresses[name] ? random.pick(EDITS) : create)(stage, name, random);
  stage.tell(`${name} is edited.`, structuredClone(stage.shop));
}

async function loseApiServer(stage, random) {
  stage.tell("The API server is out of reach.");
  stage.network.cut();
  await edit(stage, random);
  await stage.sync();
  await stage.clock.sleep(random.pick(PAUSES) / 4);
  stage.network.restore();
  stage.tell("The API server is back.");
}

async function restart(stage) {
  await stage.kill();
  await stage.start();
}

const EVENTS = [...Array(12).fill(edit), ...Array(4).fill(drift), loseApiServer, restart];

/** A real cluster's API server is restarted halfway. */
export async function chaos(stage, seed) {
  const command = `ALBEDO_FIRST_SEED=${seed} ALBEDO_SEEDS=1 npm run test:long -- -t chaos`;
  onTestFailed(() => void process.stderr.write(`Seed ${seed} failed. To repeat it: ${command}\n`));
  const { aws, cluster, clock, shop } = stage;
  const random = new Random(Math.imul(seed, 0x2c1b3c6d));
  Object.assign(aws.unconfirmed, unconfirmedFor(seed));
  await stage.plantLookalikes();
  stage.settings.autoApprove = random.chance(0.5);
  for (const name of NAMES.slice(0, 2)) create(stage, name, random);
  stage.tell("The shop opens.", structuredClone({ ...shop, ...stage.settings }));

  let endWeather = startWeather(stage, random);
  await stage.sync();
  await stage.start();
  await clock.sleep(random.pick(PAUSES) * 2);
  for (let step = 0; step < STEPS; step++) {
    await random.pick(EVENTS)(stage, random);
    await stage.approve(await stage.sync());
    if (step === STEPS / 2 && stage.hasRealCluster) await clock.atRealPace(() => cluster.compact());
    await clock.sleep(random.pick(PAUSES));
  }
  endWeather();
  for (const ingress of Object.values(shop.ingresses)) ingress.isBroken = false;
  await converges(stage);

  if (!random.chance(1 / 3)) return;
  stage.tell("The shop closes.");
  endWeather = startWeather(stage, random);
  shop.ingresses = {};
  await stage.sync();
  await clock.sleep(random.pick(PAUSES));
  endWeather();
  await converges(stage);
}
