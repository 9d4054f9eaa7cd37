import { expect, test } from "../support/deployer/fixture.ts";
import { gateway, GATEWAYS_ON, httpRoute, withGateways } from "../support/gateways.ts";
import { app } from "../support/manifests.ts";

test("with Gateways switched off, an ALB serves and its targets follow pods, but edits wait", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await gateways.deploy(app("web"), gateway(), httpRoute("web", { "/a": "web" }));

  site.mark();
  await site.restart();
  await site.apply(app("web", { replicas: 2 }), httpRoute("web", { "/a": "web", "/b": "web" }));
  await expect.poll(() => site.aws.state().targetGroups[0].targets).toHaveLength(2);
  await site.swept();
  expect([await gateways.lands("/a"), await gateways.lands("/b")]).toEqual(["web", 404]);
  expect(site.written()).toEqual(["RegisterTargets"]);

  site.mark();
  await site.restart(GATEWAYS_ON);
  await gateways.reaches("HTTPRoute", "web", { Programmed: "True" });
  await site.swept();
  expect(site.written()).toEqual(["CreateRule"]);
});
