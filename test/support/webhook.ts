// The chart's webhook configurations and rights on the real API server, with a loopback relay for its Service.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect } from "vitest";
import { test as base } from "./bindings.ts";
import { render } from "./helm.ts";
import { ingress } from "./manifests.ts";

export const GATES = { "elbv2.k8s.aws/pod-readiness-gate-inject": "enabled" };
export const DRAIN = { "albedo.ingress/drain-protection": "enabled" };
export const GATE_PREFIX = "target-health.elbv2.k8s.aws/";
export const NAME = "albedo-webhook.albedo";
export const CONFIGURATIONS = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

const INSTALLED = /^(ServiceAccount|Secret|(Cluster)?Role(Binding)?|\w+WebhookConfiguration)$/;

const namespace = (name, labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });

export function pod(name, { app = name, labels, annotations, gates, ...spec } = {}) {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels: { app, ...labels }, annotations },
    spec: {
      containers: [{ name: "app", image: "example.invalid/app" }],
      readinessGates: gates?.map((conditionType) => ({ conditionType })),
      ...spec,
    },
  };
}

export function service(name) {
  const spec = { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] };
  return { apiVersion: "v1", kind: "Service", metadata: { name }, spec };
}

/** A pod's gates by name, each as "Status Reason". */
export async function gatesOf(site, name) {
  const { spec, status } = await site.get("Pod", name);
  return Object.fromEntries(
    (spec.readinessGates ?? []).map(({ conditionType }) => {
      const condition = status.conditions?.find(({ type }) => type === conditionType);
      return [conditionType.replace(GATE_PREFIX, ""), `${condition?.status} ${condition?.reason}`];
    }),
  );
}

class Webhook {
  #site;
  #objects = [];
  #replica;
  #sockets = new Set();
  #relay = createServer((client) => {
    if (!this.#replica) return void client.destroy();
    const upstream = connect(Number(new URL(this.#replica.webhook).port), "127.0.0.1");
    this.#sockets.add(client.on("close", () => this.#sockets.delete(client)));
    for (const socket of [client, upstream])
      socket.on("error", () => {}).on("close", () => [client, upstream].forEach((it) => it.destroy()));
    client.pipe(upstream).pipe(client);
  });

  constructor(site) {
    this.#site = site;
  }

  /** Without `caBundle`, the configurations are as the chart leaves them. `values` are for the chart. */
  async install({ caBundle, values } = {}) {
    await once(this.#relay.listen(0, "127.0.0.1"), "listening");
    const url = `https://127.0.0.1:${this.#relay.address().port}`;
    const rendered = await render({ recordNamespace: "kube-system", ...values });
    this.#objects = rendered.filter(({ kind }) => INSTALLED.test(kind));
    for (const webhook of this.#objects.flatMap(({ webhooks = [] }) => webhooks)) {
      webhook.clientConfig = { url: url + webhook.clientConfig.service.path, caBundle };
      // On a busy machine the chart's timeout would let a pod through without its gates.
      webhook.timeoutSeconds = 30;
    }
    await this.#site.cluster.apply([namespace("albedo"), namespace("probe", GATES), ...this.#objects]);
  }

  /** The flags and options for a replica that has only the chart's rights. */
  async replica(flags) {
    const kubeconfig = await this.#site.cluster.kubeconfigFor("albedo", "albedo");
    const all = { kubeconfig, "webhook-name": NAME, "record-namespace": "kube-system", ...flags };
    return [all, { env: { POD_NAMESPACE: "albedo" } }];
  }

  /** Installs, starts one replica, and waits until the API server consults it. */
  async start(flags, values) {
    await this.install({ values });
    await this.reach(await this.#site.start(...(await this.replica(flags))));
  }

  /** Sends the API server to this replica from now on, over new connections. With no replica, its calls fail. */
  async routeTo(replica) {
    this.#replica = replica;
    // Until the API server has closed its end too, it could send a request into the old connection.
    await Promise.all(
      [...this.#sockets].map((it) => new Promise((resolve) => it.on("close", resolve).end())),
    );
  }

  async reach(replica) {
    await this.routeTo(replica);
    await expect.poll(() => this.answers()).toEqual({ pods: true, ingresses: true });
  }

  /** Which of the two configurations have an effect just now. */
  async answers() {
    const [legacy, mistaken] = await Promise.all([
      this.dryRun(pod("probe", { gates: ["target-health.alb.ingress.k8s.aws/old"] }), "probe"),
      this.dryRun(ingress("probe", { "/": "missing" }), "probe"),
    ]);
    return { pods: !legacy.object.spec.readinessGates, ingresses: mistaken.warnings.length > 0 };
  }

  dryRun(object, where = this.#site.namespace) {
    return this.#site.cluster.dryRun({ ...object, metadata: { ...object.metadata, namespace: where } });
  }

  /** Labels the namespace, with GATES among the labels, and waits until admission has seen that. */
  async optIn(labels) {
    await this.#site.cluster.patch("Namespace", this.#site.namespace, { metadata: { labels } });
    const legacy = pod("probe", { gates: ["target-health.alb.ingress.k8s.aws/old"] });
    await expect.poll(async () => (await this.dryRun(legacy)).object.spec.readinessGates).toBeUndefined();
  }

  async close() {
    for (const { kind, metadata } of this.#objects.filter((it) => it.webhooks || it.kind === "Secret"))
      await this.#site.cluster.delete(kind, [metadata.namespace, metadata.name].filter(Boolean).join("/"));
    await this.routeTo(undefined);
    // The API server may call once more, so the port stays this test's until the process ends.
    this.#relay.unref();
  }
}

export const test = base.extend({
  webhook: async ({ site }, use) => {
    const webhook = new Webhook(site);
    await use(webhook);
    await webhook.close();
  },
});
