import { AsyncResource } from "node:async_hooks";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";

const openSockets = () => process.getActiveResourcesInfo().filter((it) => it === "TCPSocketWrap").length;
/** Node 20 keeps each AsyncLocalStorage that has been used for good, and gives every promise a slot for it. */
const asyncSlots = () => Object.getOwnPropertySymbols(new AsyncResource("probe")).length;

test("a dry run's plans leave no connection and no async context behind", async ({ bareSite: site }) => {
  await site.apply(app("web"), secret("hidden"), ingress("main", { "/": "web" }, oidc(site)));
  await site.start({ "dry-run": "true", "log-level": "debug" });
  const planned = (times) =>
    expect
      .poll(() => site.controller.output().match(/The plan is unchanged/g)?.length ?? 0)
      .toBeGreaterThanOrEqual(times);

  await planned(1);
  const [sockets, slots] = [openSockets(), asyncSlots()];
  await planned(4);
  expect(asyncSlots()).toBe(slots);
  await expect.poll(openSockets).toBeLessThanOrEqual(sockets);
});
