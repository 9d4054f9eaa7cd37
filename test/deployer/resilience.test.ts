import { describe, expect } from "vitest";
import { chaos } from "../support/faults/chaos.ts";
import { changeThroughCrashes } from "../support/faults/crashes.ts";
import { test } from "../support/faults/fixture.ts";
import { converges, made, servesAsAsked } from "../support/faults/judge.ts";
import { NAMESPACE, plainIngress } from "../support/faults/shop.ts";
import { isControllers, MINUTE, SECOND } from "../support/faults/stage.ts";
import { READINGS, unconfirmedFor } from "../support/faults/weather.ts";
import { IS_LONG, seeds } from "../support/seeds.ts";

/** Even the shorter one is long past the last step of every backoff. */
const OUTAGE = (IS_LONG ? 60 : 16) * MINUTE;
/** Real time, on a machine that is busy with other things. */
const PATIENCE = { timeout: 10 * MINUTE };
const QUICK_SEEDS = 6;

const member = (routes) => ({ ...plainIngress, group: "front", routes });

async function open(stage, ingresses) {
  await stage.plantLookalikes();
  stage.shop.ingresses = structuredClone(ingresses);
  await stage.sync();
  await stage.start();
  await converges(stage);
}

const removals = (stage) =>
  stage.writes().filter(({ operation }) => /^(Delete|Deregister|Revoke)/.test(operation));

describe("killed before and after each write", PATIENCE, () => {
  const a = member({ "/a": "red", "/": "green" });
  const b = member({ "/": "blue" });

  const quick = [
    {
      name: "a create",
      from: {},
      change: (shop) => (shop.ingresses.b = b),
      makes: { SecurityGroup: 2, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    {
      name: "an edit",
      from: { a },
      change: (shop) => {
        shop.ingresses.a.routes = { "/a/b": "closed", "/c": "red", "/": "green" };
        Object.assign(shop.albOf("front"), { idleTimeout: "90", clients: "203.0.113.0/24" });
      },
      makes: { Rule: 1 },
    },
    {
      name: "a target group's replacement",
      from: { b },
      change: (shop) => (shop.ingresses.b.targetType = "instance"),
      // The rule stages the new target group.
      makes: { TargetGroup: 1, Rule: 1 },
    },
    {
      name: "an approved change of scheme",
      from: { b },
      change: (shop) => (shop.albOf("front").scheme = "internet-facing"),
      makes: { SecurityGroup: 1, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    { name: "a delete", from: { b }, change: (shop) => delete shop.ingresses.b, makes: {} },
  ];
  const long = [
    {
      name: "a create with HTTPS and add-ons",
      from: {},
      change: (shop) => {
        shop.ingresses.b = { ...b, ports: [443], login: true };
        Object.assign(shop.albOf("front"), { idleTimeout: "90", firewall: true, shield: true, spare: true });
      },
      makes: { SecurityGroup: 2, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1, Protection: 1 },
    },
    {
      name: "an edit of backends, tags, health checks and clients",
      from: { a },
      change: (shop) => {
        const routes = { "/a/b": "closed", "/a": "blue", "/": "green" };
        Object.assign(shop.ingresses.a, { routes, healthPath: "/healthz", owner: "sales" });
        shop.albOf("front").clients = "203.0.113.0/24";
      },
      makes: { TargetGroup: 1, Rule: 2 },
    },
    {
      name: "an approved move to another group",
      from: { b },
      change: (shop) => (shop.ingresses.b.group = "back"),
      makes: { SecurityGroup: 1, LoadBalancer: 1, TargetGroup: 1, Listener: 1, Rule: 1 },
    },
    { name: "a sibling's delete", from: { a, b }, change: (shop) => delete shop.ingresses.b, makes: {} },
  ];

  test.for(IS_LONG ? [...quick, ...long] : quick)(
    "$name loses no route, and leaves no duplicate and no leak",
    async ({ from, change, makes }, { stage }) => {
      await open(stage, from);
      const operations = await changeThroughCrashes(stage, change);
      const counts = {};
      for (const kind of operations.flatMap((it) => /^Create(?!Tags)(.+)/.exec(it)?.[1] ?? []))
        counts[kind] = (counts[kind] ?? 0) + 1;
      expect(operations).not.toEqual([]);
      expect(counts).toEqual(makes);
    },
  );
});

describe("a long outage", PATIENCE, () => {
  const ingresses = { a: member({ "/": "red" }), b: { ...plainIngress, routes: { "/": "green" } } };

  /** Waits out the outage, with an edit in the middle that is to arrive afterwards. */
  async function endure(stage) {
    const before = stage.shop.copy();
    await stage.clock.sleep(OUTAGE / 2);
    stage.shop.ingresses.a.routes["/c"] = "closed";
    await stage.sync();
    await stage.clock.sleep(OUTAGE / 2);
    await servesAsAsked(stage, before);
  }

  test("of AWS deletes nothing, and needs no restart", async ({ stage }) => {
    await open(stage, ingresses);
    const unavailable = { code: "ServiceUnavailable", status: 503 };
    const when = (_, call) => isControllers(call) && call.at % 4 === 0;
    stage.aws.faults.inject({ operation: /./, effect: "hang", when });
    stage.aws.faults.inject({ operation: /./, error: unavailable });
    await endure(stage);
    expect((await stage.ingresses()).a.report.state).toBe("Degraded");

    stage.aws.faults.clear();
    await converges(stage);
    expect(removals(stage)).toEqual([]);
  });

  // Without a lease it goes on sweeping by what it last saw. With one it stops, and must be elected again.
  const leases = [undefined, ...(IS_LONG ? [{ namespace: NAMESPACE, name: "leader" }] : [])];

  test.for(leases)(
    "of the API server, with the lease %o, deletes nothing and needs no restart",
    async (lease, { stage }) => {
      stage.lease = lease;
      await open(stage, ingresses);
      stage.network.cut();
      await endure(stage);

      stage.network.restore();
      await converges(stage);
      expect(removals(stage)).toEqual([]);
    },
  );
});

test(
  "a new ALB gets nothing from the old one that annotations had put there",
  PATIENCE,
  async ({ stage }) => {
    Object.assign(stage.shop.albOf("front"), { addressType: "dualstack", firewall: true, shield: true });
    await open(stage, { a: { ...member({ "/": "red" }), owner: "sales" } });
    Object.assign(stage.shop.ingresses.a, { group: "back", owner: undefined });
    await converges(stage);
    expect(made(stage).loadBalancers).toMatchObject([{ webAclArn: undefined, protection: undefined }]);
  },
);

test(
  "an ALB whose delete failed, and that is wanted again, loses what was asked before",
  PATIENCE,
  async ({ stage }) => {
    const { shop, clock } = stage;
    shop.albOf("front").firewall = true;
    await open(stage, { a: { ...member({ "/": "red" }), owner: "sales" } });
    stage.aws.faults.inject({ operation: "DeleteLoadBalancer" });
    delete shop.ingresses.a;
    await stage.sync();
    while (stage.writes().at(-1).operation !== "DeleteLoadBalancer") await clock.sleep(SECOND);
    shop.albOf("front").firewall = undefined;
    shop.ingresses.b = member({ "/": "red" });
    await converges(stage);
    expect(made(stage).loadBalancers).toMatchObject([{ webAclArn: undefined }]);
  },
);

test.for(["lost reply", "crash"])(
  "an Ingress that is deleted just after a create's %s leaves nothing, though reads lag",
  PATIENCE,
  async (mishap, { stage }) => {
    const { aws, shop, clock } = stage;
    await open(stage, { b: member({ "/": "red" }) });
    Object.assign(aws.timings, { readAfterWriteMs: 55 * SECOND, interfaceLingerMs: 0 });
    aws.faults.inject({ operation: "CreateTargetGroup", effect: "withhold-reply", times: 1 });
    shop.ingresses.b.routes["/c"] = "blue";
    await stage.sync();
    while (made(stage).targetGroups.length < 2) await clock.sleep(SECOND);
    if (mishap === "crash") await stage.kill();
    delete shop.ingresses.b;
    await stage.sync();
    if (mishap === "crash") await stage.start();
    await converges(stage);
    expect(made(stage).targetGroups).toEqual([]);
  },
);

test(
  "a tag that is withdrawn just after a crash in an ALB's create is removed, though reads lag",
  PATIENCE,
  async ({ stage }) => {
    const { aws, shop, clock } = stage;
    await open(stage, {});
    aws.timings.readAfterWriteMs = 55 * SECOND;
    shop.ingresses.b = { ...member({ "/": "red" }), owner: "sales" };
    await stage.sync();
    while (made(stage).loadBalancers.length === 0) await clock.sleep(SECOND);
    await stage.kill();
    shop.ingresses.b.owner = undefined;
    await stage.sync();
    await stage.start();
    await converges(stage);
    expect(Object.values(made(stage).loadBalancers[0].tags)).not.toContain("sales");
  },
);

test(
  "an Ingress that is deleted just after a restart leaves nothing, though the listing is stale",
  PATIENCE,
  async ({ stage }) => {
    const { aws, shop, clock } = stage;
    aws.timings.staleReadMs = 55 * SECOND;
    await open(stage, { b: member({ "/": "red" }) });
    shop.ingresses.b.routes["/c"] = "blue";
    await stage.sync();
    while (made(stage).targetGroups.length < 2) await clock.sleep(SECOND);
    await clock.sleep(SECOND);
    await stage.kill();
    aws.faults.inject({ operation: "DescribeTargetGroups", effect: "stale", times: 1 });
    delete shop.ingresses.b;
    await stage.sync();
    await stage.start();
    await converges(stage);
    expect(made(stage).targetGroups).toEqual([]);
  },
);

describe("chaos", PATIENCE, () => {
  test("the quick seeds try every reading of each unconfirmed behaviour", () => {
    const tried = Array.from({ length: QUICK_SEEDS }, (_, seed) => unconfirmedFor(seed));
    for (const [name, readings] of Object.entries(READINGS))
      expect([name, new Set(tried.map((it) => it[name]))]).toEqual([name, new Set(readings)]);
  });

  test.for(seeds(QUICK_SEEDS))("seed %i", (seed, { stage }) => chaos(stage, seed));
});
