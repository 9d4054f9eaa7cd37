import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { GATE_PREFIX, gatesOf, pod } from "../support/webhook.ts";

const BROKEN = { [POD_ANNOTATIONS.status]: "500" };

const gateStates = async (site, name) => Object.values(await gatesOf(site, name));
const mend = (site, name) =>
  site.patch("Pod", name, { metadata: { annotations: { [POD_ANNOTATIONS.status]: null } } });

test("gates that pods already have are served with no webhook, and follow a replaced target group", async ({
  site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const [{ TargetGroupName }] = site.aws.state().targetGroups;
  await site.stop();
  const gated = (name, gate, annotations) => pod(name, { app: "web", gates: [gate], annotations });
  await site.apply(
    gated("well", GATE_PREFIX + TargetGroupName),
    gated("ill", GATE_PREFIX + TargetGroupName, BROKEN),
    gated("stale", `${GATE_PREFIX}k8s-test-web-0123456789`, BROKEN),
    gated("foreign", "example.com/warm"),
  );

  await site.start();
  await expect.poll(() => gateStates(site, "well")).toEqual(["True Healthy"]);
  for (const name of ["ill", "stale"])
    await expect.poll(() => gateStates(site, name)).toEqual(["False Target.ResponseCodeMismatch"]);
  await mend(site, "stale");
  await expect.poll(() => gateStates(site, "stale")).toEqual(["True Healthy"]);
  expect(await gateStates(site, "foreign")).toEqual(["undefined undefined"]);
});
