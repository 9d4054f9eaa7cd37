// The data plane's decisions without its sockets, for tests that ask about many requests after every write.
import type { Rule } from "@aws-sdk/client-elastic-load-balancing-v2";
import { rulesInOrder, ruleView } from "../aws/elb/rules.ts";
import type { Listener, LoadBalancer } from "../aws/elb/store.ts";
import type { World } from "../aws/world.ts";
import { servingTargets } from "./balance.ts";
import { certificatesFor, fits } from "./certificate-choice.ts";
import { admits } from "./listener-port.ts";
import type { ReachTarget } from "./reach.ts";

interface InspectedListener {
  readonly port: number;
  /** For `matchRule`. */
  readonly rules: readonly Rule[];
  admits(sourceAddress: string): boolean;
  /** Whether a client that verifies certificates gets through for this host. Always true over HTTP. */
  isTrustedFor(host: string): boolean;
  /** The ARN of the certificate that a client gets for this host, if it supports every key type. */
  certificateFor(host: string): string | undefined;
}

interface InspectedTargetGroup {
  readonly arn: string;
  readonly tags: ReadonlyMap<string, string>;
  /** For each target that gets requests, whether the load balancer can reach it. */
  readonly reachable: readonly boolean[];
}

export interface InspectedLoadBalancer {
  readonly dnsName: string;
  readonly scheme: string;
  readonly tags: ReadonlyMap<string, string>;
  readonly hasWebAcl: boolean;
  readonly listeners: readonly InspectedListener[];
  /** The target groups that the rules name. */
  readonly targetGroups: readonly InspectedTargetGroup[];
}

function inspectListener(world: World, listener: Listener): InspectedListener {
  const { port, protocol, defaultCertificate = "" } = listener.settings;
  const certificates = [defaultCertificate, ...listener.certificates].flatMap(
    (arn) => world.certificates.get(arn) ?? [],
  );
  return {
    port,
    rules: rulesInOrder(listener).map(ruleView),
    admits: (sourceAddress) => admits(world, listener, sourceAddress),
    isTrustedFor: (host) => protocol !== "HTTPS" || certificates.some((each) => fits(each, host)),
    certificateFor: (host) => certificatesFor(world, listener, host)[0]?.arn,
  };
}

/** The result holds only until the next change to the account. */
export function inspect(world: World, reach: ReachTarget): InspectedLoadBalancer[] {
  return Array.from(world.elb.loadBalancers.values(), (loadBalancer: LoadBalancer) => ({
    dnsName: loadBalancer.dnsName,
    scheme: loadBalancer.scheme,
    tags: loadBalancer.tags,
    hasWebAcl: loadBalancer.webAcl !== undefined,
    listeners: Array.from(loadBalancer.listeners, (listener) => inspectListener(world, listener)),
    targetGroups: Array.from(loadBalancer.targetGroups, (group) => ({
      arn: group.arn,
      tags: group.tags,
      reachable: servingTargets(world, loadBalancer, group).map(
        (target) => typeof reach(loadBalancer, target, target.port) === "number",
      ),
    })),
  }));
}
