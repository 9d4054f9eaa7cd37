import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { Authority, installGatewayCrds, launchController, startInstanceMetadata } from "@albedo/sandbox";
import { describe, expect, onTestFinished, test as plainTest } from "vitest";
import * as flagTables from "../../packages/cli/src/flags/controller.ts";
import { permissionsFor } from "../../packages/controller/src/permissions.ts";
import { inProject, readData } from "../../scripts/support/project.ts";
import { chartValues } from "../../scripts/docs/values.ts";
import { test } from "../support/fixture.ts";
import { GATEWAYS_ON } from "../support/gateways.ts";
import { CHART, flagsOf, helm, ofKind, render } from "../support/helm.ts";
import { app, ingress } from "../support/manifests.ts";
import { irsa, podIdentity } from "../support/pod-role.ts";
import { addTls, startHttpProxy } from "../support/proxy.ts";

const monitoring = {
  serviceMonitor: { enabled: true },
  prometheusRule: { enabled: true },
  grafanaDashboard: { enabled: true },
};

/** An object that has `value` at a path such as "a.b". */
const at = (path, value) => path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value);
const lbcValues = (kind) => chartValues().filter(({ schema }) => schema.$ref?.endsWith(kind));

describe("rendering", () => {
  plainTest("the chart passes a strict lint, and has the package's version", async () => {
    const values = { clusterName: "prod", ...monitoring };
    expect(await helm(["lint", "--strict", CHART], { values })).toContain("0 chart(s) failed");
    expect(readData("charts/albedo/Chart.yaml").appVersion).toBe(readData("package.json").version);
  });

  plainTest("each flag of the controller has a value, which reaches it intact", async () => {
    const settings = chartValues().filter(({ schema }) => schema["x-flag"]);
    const values = Object.assign({}, ...settings.map(({ name, schema }) => at(name, schema.examples[0])));
    // The chart refuses these two values together.
    const specWithout = async (name) =>
      ofKind(await render({ ...values, replicaCount: 1, [name]: undefined }), "Deployment").spec;
    const [other, spec] = await Promise.all(["besideLbc", "watchIngressClasses"].map(specWithout));
    const rendered = Object.assign({}, ...[other, spec].map((it) => flagsOf(it.template.spec.containers[0])));

    const help = execFileSync(process.execPath, [inProject("dist/albedo.mjs"), "controller", "--help"]);
    expect(new Set(Object.keys(rendered))).toEqual(new Set(String(help).match(/(?<=^ {2}--)[\w-]+/gm)));
    const flags = Object.assign({}, ...Object.values(flagTables));
    for (const { schema } of settings) {
      const [flag, value] = [schema["x-flag"], schema.examples[0]];
      const isMap = typeof value === "object" && !Array.isArray(value);
      const text = (isMap ? Object.entries(value).map((pair) => pair.join("=")) : [value].flat()).join(",");
      expect([flag, rendered[flag]]).toEqual([flag, text]);
      expect(() => flags[flag].parse(text)).not.toThrow();
    }
    expect(spec.strategy).toEqual({ type: "Recreate" });
  });

  plainTest.for([
    [{ clusterName: null }, /clusterName is required/],
    [{ clusterNmae: "prod" }, /'clusterNmae' not allowed/],
    [{ serviceAccount: { anotations: {} } }, /serviceAccount.*'anotations' not allowed/],
    [{ defaultTargetType: "pod" }, /defaultTargetType.*'instance', 'ip'/],
    [{ replicaCount: "two" }, /replicaCount.*want integer/],
    [{ enableLeaderElection: false }, /Set replicaCount=1/],
    [{ prometheusRule: { enabled: true } }, /Set serviceMonitor.enabled=true/],
    [{ ...monitoring, metricsBindAddr: 0 }, /metricsBindAddr=0 switches off/],
  ])("%j is refused", async ([values, message]) => {
    await expect(render(values)).rejects.toThrow(message);
  });

  plainTest("values written for LBC's chart keep their meaning", async () => {
    const objects = await render({
      serviceAccount: { create: false, name: "aws-load-balancer-controller" },
      createIngressClassResource: false,
      ingressClassParams: { create: true, name: null, spec: {} },
      enableServiceMutatorWebhook: false,
      backendSecurityGroup: null,
      metricsBindAddr: "",
      topologySpreadConstraints: {},
      podDisruptionBudget: { minAvailable: 1 },
      env: { AWS_MAX_ATTEMPTS: 5 },
      envSecretName: "aws",
    });
    const pod = ofKind(objects, "Deployment").spec.template.spec;
    expect(pod.serviceAccountName).toBe("aws-load-balancer-controller");
    expect(ofKind(objects, "RoleBinding").subjects[0].name).toBe(pod.serviceAccountName);
    expect([ofKind(objects, "ServiceAccount"), ofKind(objects, "IngressClass")]).toEqual([
      undefined,
      undefined,
    ]);
    expect(ofKind(objects, "PodDisruptionBudget").spec).not.toHaveProperty("maxUnavailable");
    expect(pod.containers[0].env.slice(2)).toEqual([
      { name: "AWS_ACCESS_KEY_ID", valueFrom: { secretKeyRef: { name: "aws", key: "key_id" } } },
      { name: "AWS_SECRET_ACCESS_KEY", valueFrom: { secretKeyRef: { name: "aws", key: "access_key" } } },
      { name: "AWS_MAX_ATTEMPTS", value: "5" },
    ]);
  });

  plainTest("no Secret can be read but the webhook's and those in oidcSecrets and tlsSecrets", async () => {
    const rights = async (values) =>
      (await render({ enableWebhook: false, ...values })).flatMap(({ metadata, rules = [] }) =>
        rules
          .filter(({ resources }) => resources.includes("secrets"))
          .map(({ resourceNames }) => [metadata.namespace, resourceNames]),
      );
    expect(await rights({})).toEqual([]);
    expect(await rights({ enableWebhook: true })).toEqual([["albedo", ["albedo-webhook.albedo"]]]);
    expect(await rights({ enableWebhook: true, enableCertManager: true })).toEqual([]);
    expect(await rights({ oidcSecrets: ["shop/a", "blog/b", "shop/c"] })).toEqual([
      ["blog", ["b"]],
      ["shop", ["a", "c"]],
    ]);
    expect(
      await rights({ oidcSecrets: ["shop/a"], tlsSecrets: ["shop/a", "shop/tls", "blog/b", "blog/*"] }),
    ).toEqual([
      ["blog", undefined],
      ["shop", ["a", "tls"]],
    ]);
    expect(await rights({ clusterSecretsPermissions: { allowAllSecrets: true } })).toEqual([
      [undefined, undefined],
    ]);
  });

  plainTest("two renders are identical, and every webhook fails open and leaves deletes alone", async () => {
    const objects = await render({});
    expect(await render({})).toEqual(objects);
    expect(ofKind(objects, "Secret")).not.toHaveProperty("data");
    const webhooks = objects.flatMap((object) => object.webhooks ?? []);
    expect(webhooks.map(({ failurePolicy, rules }) => [failurePolicy, ...rules[0].operations])).toEqual([
      ["Ignore", "CREATE"],
      ["Ignore", "CREATE"],
      ["Ignore", "CREATE", "UPDATE"],
    ]);
    const { metadata, spec } = objects.find((it) => it.kind === "Service" && it.spec.ports[0].port === 443);
    for (const { clientConfig } of webhooks) expect(clientConfig.service.name).toBe(metadata.name);
    const [{ ports }] = ofKind(objects, "Deployment").spec.template.spec.containers;
    expect(ports).toContainEqual({ name: spec.ports[0].targetPort, containerPort: 9443 });
  });

  plainTest("with cert-manager, the controller mounts its certificate and may write none", async () => {
    const objects = await render({ enableCertManager: true });
    const { metadata, webhooks } = ofKind(objects, "MutatingWebhookConfiguration");
    const source = metadata.annotations["cert-manager.io/inject-ca-from"];
    const { spec } = objects.find(
      (it) => it.kind === "Certificate" && `albedo/${it.metadata.name}` === source,
    );
    expect(spec.dnsNames).toEqual([`${webhooks[0].clientConfig.service.name}.albedo.svc`]);
    const { volumes, containers } = ofKind(objects, "Deployment").spec.template.spec;
    expect(volumes[0].secret.secretName).toBe(spec.secretName);
    expect(flagsOf(containers[0])["webhook-cert-dir"]).toBe(containers[0].volumeMounts[0].mountPath);
    expect(JSON.stringify(objects.flatMap(({ rules = [] }) => rules))).not.toMatch(/webhook|secrets/);
  });

  plainTest("with watchNamespace, only what all namespaces share is read across the cluster", async () => {
    const roles = (await render({ watchNamespace: "shop" })).filter(({ rules }) => rules);
    const resourcesIn = (namespace) =>
      roles
        .filter(({ metadata }) => metadata.namespace === namespace)
        .flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));
    expect(resourcesIn(undefined)).toEqual([
      "nodes",
      "namespaces",
      "ingressclasses",
      "ingressclassparams",
      "targetgroupbindings",
      "leases",
      "mutatingwebhookconfigurations",
      "validatingwebhookconfigurations",
    ]);
    expect(new Set(resourcesIn("albedo"))).toEqual(new Set(["leases", "configmaps", "secrets"]));
  });

  plainTest.for([
    { besideLbc: false, leaderElectionId: "aws-load-balancer-controller-leader" },
    { besideLbc: true, leaderElectionId: "blue" },
    { besideLbc: false, leaderElectionId: "blue", enableGateways: true },
    { besideLbc: false, leaderElectionId: "blue", enableGateways: true, watchNamespace: undefined },
  ])("with %j, the chart's roles are just what doctor asks for", async (values) => {
    const named = (name) => ({ namespace: "albedo", name });
    const all = { watchNamespace: "shop", oidcSecrets: ["shop/login"], webhookName: "hook", ...values };
    const objects = await render(all);
    const text = ({ verb, group, resource, subresource, namespace, name }) =>
      [verb, group, [resource, subresource].filter(Boolean).join("/"), namespace, name].join(" ");
    const granted = objects.flatMap(({ rules = [], metadata: { namespace } }) =>
      rules.flatMap(({ apiGroups: [group], resources, verbs, resourceNames = [undefined] }) =>
        resources.flatMap((resource) =>
          verbs.flatMap((verb) =>
            resourceNames.map((name) => text({ verb, group, resource, namespace, name })),
          ),
        ),
      ),
    );
    const needed = permissionsFor({
      watchNamespace: all.watchNamespace,
      servesGateways: values.enableGateways,
      recordNamespace: "albedo",
      besideLbc: values.besideLbc,
      lease: named(values.leaderElectionId),
      webhookSecret: named("hook"),
      secrets: [{ namespace: "shop", name: "login" }],
    });
    expect(new Set(needed.map(text))).toEqual(new Set(granted));
  });
});

/** Installs the chart in a namespace that enforces the restricted level, and runs one of its pods as a process. */
async function install(site, namespace, moreValues, launch = {}) {
  const { sandbox, cluster, aws } = site;
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } });
  const values = {
    clusterName: sandbox.clusterName,
    region: aws.env.AWS_REGION,
    vpcId: aws.vpcId,
    driftInterval: "1s",
    // The API server would dial the Service's address, which leads nowhere here.
    enableWebhook: false,
    awsApiThrottle: ["Elastic Load Balancing v2:.=2000:2000", "EC2:.=2000:2000"],
    ...moreValues,
  };
  const run = (args, options) =>
    helm([...args, `--namespace=${namespace}`], { kubeconfig: cluster.kubeconfig, ...options });
  const notes = await run(["install", "albedo", CHART], { values });

  const pods = async () => (await cluster.list("Pod", { namespace })).filter(({ spec }) => spec.nodeName);
  await expect.poll(pods).toHaveLength(2);
  const [pod] = await pods();
  const [container] = pod.spec.containers;
  const fieldOf = ({ fieldPath }) => fieldPath.split(".").reduce((object, key) => object[key], pod);
  const env = Object.fromEntries(container.env.map((it) => [it.name, fieldOf(it.valueFrom.fieldRef)]));
  expect(env).toEqual({ POD_NAMESPACE: namespace, NODENAME: pod.spec.nodeName });
  const flags = {
    "aws-vpc-id": undefined,
    ...flagsOf(container),
    kubeconfig: await cluster.kubeconfigFor(namespace, pod.spec.serviceAccountName),
    "metrics-bind-addr": "127.0.0.1:0",
    "health-probe-bind-addr": "127.0.0.1:0",
  };
  site.controllers.push(
    await launchController(sandbox, { ...launch, flags, env: { ...env, ...launch.env } }),
  );
  return { notes, pod, uninstall: () => run(["uninstall", "albedo"]) };
}

describe("installing", () => {
  test.for([
    { scope: "the cluster", namespace: "wide", isNarrow: false },
    { scope: "one namespace", namespace: "narrow", isNarrow: true },
  ])("the chart's rights are enough to serve $scope", async ({ namespace, isNarrow }, { site }) => {
    const { cluster } = site;
    const narrowing = { watchNamespace: site.namespace, leaderElectionNamespace: "kube-system" };
    const values = { createIngressClassResource: false, ...(isNarrow && narrowing) };
    const { pod, uninstall } = await install(site, namespace, values);
    const { controller } = site;
    const [{ livenessProbe, readinessProbe }] = pod.spec.containers;
    for (const { httpGet } of [livenessProbe, readinessProbe])
      expect((await fetch(controller.probes + httpGet.path)).status).toBe(200);

    await site.deploy(app("web"), app("api"), ingress("main", { "/": "web" }));
    await site.deploy(ingress("main", { "/api": "api", "/": "web" }));
    expect(await site.lands("main", "/api")).toBe("api");
    expect(
      await cluster.list("ConfigMap", { namespace, labelSelector: "albedo.ingress/record" }),
    ).toHaveLength(1);
    const flagless = { flags: { "cluster-name": undefined, "aws-vpc-id": undefined } };
    expect((await site.run(["doctor"], flagless)).stdout).toMatch(/ok +ServiceAccount \S+ may do all/);

    // An Event that repeats is patched, which takes a right of its own.
    for (const count of [1, 2]) {
      await site.elb.modifyLoadBalancerAttributes({
        LoadBalancerArn: site.loadBalancer().LoadBalancerArn,
        Attributes: [{ Key: "idle_timeout.timeout_seconds", Value: "77" }],
      });
      await expect
        .poll(() => cluster.list("Event", { namespace: site.namespace }))
        .toContainEqual(expect.objectContaining({ message: expect.stringContaining('"77"'), count }));
    }

    await site.delete("Ingress", "main");
    await site.isGone("main");
    await expect.poll(() => site.footprint()).toEqual([]);
    controller.signal("SIGTERM");
    expect(await controller.exited).toBe(0);
    const lease = await cluster.get(
      "Lease",
      `${isNarrow ? "kube-system" : namespace}/aws-load-balancer-controller-leader`,
    );
    expect(lease.spec.holderIdentity).toBe("");
    expect(controller.output()).not.toMatch(/forbidden/i);
    await uninstall();
  });

  /** Installs with no region and no VPC, on a new node whose metadata does not reach pods. */
  async function startsOn(site, namespace, nodeOptions, launch) {
    const { aws, cluster } = site;
    const labels = { pool: namespace };
    const node = await cluster.addNode({ ...nodeOptions, labels });
    const metadata = await startInstanceMetadata({ ...aws, dropsTokens: true });
    onTestFinished(() => metadata.close());
    const values = {
      region: null,
      vpcId: null,
      createIngressClassResource: false,
      nodeSelector: labels,
      tolerations: [{ operator: "Exists" }],
    };
    const env = { AWS_REGION: undefined, ...metadata.env, ...launch.env };
    const { pod, uninstall } = await install(site, namespace, values, { ...launch, env });
    expect(pod.spec.nodeName).toBe(node.name);
    const started = JSON.parse(site.controller.output().split("\n")[0]);
    expect(started).toMatchObject({ region: aws.region, vpc: aws.vpcId });
    await expect.poll(() => site.metric("albedo_sweep_duration_seconds_count")).toBeGreaterThan(0);
    expect(site.controller.output()).not.toMatch(/"level":"error"/);
    site.controller.signal("SIGTERM");
    expect(await site.controller.exited).toBe(0);
    await Promise.all([site.stop(), uninstall(), cluster.removeNode(node.name)]);
  }

  test("with Pod Identity on Auto Mode, it finds its region and VPC", async ({ site }) => {
    await startsOn(site, "auto", { managed: true }, { env: await podIdentity(site) });
    expect(site.calls("DescribeInstances")).not.toEqual([]);
  });

  test("with IRSA on Fargate, it finds its region and VPC through a proxy", async ({ site }) => {
    const [authority, proxy] = [new Authority("Test CA"), await startHttpProxy({ login: "me:hunter2" })];
    const port = await addTls(site.aws.endpoint, await authority.issue(["aws.test"]));
    const NODE_EXTRA_CA_CERTS = `${site.cluster.kubeconfig}.ca`;
    await writeFile(NODE_EXTRA_CA_CERTS, (await authority.root()).cert);
    const env = {
      ...(await irsa(site)),
      NODE_EXTRA_CA_CERTS,
      AWS_ENDPOINT_URL: `https://aws.test:${port}`,
      HTTPS_PROXY: `http://me:hunter2@${proxy.address}`,
      NO_PROXY: "localhost",
    };
    // A controller that went round the proxy would look the name up, so it is left no way to.
    const noDns = `import dns from "node:dns"; const { lookup } = dns;
      dns.lookup = (name, ...rest) => name === "127.0.0.1" ? lookup(name, ...rest) : process.exit(9);`;
    const nodeFlags = [`--import=data:text/javascript,${encodeURIComponent(noDns)}`];
    await startsOn(site, "fargate", { fargate: true }, { env, nodeFlags });
    expect(new Set(proxy.hosts)).toEqual(new Set(["aws.test"]));
  });

  test("uninstalling touches no ALB, and installing again takes it up as it is", async ({ site }) => {
    await site.cluster.delete("IngressClass", "alb");
    const { uninstall } = await install(site, "again");
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    await site.swept();
    const footprint = await site.footprint();

    site.mark();
    await uninstall();
    await expect.poll(() => site.cluster.list("Pod", { namespace: "again" })).toEqual([]);
    site.controller.signal("SIGTERM");
    await site.controller.exited;
    expect(await site.cluster.get("IngressClass", "alb")).toBeDefined();
    expect(await site.footprint()).toEqual(footprint);
    expect(await site.lands("main")).toBe("web");

    // The old leader lost its rights before it could give the Lease up. This spares the wait for it to expire.
    for (const name of ["albedo-leader", "aws-load-balancer-controller-leader"])
      await site.cluster.delete("Lease", `again/${name}`);
    await install(site, "again");
    await site.swept();
    expect(site.written()).toEqual([]);
    await site.delete("Ingress", "main");
    await expect.poll(() => site.footprint()).toEqual([]);
  });

  test("the notes say what is left to do, and the namespace does enforce its level", async ({ site }) => {
    const ignored = lbcValues("ignored").map(({ name }) => name);
    const values = Object.assign(
      { createIngressClassResource: false },
      ...ignored.map((name) => at(name, false)),
    );
    const { notes, pod } = await install(site, "notes", values);
    expect(notes).toContain("set image.repository");
    expect(new Set(/have no effect: (.*)\.$/m.exec(notes)[1].split(", "))).toEqual(new Set(ignored));

    const spec = { containers: [{ name: "bare", image: pod.spec.containers[0].image }] };
    const bare = { apiVersion: "v1", kind: "Pod", metadata: { namespace: "notes", name: "bare" }, spec };
    await expect(site.cluster.apply(bare)).rejects.toThrow('violates PodSecurity "restricted');
  });

  test("alerts and the dashboard ask only for series that the controller serves", async ({ site }) => {
    const https = { "certificate-arn": site.aws.network.addCertificate() };
    await installGatewayCrds(site.cluster);
    await site.start(GATEWAYS_ON);
    await site.deploy(app("web"), ingress("main", { "/": "web" }, https));
    await expect.poll(() => site.metric("albedo_certificate_remaining_seconds")).toBeGreaterThan(0);
    const served = await site.scrape();
    const names = [...served.matchAll(/^# TYPE (\w+) (\w+)$/gm)].map(([, name, type]) =>
      type === "histogram" ? `${name}_bucket` : name,
    );
    // Prometheus adds the first two.
    const labels = ["job", "namespace", ...served.match(/\w+(?==")/g)];

    const objects = await render({ ...monitoring, enableGateways: true });
    const { groups } = ofKind(objects, "PrometheusRule").spec;
    const dashboards = Object.values(ofKind(objects, "ConfigMap").data).map((text) => JSON.parse(text));
    expect([groups.length, dashboards.length]).toEqual([2, 2]);
    const [rules, panels] = [groups.flatMap((it) => it.rules), dashboards.flatMap((it) => it.panels)];
    const job = `job="${ofKind(objects, "Service").metadata.name}", namespace="albedo"`;
    for (const { expr } of rules) expect(expr).toContain(job);
    for (const { expr } of [...rules, ...panels.flatMap(({ targets }) => targets)]) {
      expect(names).toEqual(expect.arrayContaining(expr.match(/\w+(?=\{)/g)));
      const grouped = expr.match(/(?<=by \()[^)]+/g)?.flatMap((list) => list.split(", ")) ?? [];
      expect(labels).toEqual(expect.arrayContaining([...expr.match(/\w+(?=(=~?|!=)")/g), ...grouped]));
      for (const [, values] of expr.matchAll(/\b(?:state|name|kind)(?:=~?|!=)"([^"]+)"/g))
        for (const value of values.split("|")) expect(served).toContain(`="${value}"`);
    }
  });
});
