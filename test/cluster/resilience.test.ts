// The fault tests that need a real API server, as they restart it and compact its history.
import { expect } from "vitest";
import { chaos } from "../support/faults/chaos.ts";
import { testOnRealCluster as test } from "../support/faults/fixture.ts";
import { converges } from "../support/faults/invariants.ts";
import { plainIngress } from "../support/faults/scenario.ts";
import { MINUTE } from "../support/faults/rig.ts";
import { seeds } from "../support/seeds.ts";

/** Real time, on a machine that is busy with other things. */
const PATIENCE = { timeout: 10 * MINUTE };
/** A restart costs several seeds' worth of CPU, so only one seed in this many is repeated here. */
const ONE_IN = 50;

test(
  "an outage of the API server that outlasts its history deletes nothing, and needs no restart",
  PATIENCE,
  async ({ rig }) => {
    const { scenario, clock, cluster } = rig;
    await rig.plantLookalikes();
    scenario.ingresses.a = structuredClone(plainIngress);
    await rig.start();
    await converges(rig);

    rig.network.cut();
    scenario.ingresses.a.routes["/c"] = "closed";
    await rig.sync();
    await clock.sleep(3 * MINUTE);
    await clock.atRealPace(() => cluster.compact());
    rig.network.restore();
    await converges(rig);
    expect(rig.writes().filter(({ operation }) => /^(Delete|Deregister|Revoke)/.test(operation))).toEqual([]);
  },
);

test.for(seeds(ONE_IN).filter((seed) => (seed + 1) % ONE_IN === 0))(
  "chaos seed %i",
  PATIENCE,
  (seed, { rig }) => chaos(rig, seed),
);
