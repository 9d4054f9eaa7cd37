import { describe, expect } from "vitest";
import { attach } from "../support/faults/attached.ts";
import { chaos } from "../support/faults/chaos.ts";
import { changeThroughCrashes } from "../support/faults/crashes.ts";
import { test } from "../support/faults/fixture.ts";
import { converges, made, servesAsAsked } from "../support/faults/invariants.ts";
import { NAMESPACE, plainIngress } from "../support/faults/scenario.ts";
import { isControllers, MINUTE, SECOND } from "../support/faults/rig.ts";
import { READINGS, unconfirmedFor } from "../support/faults/aws-faults.ts";
import { IS_LONG, seeds } from "../support/seeds.ts";

/** Even the shorter one is long past the last step of every backoff. */
const OUTAGE = (IS_LONG ? 60 : 16) * MINUTE;
/** Real time, on a machine that is busy with other things. */
const PATIENCE = { timeout: 10 * MINUTE };
const QUICK_SEEDS = 4;

const member = (routes) => ({ ...plainIngress, group: "front", routes });

async function open(rig, ingresses) {
  await rig.plantLookalikes();
  rig.scenario.ingresses = structuredClone(ingresses);
  await rig.sync();
  await rig.start();
  await converges(rig);
}

function creationsIn(operations) {
  const counts = {};
  for (const kind of operations.flatMap((it) => /^Create(?!Tags)(.+)/.exec(it)?.[1] ?? []))
    counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

const removals = (rig) =>
  rig.writes().filter(({ operation }) => /^(Delete|Deregister|Revoke)/.test(operation));

describe("killed before and after each write", PATIENCE, () => {
  const a = member({ "/a": "red", "/": "green" });
  const b = member({ "/": "blue" });

  const quick = [
    {
      name: "a create",
      from: {},
      change: (scenario) => (scenario.ingresses.b = b),
      makes: { SecurityGroup: 2, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    {
      name: "an edit",
      from: { a },
      change: (scenario) => {
        scenario.ingresses.a.routes = { "/a/b": "closed", "/c": "red", "/": "green" };
        Object.assign(scenario.albOf(scenario.stackOf("front")), {
          idleTimeout: "90",
          clients: "203.0.113.0/24",
        });
      },
      makes: { Rule: 1 },
    },
    {
      name: "a target group's replacement",
      from: { b },
      change: (scenario) => (scenario.ingresses.b.targetType = "instance"),
      // The rule stages the new target group.
      makes: { TargetGroup: 1, Rule: 1 },
    },
    {
      name: "an approved change of scheme",
      from: { b },
      change: (scenario) => (scenario.albOf(scenario.stackOf("front")).scheme = "internet-facing"),
      makes: { SecurityGroup: 1, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    { name: "a delete", from: { b }, change: (scenario) => delete scenario.ingresses.b, makes: {} },
  ];
  const long = [
    {
      name: "a create with HTTPS and add-ons",
      from: {},
      change: (scenario) => {
        scenario.ingresses.b = { ...b, ports: [443], login: true };
        Object.assign(scenario.albOf(scenario.stackOf("front")), {
          idleTimeout: "90",
          firewall: true,
          shield: true,
          spare: true,
        });
      },
      makes: { SecurityGroup: 2, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1, Protection: 1 },
    },
    {
      name: "an edit of backends, tags, health checks and clients",
      from: { a },
      change: (scenario) => {
        const routes = { "/a/b": "closed", "/a": "blue", "/": "green" };
        Object.assign(scenario.ingresses.a, { routes, healthPath: "/healthz", owner: "sales" });
        scenario.albOf(scenario.stackOf("front")).clients = "203.0.113.0/24";
      },
      makes: { TargetGroup: 1, Rule: 2 },
    },
    {
      name: "an approved move to another group",
      from: { b },
      change: (scenario) => (scenario.ingresses.b.group = "back"),
      makes: { SecurityGroup: 1, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    {
      name: "a sibling's delete",
      from: { a, b },
      change: (scenario) => delete scenario.ingresses.b,
      makes: {},
    },
  ];

  test.for(IS_LONG ? [...quick, ...long] : quick)(
    "$name loses no route, and leaves no duplicate and no leak",
    async ({ from, change, makes }, { rig }) => {
      await open(rig, from);
      const operations = await changeThroughCrashes(rig, change);
      expect(operations).not.toEqual([]);
      expect(creationsIn(operations)).toEqual(makes);
    },
  );

  // A route that changes its parent leaves the old Gateway at once, as the API demands.
  const onGateway = (IS_LONG ? [...quick, ...long] : []).filter(({ name }) => !name.includes("move"));

  test.for(onGateway)(
    "$name on a Gateway loses no route, and leaves no duplicate and no leak",
    async ({ from, change, makes }, { gatewayRig: rig }) => {
      await open(rig, from);
      const operations = await changeThroughCrashes(rig, change);
      expect(operations).not.toEqual([]);
      expect(creationsIn(operations)).toEqual(makes);
    },
  );

  const secure = { ...b, ports: [443] };
  const onAttachedAlb = [
    { name: "a create", from: {}, to: { b: secure }, makes: { TargetGroup: 1, Rule: 1 } },
    {
      name: "an edit",
      from: { a },
      to: { a: member({ "/a/b": "closed", "/a": "blue", "/": "green" }) },
      // One of the rules stages the new target group.
      makes: { TargetGroup: 1, Rule: 2 },
    },
    { name: "a delete", from: { b: secure }, to: {}, makes: {} },
  ];

  test.for(IS_LONG ? onAttachedAlb : onAttachedAlb.slice(0, 1))(
    "$name on an attached ALB loses no route, leaks nothing and spares the owner's things",
    async ({ from, to, makes }, { rig }) => {
      const settle = await attach(rig, "front");
      rig.scenario.ingresses = structuredClone(from);
      await rig.start();
      await settle();
      const operations = await changeThroughCrashes(rig, (scenario) => (scenario.ingresses = to), settle);
      expect(operations).not.toEqual([]);
      expect(creationsIn(operations)).toEqual(makes);
    },
  );
});

describe("a long outage", PATIENCE, () => {
  const ingresses = { a: member({ "/": "red" }), b: { ...plainIngress, routes: { "/": "green" } } };

  /** Waits out the outage, with an edit in the middle that is to arrive afterwards. */
  async function endure(rig) {
    const before = rig.scenario.copy();
    await rig.clock.sleep(OUTAGE / 2);
    rig.scenario.ingresses.a.routes["/c"] = "closed";
    await rig.sync();
    await rig.clock.sleep(OUTAGE / 2);
    await servesAsAsked(rig, before);
  }

  test("of AWS deletes nothing, and needs no restart", async ({ rig }) => {
    await open(rig, ingresses);
    const unavailable = { code: "ServiceUnavailable", status: 503 };
    const when = (_, call) => isControllers(call) && call.at % 4 === 0;
    rig.aws.faults.inject({ operation: /./, effect: "hang", when });
    rig.aws.faults.inject({ operation: /./, error: unavailable });
    await endure(rig);
    expect((await rig.ingresses()).a.report.state).toBe("Degraded");

    rig.aws.faults.clear();
    await converges(rig);
    expect(removals(rig)).toEqual([]);
  });

  // Without a lease it goes on sweeping by what it last saw. With one it stops, and must be elected again.
  const leases = [undefined, ...(IS_LONG ? [{ namespace: NAMESPACE, name: "leader" }] : [])];

  test.for(leases)(
    "of the API server, with the lease %o, deletes nothing and needs no restart",
    async (lease, { rig }) => {
      rig.lease = lease;
      await open(rig, ingresses);
      rig.network.cut();
      await endure(rig);

      rig.network.restore();
      await converges(rig);
      expect(removals(rig)).toEqual([]);
    },
  );
});

test("a new ALB gets nothing from the old one that annotations had put there", PATIENCE, async ({ rig }) => {
  Object.assign(rig.scenario.albOf("front"), { addressType: "dualstack", firewall: true, shield: true });
  await open(rig, { a: { ...member({ "/": "red" }), owner: "sales" } });
  Object.assign(rig.scenario.ingresses.a, { group: "back", owner: undefined });
  await converges(rig);
  expect(made(rig).loadBalancers).toMatchObject([{ webAclArn: undefined, protection: undefined }]);
});

test(
  "an ALB whose delete failed, and that is wanted again, loses what was asked before",
  PATIENCE,
  async ({ rig }) => {
    const { scenario, clock } = rig;
    scenario.albOf("front").firewall = true;
    await open(rig, { a: { ...member({ "/": "red" }), owner: "sales" } });
    rig.aws.faults.inject({ operation: "DeleteLoadBalancer" });
    delete scenario.ingresses.a;
    await rig.sync();
    while (rig.writes().at(-1).operation !== "DeleteLoadBalancer") await clock.sleep(SECOND);
    scenario.albOf("front").firewall = undefined;
    scenario.ingresses.b = member({ "/": "red" });
    await converges(rig);
    expect(made(rig).loadBalancers).toMatchObject([{ webAclArn: undefined }]);
  },
);

test.for(["lost reply", "crash"])(
  "an Ingress that is deleted just after a create's %s leaves nothing, though reads lag",
  PATIENCE,
  async (mishap, { rig }) => {
    const { aws, scenario, clock } = rig;
    await open(rig, { b: member({ "/": "red" }) });
    Object.assign(aws.timings, { readAfterWriteMs: 55 * SECOND, interfaceLingerMs: 0 });
    aws.faults.inject({ operation: "CreateTargetGroup", effect: "withhold-reply", times: 1 });
    scenario.ingresses.b.routes["/c"] = "blue";
    await rig.sync();
    while (made(rig).targetGroups.length < 2) await clock.sleep(SECOND);
    if (mishap === "crash") await rig.kill();
    delete scenario.ingresses.b;
    await rig.sync();
    if (mishap === "crash") await rig.start();
    await converges(rig);
    expect(made(rig).targetGroups).toEqual([]);
  },
);

test(
  "a tag that is withdrawn just after a crash in an ALB's create is removed, though reads lag",
  PATIENCE,
  async ({ rig }) => {
    const { aws, scenario, clock } = rig;
    await open(rig, {});
    aws.timings.readAfterWriteMs = 55 * SECOND;
    scenario.ingresses.b = { ...member({ "/": "red" }), owner: "sales" };
    await rig.sync();
    while (made(rig).loadBalancers.length === 0) await clock.sleep(SECOND);
    await rig.kill();
    scenario.ingresses.b.owner = undefined;
    await rig.sync();
    await rig.start();
    await converges(rig);
    expect(Object.values(made(rig).loadBalancers[0].tags)).not.toContain("sales");
  },
);

test(
  "an Ingress that is deleted just after a restart leaves nothing, though the listing is stale",
  PATIENCE,
  async ({ rig }) => {
    const { aws, scenario, clock } = rig;
    aws.timings.staleReadMs = 55 * SECOND;
    await open(rig, { b: member({ "/": "red" }) });
    scenario.ingresses.b.routes["/c"] = "blue";
    await rig.sync();
    while (made(rig).targetGroups.length < 2) await clock.sleep(SECOND);
    await clock.sleep(SECOND);
    await rig.kill();
    aws.faults.inject({ operation: "DescribeTargetGroups", effect: "stale", times: 1 });
    delete scenario.ingresses.b;
    await rig.sync();
    await rig.start();
    await converges(rig);
    expect(made(rig).targetGroups).toEqual([]);
  },
);

describe("chaos", PATIENCE, () => {
  test("the quick seeds try every reading of each unconfirmed behaviour", () => {
    const tried = Array.from({ length: QUICK_SEEDS }, (_, seed) => unconfirmedFor(seed));
    for (const [name, readings] of Object.entries(READINGS))
      expect([name, new Set(tried.map((it) => it[name]))]).toEqual([name, new Set(readings)]);
  });

  test.for(seeds(QUICK_SEEDS))("seed %i", (seed, { rig }) => chaos(rig, seed));

  // An odd seed imports a certificate.
  test.for(IS_LONG ? seeds() : [1])("gateway seed %i", (seed, { gatewayRig }) =>
    chaos(gatewayRig, seed, "chaos gateway seed"),
  );
});
