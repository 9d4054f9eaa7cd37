// The fault tests that need a real API server, as they restart it and compact its history.
import { expect } from "vitest";
import { chaos } from "../support/faults/chaos.ts";
import { testOnRealCluster as test } from "../support/faults/fixture.ts";
import { converges } from "../support/faults/judge.ts";
import { plainIngress } from "../support/faults/shop.ts";
import { MINUTE } from "../support/faults/stage.ts";
import { seeds } from "../support/seeds.ts";

/** Real time, on a machine that is busy with other things. */
const PATIENCE = { timeout: 10 * MINUTE };
/** A restart costs several seeds' worth of CPU, so only one seed in this many is repeated here. */
const ONE_IN = 50;

test(
  "an outage of the API server that outlasts its history deletes nothing, and needs no restart",
  PATIENCE,
  async ({ stage }) => {
    const { shop, clock, cluster } = stage;
    await stage.plantLookalikes();
    shop.ingresses.a = structuredClone(plainIngress);
    await stage.start();
    await converges(stage);

    stage.network.cut();
    shop.ingresses.a.routes["/c"] = "closed";
    await stage.sync();
    await clock.sleep(3 * MINUTE);
    await clock.atRealPace(() => cluster.compact());
    stage.network.restore();
    await converges(stage);
    expect(stage.writes().filter(({ operation }) => /^(Delete|Deregister|Revoke)/.test(operation))).toEqual(
      [],
    );
  },
);

test.for(seeds(2 * ONE_IN).filter((seed) => (seed + 1) % ONE_IN === 0))(
  "chaos seed %i",
  PATIENCE,
  (seed, { stage }) => chaos(stage, seed),
);
