import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inProject } from "../../scripts/support/project.ts";
import { CHART, ofKind, render, renderText } from "../support/helm.ts";

const warningsFor = async (values) => (await renderText(values)).match(/(?<=^# Warning: ).*/gm) ?? [];

describe("values written for LBC's chart", () => {
  test.for([null, 3])("render with its Gateway and Global Accelerator settings at %j", async (value) => {
    const objects = await render({
      albGatewayMaxConcurrentReconciles: value,
      nlbGatewayMaxConcurrentReconciles: value,
      globalAcceleratorMaxConcurrentReconciles: value,
      globalAcceleratorMaxExponentialBackoffDelay: value,
      creator: value,
    });
    expect(ofKind(objects, "Deployment")).toBeDefined();
  });

  test.for([
    "public.ecr.aws/eks/aws-load-balancer-controller",
    "123456789012.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-load-balancer-controller",
    "albedo.example.com/mirror/eks-aws-load-balancer-controller-fips",
    "amazon/aws-alb-ingress-controller",
  ])("are refused with the image %s", async (repository) => {
    await expect(render({ image: { repository } })).rejects.toThrow(/image.repository.*names LBC's image/);
  });

  test.for([
    { repository: "example.com/aws-load-balancer-controller/albedo", tag: "0.1.0" },
    { repository: "example.com/aws-load-balancer-controller", tag: "albedo-0.1.0" },
  ])("may name Albedo's image as $repository:$tag", async (image) => {
    const { spec } = ofKind(await render({ image }), "Deployment");
    expect(spec.template.spec.containers[0].image).toBe(`${image.repository}:${image.tag}`);
  });

  test("get all their refusals at once", async () => {
    const { message } = await render({
      clusterName: null,
      image: { repository: "public.ecr.aws/eks/aws-load-balancer-controller" },
      enableLeaderElection: false,
      ingressClassParams: {
        spec: { inboundCidrs: [], subnets: { id: [] }, tags: [{ key: "a", valeu: "b" }] },
      },
      createIngressClassResource: false,
      ingressClassConfig: { annotations: { a: "b" } },
      albedoClass: { annotations: { a: "b" } },
    }).catch((error) => error);
    expect(message.match(/(?<=^- )\S+/gm)).toEqual([
      "clusterName",
      "image.repository",
      "Without",
      "ingressClassParams.spec.inboundCidrs",
      "ingressClassParams.spec.subnets.id",
      "ingressClassParams.spec.tags.valeu",
      "ingressClassConfig.annotations",
      "albedoClass.annotations",
    ]);
  });
});

describe("warnings", () => {
  test.for([
    ...["128Mi", "0.25Gi", "512M", "5e8", 268_435_456].map((memory) => [
      { resources: { limits: { memory } } },
      `resources.limits.memory is ${memory}`,
    ]),
    [{ resources: { limits: { cpu: "200m" } } }, "resources.limits.cpu is 200m"],
    [{ image: { repository: "example.com/albedo", tag: "v3.5.0" } }, "image.tag is v3.5.0"],
    [{ networkPolicy: { enabled: true }, hostNetwork: true }, "hostNetwork"],
    [{ networkPolicy: { enabled: true }, env: { https_proxy: "http://proxy:3128" } }, "extraEgress"],
  ])("%j gets one", async ([values, text]) => {
    expect(await warningsFor(values)).toEqual([expect.stringContaining(text)]);
  });

  test.for([{}, { memory: "512Mi", cpu: 1 }, { memory: "1G", cpu: "1500m" }, null])(
    "the limits %j get none",
    async (limits) => {
      expect(await warningsFor({ resources: { limits } })).toEqual([]);
    },
  );
});

test("a limit below the default request lowers the request, as Kubernetes would refuse the pod", async () => {
  const { spec } = ofKind(await render({ resources: { limits: { memory: "200Mi", cpu: 2 } } }), "Deployment");
  expect(spec.template.spec.containers[0].resources.requests).toEqual({ memory: "200Mi", cpu: "100m" });
});

test("the values of an earlier release, which lack newer keys, give the same objects", async ({
  onTestFinished,
}) => {
  const chart = await mkdtemp(join(tmpdir(), "albedo-chart-"));
  onTestFinished(() => rm(chart, { recursive: true }));
  await cp(CHART, chart, { recursive: true });
  await cp(inProject("test/release/values-0.1.0.yaml"), join(chart, "values.yaml"));

  // A newer value that is absent leaves its flag out, so the Deployment's arguments may differ.
  const withoutArguments = (objects) =>
    JSON.stringify(objects, (key, value) => (key === "args" ? undefined : value), 2);
  const gateways = { enableGateways: true, gatewayClass: { create: true } };
  for (const values of [{}, { networkPolicy: { enabled: true } }, { besideLbc: true }, gateways])
    expect(withoutArguments(await render(values, { chart }))).toBe(withoutArguments(await render(values)));
});

test("the FlowSchema has an API version that the cluster serves, and follows rbac.create", async () => {
  const versionFor = async (values, kubeVersion = "1.29.0") =>
    ofKind(await render(values, { args: [`--kube-version=${kubeVersion}`] }), "FlowSchema")?.apiVersion;
  expect(await versionFor({})).toBe("flowcontrol.apiserver.k8s.io/v1");
  expect(await versionFor({}, "1.28.15-eks-1")).toBe("flowcontrol.apiserver.k8s.io/v1beta3");
  expect(await versionFor({ rbac: { create: false } })).toBeUndefined();
  expect(await versionFor({ rbac: { create: false }, createFlowSchema: true })).toBeDefined();
  expect(await versionFor({ createFlowSchema: false })).toBeUndefined();
});

test("the NetworkPolicy is optional, and opens no port that the pods do not serve", async () => {
  expect(ofKind(await render({}), "NetworkPolicy")).toBeUndefined();
  const values = { networkPolicy: { enabled: true }, enableWebhook: false, metricsBindAddr: 0 };
  const { spec } = ofKind(await render(values), "NetworkPolicy");
  expect(spec.ingress).toEqual([{ ports: [{ port: 61_779 }] }]);
});
