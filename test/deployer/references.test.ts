import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress } from "../support/manifests.ts";

test("an Ingress whose resources are tagged with its ALB's ARN can be deleted", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  await site.annotate("main", { tags: `alb=${site.loadBalancer().LoadBalancerArn}` });
  await expect.poll(() => site.written()).toContain("AddTags");
  await site.swept();
  await site.delete("Ingress", "main");
  await site.isGone("main");
  expect(await site.footprint()).toEqual([]);
});

test("a response body that equals a sibling's target group ARN does not keep that target group", async ({
  site,
}) => {
  const group = { "group.name": "shared" };
  await site.deploy(app("web"), ingress("main", { "/web": "web" }, group));
  const [{ TargetGroupArn: messageBody }] = site.aws.state().targetGroups;
  const say = JSON.stringify({
    type: "fixed-response",
    fixedResponseConfig: { statusCode: "200", messageBody },
  });
  await site.deploy(
    ingress("echo", { "/echo": backend("say", "use-annotation") }, { ...group, "actions.say": say }),
  );
  await site.delete("Ingress", "main");
  await site.isGone("main");
  expect(site.aws.state().targetGroups).toEqual([]);
});
