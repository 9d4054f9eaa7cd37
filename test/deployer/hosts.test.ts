import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { STATUS } from "../support/status.ts";
import { keepRequesting } from "../support/traffic.ts";

const BROKEN = { podAnnotations: { [POD_ANNOTATIONS.status]: "500" } };
const STRICT = "albedo.ingress/strict-wildcards";

test("strict wildcards are switched on and off with no request lost", async ({ site }) => {
  await site.startWithLag();
  const routes = { "*.shop.test/": "web", "/": "rest" };
  await site.deploy(app("web"), app("rest"), ingress("main", routes));
  const traffic = await keepRequesting(site, "main", (lands) => lands("/", { host: "a.shop.test" }));
  await site.deploy(ingress("main", routes, { [STRICT]: "true" }));
  expect(await site.lands("main", "/", { host: "a.b.shop.test" })).toBe("rest");
  await site.deploy(ingress("main", routes, { [STRICT]: "false" }));
  expect(await site.lands("main", "/", { host: "a.b.shop.test" })).toBe("web");
  expect(await traffic.stop()).toEqual(["web"]);
});

test("a host with no dot that is carved out of other regex rules waits for its backend", async ({ site }) => {
  const routes = { "*.k8s/": "web", "intranet/": "web" };
  await site.deploy(app("web"), ingress("main", routes, { [STRICT]: "true" }));
  await site.apply(
    app("api", BROKEN),
    ingress("main", { "api.k8s/": "api", ...routes }, { [STRICT]: "true" }),
  );
  await site.hasEvent("main", /^Normal Staged/);
  expect(await site.lands("main", "/", { host: "api.k8s" })).toBe("web");
  await site.apply(app("api"));
  await expect.poll(() => site.lands("main", "/", { host: "API.k8s:80" })).toBe("api");
  expect((await site.events("main")).filter((it) => it.includes("StagingSkipped"))).toEqual([]);

  const { stdout } = await site.run(["explain", "http://a.b.k8s/"]);
  expect(stdout).toContain("With strict-wildcards, a wildcard covers only one label.");
  site.mark();
  await site.restart();
  await site.swept();
  expect(site.written()).toEqual([]);
});

test("an Ingress that release 0.1.0 refused for its host is served only after an edit", async ({
  bareSite: site,
}) => {
  const problems = [{ code: "InvalidHost", message: 'An ALB cannot match the host "intranet".' }];
  const status = { state: "Invalid", observedGeneration: 1, backends: {}, problems, holds: [] };
  await site.apply(app("web"), ingress("main", { "intranet/": "web" }, { [STATUS]: JSON.stringify(status) }));
  // A pass that fails writes a status too.
  const endFault = site.aws.faults.inject({ operation: "DescribeLoadBalancers" });
  await site.start();
  await expect.poll(async () => (await site.status("main")).observedAnnotations).toBeDefined();
  endFault();
  await site.restart();
  await site.hasEvent("main", /^Warning InvalidHost: .*paused=false/);
  await site.swept();
  expect(site.written()).toEqual([]);

  await site.annotate("main", { "albedo.ingress/paused": "false" });
  await site.reaches("main", "Ready");
  expect(await site.lands("main", "/", { host: "intranet" })).toBe("web");
});
