// What one fault test runs on: an AWS account, a clock and a controller of its own, on a real cluster or one in memory.
import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { TestClock } from "@albedo/clock/testing";
import { runController } from "@albedo/controller";
import { defaultSettings } from "@albedo/model";
import { CertificateFactory, startApiProxy, startAws } from "@albedo/sandbox";
import { services } from "../../../packages/deployer/src/aws/services.ts";
import { AWS_LAGS } from "../aws-lags.ts";
import { MemoryCluster } from "../deployer/cluster.ts";
import { tlsSecret } from "../tls-secrets.ts";
import { plantLookalikes } from "./lookalikes.ts";
import { CERTIFICATE, NAMESPACE, Scenario, SPARE_CERTIFICATE } from "./scenario.ts";
import { addFixedObjects, place, sliceOf } from "./workloads.ts";

export const CLUSTER_NAME = "sandbox";
export const CONTROLLER_KEY = "albedo";
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DRIFT_INTERVAL = 2 * MINUTE;

const TIMINGS = { ...AWS_LAGS, secondMs: SECOND, steadyProbesPerSecond: 10_000 };

export const isControllers = ({ accessKeyId }) => accessKeyId === CONTROLLER_KEY;

export class FaultRig {
  scenario = new Scenario();
  /** Added to the controller's settings. */
  settings = {};
  /** Without a Lease, the controller does not wait to be elected. */
  lease = undefined;
  /** Whether a call is one that IAM refuses. */
  denies = () => false;
  /** What happened, for reading after a failure. */
  story = [];
  #controller;
  /** By "SECRET VERSION", the certificates that the TLS Secrets have held. */
  issued = new Map();
  #applied = new Map();

  /** `realCluster` has the fixed objects already. Without it, the rig has a cluster in memory. */
  static async open(locateTarget, realCluster) {
    const rig = new this();
    rig.hasRealCluster = realCluster !== undefined;
    rig.clock = new TestClock({ afterWriteMs: rig.hasRealCluster ? 2 : 0 });
    rig.openedAt = rig.clock.now();
    const authorize = async (call) =>
      rig.denies(call) ? { action: `${call.service}:${call.operation}`, resource: "*" } : undefined;
    const aws = await startAws({
      clock: rig.clock,
      timings: TIMINGS,
      throttle: true,
      locateTarget,
      authorize,
    });
    rig.aws = aws;
    rig.places = place(aws);
    rig.cluster = realCluster ?? new MemoryCluster(aws);
    if (!realCluster) await addFixedObjects(rig.cluster, rig.places);
    aws.network.addCertificate({ arn: CERTIFICATE, names: ["*.example.com"] });
    aws.network.addCertificate({ arn: SPARE_CERTIFICATE });
    aws.network.addLogBucket("logs");
    aws.network.setShieldSubscription(true);
    rig.webAclArn = aws.network.addWebAcl("shop");
    /** For acting as someone else in the account. */
    rig.elb = new ElasticLoadBalancingV2({ ...aws.clientConfig, maxAttempts: 1 });
    rig.ec2 = new EC2({ ...aws.clientConfig, maxAttempts: 1 });
    aws.onCall((call) => {
      const { operation, input, write, fault, error } = call;
      if (write || fault || error)
        rig.tell(`  ${call.accessKeyId} ${operation} ${fault ?? ""} ${error ?? ""}`, write && input);
    });
    return rig;
  }

  /** Call once the account's behaviours are chosen, because they affect the resources that are created. */
  async plantLookalikes() {
    this.foreign = await plantLookalikes(this, CLUSTER_NAME);
  }

  tell(text, detail) {
    this.story.push({ seconds: (this.clock.now() - this.openedAt) / SECOND, text, detail });
  }

  /** The controller's own network to the API server. */
  get network() {
    return this.#controller.proxy;
  }

  /** Runs a controller in this process. It shares no state with earlier controllers. */
  async start() {
    const { aws } = this;
    const proxy = await this.clock.standingStill(
      this.hasRealCluster ? startApiProxy(this.cluster.kubeconfig) : this.cluster.serve(),
    );
    const stopping = new AbortController();
    const endpoints = Object.fromEntries(Object.values(services).map(({ id }) => [id, aws.endpoint]));
    const options = {
      clock: this.clock,
      settings: { ...defaultSettings, clusterName: CLUSTER_NAME, retireGrace: MINUTE, ...this.settings },
      aws: { region: aws.region, vpcId: aws.vpcId, endpoints },
      kubeconfig: proxy.kubeconfig,
      recordNamespace: NAMESPACE,
      lease: this.lease,
      driftIntervalMs: DRIFT_INTERVAL,
    };
    const say = (message) => stopping.signal.aborted || this.tell(`    log: ${message}`);
    const log = { debug() {}, info: say, warn: say, error: say };
    this.#controller = { proxy, stopping, ended: runController(options, log, stopping.signal) };
  }

  /** From this instant nothing that the controller does reaches AWS or the cluster, so it can clean nothing up. */
  async kill() {
    const { proxy, stopping, ended } = this.#controller;
    this.#controller = undefined;
    this.tell("The controller is killed.");
    const { denies } = this;
    this.denies = isControllers;
    const closed = this.clock.standingStill(proxy.close());
    stopping.abort();
    await Promise.all([closed, ended]);
    // Calls that are already in flight must be refused too.
    await this.clock.sleep(SECOND);
    this.denies = denies;
  }

  /** Applies the scenario as a GitOps tool would. */
  async sync() {
    const { cluster, scenario } = this;
    const live = await this.ingresses();
    for (const [name, { metadata }] of Object.entries(live)) {
      if (!scenario.ingresses[name] && !metadata.deletionTimestamp) await this.delete(name);
    }
    for (const object of [
      ...Object.entries(scenario.pods).map(([service, count]) => sliceOf(service, count, this.places)),
      ...(this.settings.importTlsSecrets ? await this.#tlsSecrets() : []),
      ...(await this.manifests(live)),
    ]) {
      const [key, text] = [`${object.kind} ${object.metadata.name}`, JSON.stringify(object)];
      if (this.#applied.get(key) !== text) await cluster.apply(object);
      this.#applied.set(key, text);
    }
    return live;
  }

  /** An Ingress is skipped while one of its name is being deleted. */
  async manifests(live) {
    return Object.keys(this.scenario.ingresses)
      .filter((name) => !live[name]?.metadata.deletionTimestamp)
      .map((name) => this.scenario.manifestOf(name, this));
  }

  async #tlsSecrets() {
    const secrets = [];
    for (const [name, keyTypes] of Object.entries(this.scenario.secrets)) {
      const label = `${name} ${keyTypes.length}`;
      const issue = () =>
        new CertificateFactory(this.clock).leaf(["*.example.com"], { keyType: keyTypes.at(-1) });
      if (!this.issued.has(label)) this.issued.set(label, await this.clock.standingStill(issue()));
      secrets.push({ ...tlsSecret(name, this.issued.get(label)), metadata: { namespace: NAMESPACE, name } });
    }
    return secrets;
  }

  delete(name) {
    return this.remove("Ingress", name);
  }

  async remove(kind, name) {
    this.#applied.delete(`${kind} ${name}`);
    await this.cluster.delete(kind, `${NAMESPACE}/${name}`);
  }

  /** Approves every hold in the Ingresses' statuses, as an operator would. */
  async approve(ingresses) {
    for (const [name, { metadata, report }] of Object.entries(ingresses)) {
      const tokens = (report.holds ?? []).flatMap(({ token }) => token ?? []).join();
      if (!tokens || metadata.annotations["albedo.ingress/approve"] === tokens) continue;
      this.tell(`${name} is approved.`, report.holds);
      const patch = { metadata: { annotations: { "albedo.ingress/approve": tokens } } };
      await this.cluster.patch("Ingress", `${NAMESPACE}/${name}`, patch).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
  }

  /** By name, each with its status annotation as `report`, and its `hostname`. */
  async ingresses() {
    const all = await this.list("Ingress");
    return Object.fromEntries(
      all.map(({ metadata, status }) => {
        const report = JSON.parse(metadata.annotations["albedo.ingress/status"] ?? "{}");
        return [metadata.name, { metadata, report, hostname: status.loadBalancer.ingress?.[0].hostname }];
      }),
    );
  }

  list(kind) {
    return this.cluster.list(kind, { namespace: NAMESPACE });
  }

  writes() {
    return this.aws.calls.filter((call) => call.write && isControllers(call));
  }

  /** Leaves the cluster as it was found, whatever state the test ended in. */
  async close() {
    try {
      if (this.#controller) await this.kill();
      for (const kind of ["Ingress", "TargetGroupBinding", "ConfigMap", "Lease"]) {
        for (const { metadata } of await this.list(kind)) {
          const key = `${NAMESPACE}/${metadata.name}`;
          await this.cluster.patch(kind, key, { metadata: { finalizers: null } });
          await this.cluster.delete(kind, key);
        }
      }
    } finally {
      for (const client of [this.elb, this.ec2]) client.destroy();
      if (!this.hasRealCluster) await this.cluster.close();
      await this.aws.close();
      this.clock.stop();
    }
  }
}
