import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";

const openSockets = () => process.getActiveResourcesInfo().filter((it) => it === "TCPSocketWrap").length;

test("a dry run's plans leave no connection behind", async ({ bareSite: site }) => {
  await site.apply(app("web"), secret("hidden"), ingress("main", { "/": "web" }, oidc(site)));
  await site.start({ "dry-run": "true", "log-level": "debug" });
  const planned = (times) =>
    expect
      .poll(() => site.controller.output().match(/The plan is unchanged/g)?.length ?? 0)
      .toBeGreaterThanOrEqual(times);

  await planned(1);
  const before = openSockets();
  await planned(4);
  await expect.poll(openSockets).toBeLessThanOrEqual(before);
});
