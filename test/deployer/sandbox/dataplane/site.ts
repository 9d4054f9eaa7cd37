import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { KEEP_IDLE, listen, shutDown } from "../../../../packages/sandbox/src/loopback.ts";
import { account, forward, pairs } from "../aws/account.ts";

const CHECK = {
  HealthCheckPath: "/health",
  HealthCheckIntervalSeconds: 5,
  HealthCheckTimeoutSeconds: 2,
  HealthyThresholdCount: 3,
};

/** An ALB open to 203.0.113.0/24, whose one listener forwards to an empty group, and a node to run pods on. */
export async function site({ port = 80, ...options } = {}) {
  const ports = new Map();
  const locateTarget = (id, targetPort) => ports.get(`${id}:${targetPort}`);
  const a = await account({ ...options, timings: { secondMs: 2, ...options.timings }, locateTarget });
  const { aws, elb, network } = a;
  const albGroup = network.addSecurityGroup({ name: "alb", ingress: [{ port, from: "203.0.113.0/24" }] });
  const node = aws.compute.launchNode();
  const guard = (from, guarded = 8080) =>
    network.setSecurityGroups(node.instanceId, [
      network.addSecurityGroup({ name: `${from} ${guarded}`, ingress: [{ port: guarded, from }] }),
    ]);
  guard(albGroup);
  const group = (input) => a.group({ ...CHECK, ...input });
  const LoadBalancerArn = await a.balancer({ SecurityGroups: [albGroup] });
  const TargetGroupArn = await group();
  const ListenerArn = await a.listener({
    LoadBalancerArn,
    Port: port,
    DefaultActions: [forward(TargetGroupArn)],
  });
  const [{ DNSName }] = aws.state().loadBalancers;

  /** Registers a server that echoes requests. `health` and `handle` change how it answers. */
  async function pod(
    name,
    { arn = TargetGroupArn, id = aws.compute.assignPodAddress(node.instanceId), ...more } = {},
  ) {
    const self = { id, probes: [], health: () => 200, unplug: () => ports.delete(`${id}:8080`), ...more };
    const server = createServer(KEEP_IDLE, (request, response) => {
      const { url, method, headers } = request;
      if (url === "/health") {
        self.probes.push(headers);
        const status = self.health();
        if (status) response.writeHead(status).end();
      } else if (self.handle) {
        self.handle(response);
      } else {
        void text(request).then((body) => response.end(JSON.stringify({ name, url, method, headers, body })));
      }
    });
    ports.set(`${id}:8080`, await listen(server));
    onTestFinished(() => shutDown(server));
    await a.register(arn, id);
    return self;
  }

  const request = (input) => aws.request(DNSName, { port, ...input });
  const healthOf = ({ id }) => {
    const { state, reason } = aws
      .state()
      .targetGroups.flatMap(({ targets }) => targets)
      .find((each) => each.id === id);
    return state === "healthy" ? state : `${state} ${reason}`;
  };
  return {
    ...a,
    LoadBalancerArn,
    ListenerArn,
    TargetGroupArn,
    DNSName,
    albGroup,
    ports,
    node,
    guard,
    group,
    pod,
    request,
    healthOf,
    expectHealth: (target, health) => expect.poll(() => healthOf(target), { interval: 5 }).toBe(health),
    route: (...DefaultActions) => elb.modifyListener({ ListenerArn, DefaultActions }),
    configure: (attributes) =>
      elb.modifyLoadBalancerAttributes({ LoadBalancerArn, Attributes: pairs(attributes) }),
    /** Where so many requests land: the count for each pod's name, or for each failing status. */
    landings: async (count) => {
      const tally = {};
      for (let sent = 0; sent < count; sent++) {
        const { status, body } = await request();
        const place = status === 200 ? JSON.parse(body).name : status;
        tally[place] = (tally[place] ?? 0) + 1;
      }
      return tally;
    },
  };
}
