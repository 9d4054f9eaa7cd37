// The benchmark's cluster. Its pods are hollow: real objects with real VPC addresses, but no kubelet and one shared server.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import {
  nodeManifest,
  nodeOn,
  readManifests,
  startAws,
  startCluster,
  type LocalNode,
  type Sandbox,
} from "@albedo/sandbox";
import { chunk } from "es-toolkit";
import { inProject } from "../support/project.ts";
import * as manifests from "./manifests.ts";

const PODS_PER_NODE = 100;
const PODS_PER_SLICE = 100;
const WRITERS = 16;

/** Probes are rationed, as the harness shares the machine. */
const TIMINGS = { steadyProbesPerSecond: 5, timeoutFloorMs: 60_000 };
const QUOTAS = {
  targetsPerTargetGroup: 10_000,
  targetsPerLoadBalancer: 10_000,
  loadBalancers: 200,
  targetGroups: 13_000,
};

export interface Change {
  /** The new pod's. */
  readonly address: string;
  /** Just before the EndpointSlice was written. */
  readonly at: number;
}

export class Fleet {
  readonly sandbox: Sandbox;
  readonly size: number;
  /** For acting as someone else in the account. */
  readonly elb: ElasticLoadBalancingV2;
  readonly #podsPerApp: number;
  readonly #nodes: LocalNode[] = [];
  /** By app, the pods of its first EndpointSlice. Only these are ever replaced. */
  readonly #pods: manifests.Pod[][] = [];
  readonly #paths: string[] = [];
  #podsMade = 0;

  private constructor(sandbox: Sandbox, size: number, podsPerApp: number) {
    this.sandbox = sandbox;
    this.#podsPerApp = podsPerApp;
    this.size = size;
    this.elb = new ElasticLoadBalancingV2({ ...sandbox.aws.clientConfig, maxAttempts: 20 });
  }

  get podCount(): number {
    return this.size * this.#podsPerApp;
  }

  static async start(size: number, podsPerApp: number): Promise<Fleet> {
    const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const aws = await startAws({ timings: TIMINGS, quotas: QUOTAS, locateTarget: () => port });
    const cluster = await startCluster({ nodes: 0 });
    const close = async (): Promise<void> => {
      await Promise.all([cluster.close(), aws.close()]);
      server.close().closeAllConnections();
    };
    return new Fleet({ aws, cluster, clusterName: "sandbox", close }, size, podsPerApp);
  }

  async populate(): Promise<void> {
    const { aws, cluster } = this.sandbox;
    await cluster.apply([...(await readManifests(inProject("charts/albedo/crds"))), manifests.albClass]);
    await times(Math.ceil(this.size / manifests.INGRESSES_PER_GROUP), (group) =>
      cluster.apply(manifests.namespace(group)),
    );
    await times(Math.ceil(this.podCount / PODS_PER_NODE), async () => {
      const node = nodeOn(aws.compute.launchNode(), false);
      const { status, ...object } = nodeManifest(node, {});
      await cluster.apply({ apiVersion: "v1", kind: "Node", ...object });
      await cluster.patch("Node", node.name, { status }, { subresource: "status" });
      this.#nodes.push(node);
    });
    await times(this.size, async (app) => {
      const pods: manifests.Pod[] = [];
      const addPod = async (): Promise<number> => pods.push(await this.#startPod(app));
      await times(this.#podsPerApp, addPod, Math.ceil(WRITERS / this.size));
      this.#pods[app] = pods.slice(0, PODS_PER_SLICE);
      const slices = chunk(pods, PODS_PER_SLICE).map((some, at) => manifests.slice(app, some, at));
      await cluster.apply([manifests.service(app), ...slices, manifests.ingress(app, [])]);
    });
  }

  /** Adds a path to the Ingress whose group a controller would come to last. Returns the path. */
  async addPath(): Promise<string> {
    const path = `/added-${this.#paths.length}`;
    this.#paths.push(path);
    await this.sandbox.cluster.apply(manifests.ingress(this.size - 1, this.#paths));
    return path;
  }

  /** A rule of the first group, whose Ingresses the benchmark never edits unless there is only one group. */
  someRule(): { readonly ListenerArn?: string; readonly RuleArn?: string } {
    const { loadBalancers } = this.sandbox.aws.state();
    const first = loadBalancers.find(
      ({ tags }) => tags["ingress.k8s.aws/stack"] === manifests.nameOfGroup(0),
    );
    const [listener] = first?.listeners ?? [];
    return {
      ListenerArn: listener?.ListenerArn,
      RuleArn: listener?.rules.find((it) => !it.IsDefault)?.RuleArn,
    };
  }

  addForeignTargetGroups(count: number): Promise<void> {
    const Tags = [{ Key: "managed-by", Value: "another-tool" }];
    const settings = {
      VpcId: this.sandbox.aws.vpcId,
      Protocol: "HTTP",
      Port: 80,
      TargetType: "ip",
      Tags,
    } as const;
    return times(count, (at) => this.elb.createTargetGroup({ ...settings, Name: `other-${at}` }));
  }

  /** Swaps an app's oldest pod for a new one. */
  async replacePod(app: number): Promise<Change> {
    const { aws, cluster } = this.sandbox;
    const pods = this.#pods[app] ?? [];
    const added = await this.#startPod(app);
    const [old] = pods.splice(0, 1);
    pods.push(added);
    const at = Date.now();
    await cluster.apply(manifests.slice(app, pods));
    if (old) {
      await cluster.delete("Pod", old.key);
      aws.compute.releasePodAddress(old.address);
    }
    return { address: added.address, at };
  }

  async #startPod(app: number): Promise<manifests.Pod> {
    const { aws, cluster } = this.sandbox;
    const serial = this.#podsMade++;
    const node = this.#nodes[serial % this.#nodes.length];
    if (!node) throw new Error("The fleet has no nodes yet.");
    const { object, status, pod } = manifests.pod(
      app,
      serial,
      node,
      aws.compute.assignPodAddress(node.instanceId),
    );
    await cluster.apply(object);
    await cluster.patch("Pod", pod.key, { status }, { subresource: "status" });
    return pod;
  }
}

async function times(
  count: number,
  visit: (index: number) => Promise<unknown>,
  writers = WRITERS,
): Promise<void> {
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < count) await visit(next++);
  };
  await Promise.all(Array.from({ length: writers }, work));
}
