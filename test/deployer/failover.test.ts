// How long a handover takes, by the test clock. The bounds are those of docs/failover.md.
import { expect, test } from "../support/deployer/fixture.ts";
import { SECOND } from "../support/deployer/site.ts";
import { app, ingress } from "../support/manifests.ts";

const ELECTED = { "enable-leader-election": "true" };

test.for([
  { how: "is stopped", end: (leader) => void leader.stop(), seconds: 3 },
  { how: "is cut off", end: (leader) => leader.network.cut(), seconds: 20 },
])(
  "when the leader $how while a call hangs, a standby has the Lease within $seconds s",
  async ({ end, seconds }, { site }) => {
    const holder = async () =>
      (await site.cluster.get("Lease", "kube-system/aws-load-balancer-controller-leader")).spec
        .holderIdentity;
    const leader = await site.start(ELECTED);
    await site.deploy(app("web"), ingress("main", { "/a": "web" }));
    const standby = await site.start(ELECTED);
    await expect.poll(standby.output).toContain("which holds the Lease");
    site.aws.faults.inject({ operation: "CreateRule", effect: "hang", times: 1 });
    await site.apply(ingress("main", { "/a": "web", "/b": "web" }));
    await expect.poll(() => site.writes().at(-1)).toMatchObject({ fault: "hang" });
    const before = await holder();

    end(leader);
    await site.clock.sleep(seconds * SECOND);
    expect([before, ""]).not.toContain(await holder());
    await expect.poll(() => site.lands("main", "/b")).toBe("web");
  },
);
