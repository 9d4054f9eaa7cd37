// Only a Gateway decides about its ALB, a route cannot harm another, and the deployer's messages speak of Gateways.
import { range } from "es-toolkit";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  backendRef,
  FROM_ALL,
  gateway,
  Gateways,
  GATEWAYS_ON,
  HTTP,
  httpRoute,
  loadBalancerConfiguration,
  targetGroupConfiguration,
  withGateways,
} from "../support/gateways.ts";
import { app } from "../support/manifests.ts";

const APPROVE = "albedo.ingress/approve";
const ON_GATEWAY = /kubectl annotate gateway\.\S+ main -n test --overwrite \S+=(\w+)/;
const main = (annotations) =>
  gateway("main", [{ ...HTTP, ...FROM_ALL }], { configuration: "alb", annotations });
const ofTeam = (annotations) =>
  httpRoute("web", { "/": "web" }, { parentRefs: [{ name: "main", namespace: "test" }], annotations });

async function withTenant(site, annotations, flags) {
  const gateways = await withGateways(site, flags);
  const team = new Gateways(await site.inNamespace("team"));
  await gateways.deploy(loadBalancerConfiguration("alb", {}), main(annotations));
  await team.deploy(app("web"), ofTeam());
  const hold = () => gateways.message("Gateway", "main", "Programmed");
  return { gateways, team, hold };
}

test("a route cannot retire the ALB that its Gateway has replaced", async ({ site }) => {
  const manual = { "albedo.ingress/retire-grace": "manual" };
  const { team, hold } = await withTenant(site, manual, { "auto-approve": "true" });
  const schemes = () => site.aws.state().loadBalancers.map(({ Scheme }) => Scheme);
  await site.apply(loadBalancerConfiguration("alb", { scheme: "internet-facing" }));
  await site.poll(hold).toMatch(/will be retired once/);
  const [, token] = ON_GATEWAY.exec(await hold());

  await team.site.apply(ofTeam({ [APPROVE]: token }));
  await site.swept();
  expect(schemes()).toHaveLength(2);
  await site.apply(main({ ...manual, [APPROVE]: token }));
  await site.poll(schemes).toEqual(["internet-facing"]);
});

test("under another cluster name, the Gateway's approval is enough for a new ALB", async ({
  bareSite: site,
}) => {
  const { hold } = await withTenant(site);
  await site.restart({ ...GATEWAYS_ON, "cluster-name": "restored" });
  await site
    .poll(hold)
    .toMatch(/^This Gateway's address .* the Gateway needs an ALB of its own, with a new hostname\. /);
  await site.apply(main({ [APPROVE]: ON_GATEWAY.exec(await hold())[1] }));
  await site.poll(() => site.aws.state().loadBalancers).toHaveLength(2);
});

test("a Shield subscription that is missing and a name that is taken are blamed on the configuration", async ({
  site,
}) => {
  site.aws.network.setShieldSubscription(false);
  await withGateways(site);
  const messagesOn = async (name) =>
    (await site.cluster.list("Event"))
      .filter((it) => it.involvedObject.name === name)
      .map((it) => it.message);
  const expectEvent = (name, pattern) =>
    site.poll(() => messagesOn(name)).toContainEqual(expect.stringMatching(pattern));
  const spec = { loadBalancerName: "shop", shieldConfiguration: { enabled: true } };
  await site.apply(loadBalancerConfiguration("alb", spec), main());
  await expectEvent("main", /remove shieldConfiguration from the LoadBalancerConfiguration/);
  await site.apply(gateway("second", [HTTP], { configuration: "alb" }));
  await expectEvent(
    "second",
    /taken by the ALB of Gateway test\/main\. Set another loadBalancerName in the LoadBalancerConfiguration/,
  );
});

test("a route cannot get another stack's target group by naming it", async ({ site }) => {
  site.aws.unconfirmed.tagsOfRepeatedCreate = "applied";
  const gateways = await withGateways(site);
  await gateways.deploy(app("web"), app("thief"), gateway(), httpRoute("web", { "/": "web" }));
  const [victim] = site.aws.state().targetGroups;
  await site.apply(
    targetGroupConfiguration("thief", {
      targetReference: { name: "thief" },
      defaultConfiguration: { targetGroupName: victim.TargetGroupName },
    }),
    gateway("second"),
    httpRoute("thief", { "/": "thief" }, { parentRefs: [{ name: "second" }] }),
  );
  await site.poll(() => gateways.message("HTTPRoute", "thief", "Programmed")).toContain("Its name is taken");
  expect(site.aws.state().targetGroups.map(({ tags }) => tags)).toEqual([victim.tags]);
});

test("a route that names many namespaces costs its Gateway's pass few requests", async ({ site }) => {
  const { team } = await withTenant(site);
  const start = site.cluster.requests.length;
  const rules = range(16).map((at) => ({
    backendRefs: range(5).map((each) => backendRef("web", { namespace: `n${at}x${each}` })),
  }));
  await team.site.apply(httpRoute("many", rules, { parentRefs: [{ name: "main", namespace: "test" }] }));
  await team.reaches("HTTPRoute", "many", { ResolvedRefs: "False RefNotPermitted" });
  const lists = site.cluster.requests.slice(start).filter(({ kind }) => kind === "ReferenceGrant");
  expect(lists).toHaveLength(20);
});
