// Which Leases each mode holds, and that no mix of modes and releases has two leaders.
import { Election, KubeClient } from "@albedo/kube";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE, SECOND } from "../support/deployer/site.ts";
import { leaseNamesOf } from "../../packages/controller/src/leases.ts";

const LBCS = "aws-load-balancer-controller-leader";
const OWN = "albedo-leader";
const MODES = {
  alone: leaseNamesOf(LBCS, false),
  beside: leaseNamesOf(LBCS, true),
  "0.1.0": { held: [{ name: LBCS }] },
};

/** Starts candidates, and notes each moment at which one of them began to lead while another did. */
function candidatesIn({ cluster, clock }) {
  const leaders = new Set();
  const overlaps = [];
  const start = async (names, { program = "albedo", namespace = "kube-system" } = {}) => {
    const network = await clock.standingStill(cluster.serve());
    const client = new KubeClient({ kubeconfig: network.kubeconfig, clock, userAgent: program });
    const [stopping, warnings] = [new AbortController(), []];
    const log = { debug() {}, info() {}, warn: (message) => warnings.push(message) };
    const lead = async ({ signal }) => {
      if (program === "albedo" && leaders.add(self).size > 1) overlaps.push(clock.now());
      await once(signal, "abort");
      leaders.delete(self);
    };
    const options = { ...names, namespace, peerNamespaces: ["kube-system"], program, onIgnoredLease() {} };
    const running = new Election(client, options, log).run(
      { prepare: async () => {}, lead },
      stopping.signal,
    );
    const stop = () => (stopping.abort(), running);
    const self = { stop, network, warnings, leads: () => leaders.has(self) };
    onTestFinished(async () => {
      await stop();
      client.close();
      await clock.standingStill(network.close());
    });
    return self;
  };
  const holderOf = async (name, namespace = "kube-system") =>
    (await cluster.get("Lease", `${namespace}/${name}`))?.spec.holderIdentity;
  return { start, overlaps, holderOf };
}

const changes = Object.keys(MODES).flatMap((from) =>
  Object.keys(MODES).flatMap((to) => (to === "0.1.0" && from !== "alone" ? [] : [{ from, to }])),
);

test.for(changes.flatMap((it) => ["stops", "is cut off"].map((how) => ({ ...it, how }))))(
  "a rolling update from $from to $to has one leader at a time, when the leader $how",
  async ({ from, to, how }, { bareSite: site }) => {
    const { start, overlaps } = candidatesIn(site);
    const first = await start(MODES[from]);
    await expect.poll(first.leads).toBe(true);
    const [second, third] = [await start(MODES[from]), await start(MODES[to])];
    await site.clock.sleep(20 * SECOND);
    expect([first.leads(), second.leads(), third.leads()]).toEqual([true, false, false]);

    if (how === "stops") await first.stop();
    else first.network.cut();
    const fourth = await start(MODES[to]);
    await site.clock.sleep(20 * SECOND);
    expect([second, third, fourth].filter((it) => it.leads())).toHaveLength(1);
    await second.stop();
    await site.clock.sleep(10 * SECOND);
    expect([third, fourth].filter((it) => it.leads())).toHaveLength(1);
    expect(overlaps).toEqual([]);
  },
);

test("while LBC leads, a standby that waits for it holds no Lease, so a replica beside LBC can lead", async ({
  bareSite: site,
}) => {
  const { start, holderOf } = candidatesIn(site);
  const lbc = await start(MODES["0.1.0"], { program: "lbc" });
  await expect.poll(() => holderOf(LBCS)).toMatch(/^lbc_/);
  const alone = await start(MODES.alone);
  await site.clock.sleep(20 * SECOND);
  expect(await holderOf(OWN)).toBeUndefined();

  const beside = await start(MODES.beside);
  await expect.poll(beside.leads).toBe(true);
  // A restart of LBC costs Albedo nothing, and leaves LBC's Lease free for LBC.
  await lbc.stop();
  await site.clock.sleep(MINUTE);
  expect([beside.leads(), alone.leads(), beside.warnings]).toEqual([true, false, []]);
  expect(await holderOf(LBCS)).toBe("");
});

test("a candidate that cannot write the second Lease gives the first back", async ({ bareSite: site }) => {
  site.cluster.onRequest(({ verb, body }) => {
    if (verb === "create" && body.metadata.name === LBCS) throw { status: 500, message: "broken" };
  });
  const { start } = candidatesIn(site);
  const alone = await start(MODES.alone);
  await expect.poll(() => alone.warnings).not.toEqual([]);
  const beside = await start(MODES.beside);
  await site.clock.sleep(10 * SECOND);
  expect([alone.leads(), beside.leads()]).toEqual([false, true]);
});

test("beside LBC, the leader steps down when a rollback to 0.1.0 takes LBC's Lease", async ({
  bareSite: site,
}) => {
  const { start } = candidatesIn(site);
  const beside = await start(MODES.beside, { namespace: "default" });
  await expect.poll(beside.leads).toBe(true);
  const old = await start(MODES["0.1.0"]);
  await site.clock.sleep(3 * SECOND);
  expect([beside.leads(), old.leads()]).toEqual([false, true]);
});

test("with the Role of 0.1.0 it leads on LBC's Lease alone, and takes its own once it may", async ({
  bareSite: site,
}) => {
  let isOldRole = true;
  site.cluster.onRequest(({ name, query }) => {
    const isOwn = name === OWN || query.fieldSelector?.includes(OWN);
    if (isOldRole && isOwn) throw { status: 403, message: "forbidden" };
  });
  const { start, overlaps, holderOf } = candidatesIn(site);
  const [alone, beside] = [
    await start(MODES.alone, { namespace: "default" }),
    await start(MODES.beside, { namespace: "default" }),
  ];
  await site.clock.sleep(MINUTE);
  expect([alone.leads(), beside.leads()]).toEqual([true, false]);
  expect(alone.warnings).toEqual([expect.stringContaining("Going on without that Lease")]);

  isOldRole = false;
  await site.clock.sleep(10 * SECOND);
  expect(await holderOf(OWN, "default")).toBe(await holderOf(LBCS, "default"));
  expect([alone.leads(), overlaps]).toEqual([true, []]);
});

test("controllers with different election ids both lead, beside LBC too", async ({ bareSite: site }) => {
  const elected = { "enable-leader-election": "true", "beside-lbc": "true" };
  const all = [await site.start(elected), await site.start({ ...elected, "leader-election-id": "blue" })];
  for (const { output } of all) await expect.poll(output).toContain("Became the leader");
  const names = (await site.cluster.list("Lease")).map(({ metadata }) => metadata.name);
  expect(names.toSorted()).toEqual([OWN, `${OWN}-blue`]);
});

test("the leader keeps a Lease that was edited, and stops at the next renewal if another has taken it", async ({
  site,
}) => {
  const { start } = candidatesIn(site);
  const leader = await start(MODES.alone);
  await expect.poll(leader.leads).toBe(true);
  const key = `kube-system/${LBCS}`;
  await site.cluster.patch("Lease", key, { metadata: { labels: { edited: "by-hand" } } });
  await site.clock.sleep(MINUTE);
  expect([leader.leads(), leader.warnings]).toEqual([true, []]);
  expect((await site.cluster.get("Lease", key)).metadata.labels).toEqual({ edited: "by-hand" });

  await site.cluster.patch("Lease", key, { spec: { holderIdentity: "another" } });
  await site.clock.sleep(3 * SECOND);
  expect(leader.leads()).toBe(false);
});
