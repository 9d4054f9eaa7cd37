// One test's view of the sandbox: its own namespace and its own controller process.
import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { landingOf, launchController, runCommand, UNPACED } from "@albedo/sandbox";
import { expect } from "vitest";
import { annotated } from "./manifests.ts";
import { SHORT_LIVED } from "./short-lived.ts";
import { currentStatus } from "./status.ts";

export class Site {
  controllers = [];
  poll = expect.poll;
  runCommand = runCommand;
  /** How long a client that keeps requesting waits between two requests. */
  requestGapMs = 5;
  #mark;

  constructor(sandbox, namespace) {
    this.sandbox = sandbox;
    this.aws = sandbox.aws;
    this.cluster = sandbox.cluster;
    this.namespace = namespace;
    /** For acting as someone else in the account. */
    this.elb = new ElasticLoadBalancingV2(sandbox.aws.clientConfig);
    this.ec2 = new EC2(sandbox.aws.clientConfig);
    this.mark();
  }

  get controller() {
    return this.controllers.at(-1);
  }

  async start(flags = {}, options = {}) {
    const all = {
      ...UNPACED,
      "drift-interval": "1s",
      "propagation-delay": "100ms",
      "retire-grace": "100ms",
      ...flags,
    };
    this.controllers.push(
      await launchController(this.sandbox, { nodeFlags: SHORT_LIVED, ...options, flags: all }),
    );
    return this.controller;
  }

  /** AWS's lags, shortened, and a controller that allows for them. */
  startWithLag(flags = {}) {
    Object.assign(this.aws.timings, {
      rulePropagationMs: 200,
      deregistrationLagMs: 200,
      registrationMs: 300,
    });
    return this.start({ "propagation-delay": "500ms", "retire-grace": "2s", ...flags });
  }

  /** Runs a command to its end. `objects` go to it as a file, and with `-o json` the output is parsed into `json`. */
  async run(args, { objects, flags, ...options } = {}) {
    const file = objects && {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items: objects.flat() }),
    };
    const result = await this.runCommand(
      this.sandbox,
      file ? [...args, "-f", "-", "-n", this.namespace] : args,
      {
        nodeFlags: SHORT_LIVED,
        ...options,
        ...file,
        flags: { ...UNPACED, ...flags },
      },
    );
    return {
      ...result,
      json: args.includes("json") && result.stdout ? JSON.parse(result.stdout) : undefined,
    };
  }

  async stop() {
    await Promise.all(this.controllers.splice(0).map((controller) => controller.stop()));
  }

  async restart(flags) {
    await this.stop();
    return this.start(flags);
  }

  apply(...objects) {
    const placed = objects
      .flat()
      .map((it) => ({ ...it, metadata: { namespace: this.namespace, ...it.metadata } }));
    return this.cluster.apply(placed);
  }

  /** Starts a controller if none runs, applies, and waits until every Ingress among the objects is Ready. */
  async deploy(...objects) {
    if (!this.controller) await this.start();
    await this.apply(...objects);
    for (const { kind, metadata } of objects.flat())
      if (kind === "Ingress") await this.reaches(metadata.name, "Ready");
  }

  get(kind, name) {
    return this.cluster.get(kind, `${this.namespace}/${name}`);
  }

  patch(kind, name, patch) {
    return this.cluster.patch(kind, `${this.namespace}/${name}`, patch);
  }

  delete(kind, name) {
    return this.cluster.delete(kind, `${this.namespace}/${name}`);
  }

  /** In every namespace. */
  async deleteAll(kind) {
    for (const { metadata } of await this.cluster.list(kind))
      await this.cluster.delete(kind, `${metadata.namespace}/${metadata.name}`);
  }

  async records() {
    const labels = ["albedo.ingress/record", "albedo.ingress/gateway-record"];
    const lists = labels.map((labelSelector) => this.cluster.list("ConfigMap", { labelSelector }));
    return (await Promise.all(lists)).flat();
  }

  async loseRecords() {
    const records = await this.records();
    expect(records).not.toEqual([]);
    for (const { metadata } of records)
      await this.cluster.delete("ConfigMap", `${metadata.namespace}/${metadata.name}`);
  }

  /** Null removes an annotation. */
  annotate(name, annotations) {
    return this.patch("Ingress", name, { metadata: { annotations: annotated(annotations) } });
  }

  async status(name) {
    return currentStatus(await this.get("Ingress", name));
  }

  reaches(name, state) {
    return this.poll(() => this.status(name)).toMatchObject({ state });
  }

  isGone(name) {
    return this.poll(() => this.get("Ingress", name)).toBeUndefined();
  }

  async hostname(name) {
    return (await this.get("Ingress", name))?.status.loadBalancer.ingress?.[0]?.hostname;
  }

  /** "Type Reason: message" for each of the Ingress's Events. */
  async events(name) {
    const all = await this.cluster.list("Event", { namespace: this.namespace });
    return all
      .filter(({ involvedObject }) => involvedObject.kind === "Ingress" && involvedObject.name === name)
      .map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
  }

  hasEvent(name, pattern) {
    return this.poll(() => this.events(name)).toContainEqual(expect.stringMatching(pattern));
  }

  /** The app whose pod answered, or the status if none did. */
  async lands(name, path = "/", options = {}) {
    return landingOf(await this.aws.request(await this.hostname(name), { path, ...options }));
  }

  /** Marks the current end of the call log. */
  mark() {
    this.#mark = this.aws.calls.length;
  }

  /** The controller's calls since the mark. */
  calls(operation) {
    return this.aws.calls
      .slice(this.#mark)
      .filter((call) => call.accessKeyId === "albedo" && (operation ?? call.operation) === call.operation);
  }

  writes() {
    return this.calls().filter(({ write }) => write);
  }

  written() {
    return this.writes().map(({ operation }) => operation);
  }

  async scrape() {
    return (await fetch(`${this.controller.metrics}/metrics`)).text();
  }

  /** From one scrape: for each prefix, the sum of the series whose line starts with it. */
  async metrics(...prefixes) {
    const lines = (await this.scrape()).split("\n");
    return prefixes.map((prefix) =>
      lines
        .filter((line) => line.startsWith(prefix))
        .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0),
    );
  }

  async metric(prefix) {
    return (await this.metrics(prefix))[0];
  }

  /** Waits for two drift sweeps that start after now, so that the first one's passes have run. */
  async swept() {
    const before = await this.metric("albedo_sweep_duration_seconds_count");
    await this.poll(() => this.metric("albedo_sweep_duration_seconds_count"), {
      interval: 400,
    }).toBeGreaterThanOrEqual(before + 3);
  }

  loadBalancer() {
    const all = this.aws.state().loadBalancers;
    expect(all).toHaveLength(1);
    return all[0];
  }

  nodeRules() {
    const { securityGroups } = this.aws.state();
    const { ingress } = securityGroups.find(
      ({ GroupId }) => GroupId === this.aws.network.nodeSecurityGroupId,
    );
    return ingress.filter(({ description }) => description?.startsWith("elbv2.k8s.aws/"));
  }

  /** Deletes every Ingress and Gateway, and waits until nothing that Albedo made is left. */
  async expectCleanDeletion() {
    if (!this.controller) await this.start();
    const kinds = ["Ingress", ...(this.hasGateways ? ["Gateway"] : [])];
    for (const kind of [...kinds, "Deployment"]) await this.deleteAll(kind);
    await this.poll(() => this.footprint()).toEqual([]);
    for (const kind of kinds) await this.poll(() => this.cluster.list(kind)).toEqual([]);
  }

  /** Everything in AWS and in the cluster that Albedo may have made. */
  async footprint() {
    const { loadBalancers, targetGroups, securityGroups } = this.aws.state();
    const records = await this.records();
    return [
      ...loadBalancers.map((it) => it.LoadBalancerName),
      ...targetGroups.map((it) => it.TargetGroupName),
      ...securityGroups.map((it) => it.GroupName).filter((name) => name.startsWith("k8s-")),
      ...this.nodeRules().map((rule) => `node rule from ${rule.source}`),
      ...records.map(({ metadata }) => metadata.name),
    ];
  }
}
