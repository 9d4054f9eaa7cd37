import { expect, test } from "vitest";
import { readData } from "../../scripts/support/project.ts";
import { flagsOf, ofKind, render, renderText } from "../support/helm.ts";

const gates = (featureGates) => ({ controllerConfig: { featureGates } });
const gatesIn = (objects) =>
  flagsOf(ofKind(objects, "Deployment").spec.template.spec.containers[0])["feature-gates"];
const rolesIn = (objects) =>
  objects.filter(({ rules }) => rules?.some(({ apiGroups }) => apiGroups[0].startsWith("gateway.")));

test.for([
  [{ enableGateways: true }, "ALBGatewayAPI=true"],
  [{ enableGateways: true, ...gates({ ALBSingleSubnet: true }) }, "ALBSingleSubnet=true,ALBGatewayAPI=true"],
  [{ enableGateways: true, ...gates({ ALBGatewayAPI: true }) }, "ALBGatewayAPI=true"],
  [gates("NLBGatewayAPI=false, ALBGatewayAPI=True"), "NLBGatewayAPI=false, ALBGatewayAPI=True"],
  [{ extraArgs: ["--feature-gates=ALBGatewayAPI=1"] }, "ALBGatewayAPI=1"],
])("%j switches Gateways on, and gives their roles", async ([values, flag]) => {
  const objects = await render(values);
  expect(gatesIn(objects)).toBe(flag);
  expect(rolesIn(objects).map(({ kind }) => kind)).toEqual(["ClusterRole", "ClusterRole"]);
  expect(ofKind(objects, "GatewayClass")).toBeUndefined();
});

test.for([
  { enableGateways: false },
  gates({ ALBGatewayAPI: false, NLBGatewayAPI: true }),
  { besideLbc: true, ...gates({ ALBGatewayAPI: true }) },
])("with %j, nothing is rendered for Gateways", async (values) => {
  const monitoring = ["serviceMonitor", "prometheusRule", "grafanaDashboard"].map((it) => [
    it,
    { enabled: true },
  ]);
  const text = await renderText({ ...Object.fromEntries(monitoring), ...values });
  expect(text.replace(/--feature-gates=.*/, "")).not.toMatch(/gateway/i);
});

test("the GatewayClass is the example's, with its parameters and annotations, and outlasts the release", async () => {
  const gatewayClass = {
    create: true,
    parameters: "platform/defaults",
    annotations: { "albedo.ingress/share-all-hosts": ["a", "b"] },
  };
  const found = ofKind(await render({ enableGateways: true, gatewayClass }), "GatewayClass");
  expect(found).toMatchObject(readData("examples/gateway/class.yaml"));
  expect(found.metadata.annotations).toMatchObject({
    "albedo.ingress/share-all-hosts": "a,b",
    "helm.sh/resource-policy": "keep",
  });
  expect(found.spec.parametersRef).toEqual({
    group: "gateway.k8s.aws",
    kind: "LoadBalancerConfiguration",
    namespace: "platform",
    name: "defaults",
  });
});

test.for([
  [{ enableGateways: true, besideLbc: true }, /enableGateways does not work with besideLbc/],
  [{ enableGateways: false, ...gates({ ALBGatewayAPI: true }) }, /is false, but the feature gate/],
  [{ enableGateways: true, extraArgs: ["--feature-gates", "ALBSingleSubnet=true"] }, /would be lost/],
  [{ gatewayClass: { create: true } }, /Set enableGateways=true/],
  [
    { enableGateways: true, watchNamespace: "shop", gatewayClass: { parameters: "platform/defaults" } },
    /Set gatewayClass.create=true.\n- gatewayClass.parameters is outside watchNamespace/,
  ],
])("%j is refused", async ([values, message]) => {
  await expect(render(values)).rejects.toThrow(message);
});

test("importing with no Secret to read gets a warning", async () => {
  const values = { enableGateways: true, importTlsSecrets: true };
  expect(await renderText(values)).toMatch(/^# Warning: importTlsSecrets is set/m);
  expect(await renderText({ ...values, tlsSecrets: ["shop/*"] })).not.toContain("# Warning");
});
