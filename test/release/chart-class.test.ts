// The chart's IngressClass, with its parameters and annotations.
import { expect, test } from "vitest";
import { ofKind, render } from "../support/helm.ts";

const spec = { scheme: "internal", group: { name: "shared" }, subnets: { tags: { tier: ["web"] } } };

test("ingressClassParams.spec makes the class's parameters, and annotations become text", async () => {
  const annotations = {
    "albedo.ingress/max-rules-per-namespace": 20,
    "albedo.ingress/reserve-settings-for": ["platform", "network"],
    "albedo.ingress/reserve-arn-forwarding-for": "",
  };
  const objects = await render({
    ingressClassParams: { spec },
    ingressClassConfig: { annotations },
    albedoClass: { create: true, annotations },
  });
  const kept = { "helm.sh/resource-policy": "keep" };
  expect(ofKind(objects, "IngressClassParams")).toMatchObject({
    metadata: { name: "alb", annotations: kept },
    spec,
  });
  const metadata = {
    annotations: {
      ...kept,
      "albedo.ingress/max-rules-per-namespace": "20",
      "albedo.ingress/reserve-settings-for": "platform,network",
      "albedo.ingress/reserve-arn-forwarding-for": "",
    },
  };
  expect(objects.filter(({ kind }) => kind === "IngressClass")).toMatchObject([
    {
      metadata,
      spec: { parameters: { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "alb" } },
    },
    { metadata },
  ]);
});

test.for([
  [{ create: true }, undefined],
  [{ create: false, name: "existing", spec }, "existing"],
])("%j creates no parameters, and the class names %s", async ([ingressClassParams, name]) => {
  const objects = await render({ ingressClassParams });
  expect(ofKind(objects, "IngressClassParams")).toBeUndefined();
  expect(ofKind(objects, "IngressClass").spec.parameters?.name).toBe(name);
});
