import type { Clock } from "@albedo/clock";
import { send } from "../dataplane/client.ts";
import type { Reply, RequestOptions } from "../dataplane/client.ts";
import { DataPlane } from "../dataplane/data-plane.ts";
import type { InspectedLoadBalancer } from "../dataplane/inspect.ts";
import type { Claims } from "../dataplane/tokens.ts";
import type { Compute, LocateTarget } from "../fabric.ts";
import type { Authorize } from "./authorization.ts";
import { accessTo } from "./access.ts";
import type { AwsAccess } from "./access.ts";
import { Account } from "./account.ts";
import { acm } from "./acm/service.ts";
import { Ec2Compute } from "./ec2/compute.ts";
import { ec2 } from "./ec2/service.ts";
import { elb } from "./elb/service.ts";
import type { Faults } from "./faults.ts";
import { Gateway } from "./gateway.ts";
import type { Call, CallListener } from "./gateway.ts";
import { listen, LOOPBACK, shutDown } from "../loopback.ts";
import type { Assumed, Quotas, Timings, Unconfirmed } from "./settings.ts";
import { serviceQuotas } from "./service-quotas.ts";
import { shield } from "./shield.ts";
import { stateOf } from "./state.ts";
import type { AwsState } from "./state.ts";
import { sts } from "./sts.ts";
import { tagging } from "./tagging/service.ts";
import { waf } from "./waf.ts";
import { World } from "./world.ts";
import type { WorldOptions } from "./world.ts";

const SERVICES = [elb, ec2, tagging, acm, waf, shield, serviceQuotas, sts];

export interface AwsOptions extends WorldOptions {
  /** Names the tag on the nodes' security group. By default, "sandbox". */
  readonly clusterName?: string;
  /** By default, nothing listens on any target. */
  readonly locateTarget?: LocateTarget;
  /** Enforces AWS's published token buckets. */
  readonly throttle?: boolean;
  /** Stands in for IAM. By default, every call is allowed. */
  readonly authorize?: Authorize;
}

export interface LocalAws extends AwsAccess {
  readonly clock: Clock;
  readonly region: string;
  readonly accountId: string;
  readonly vpcId: string;
  readonly compute: Compute;
  readonly network: Account;
  /** In order of arrival. */
  readonly calls: Call[];
  /** Runs after each call is handled and before it is answered. Returns a function that removes the listener. */
  onCall(listener: CallListener): () => void;
  readonly faults: Faults;
  /** Throttling starts with full token buckets. */
  setThrottling(isOn: boolean): void;
  readonly timings: Timings;
  readonly quotas: Quotas;
  readonly unconfirmed: Unconfirmed & Assumed;
  state(): AwsState;
  /** What each load balancer would do with a request at this instant, once its rules have propagated. */
  inspect(): InspectedLoadBalancer[];
  /** Where a listener is served. */
  listenerUrl(dnsName: string, port: number): string | undefined;
  /** Rejects if there is no such listener, or if the connection is closed on the client. */
  request(dnsName: string, options?: RequestOptions): Promise<Reply>;
  /** A Cookie header that counts as logged in, for OIDC and Cognito actions with this session cookie name. */
  sessionCookie(name?: string): string;
  /** A bearer token that JWT validation takes for the issuer's. It lasts a day, unless `claims` has `exp`. */
  signJwt(token: { readonly issuer: string; readonly claims?: Claims }): string;
  close(): Promise<void>;
}

export async function startAws(options: AwsOptions = {}): Promise<LocalAws> {
  const world = new World(options);
  const { region, accountId, timings, quotas, unconfirmed } = world;
  const network = new Account(world, options.clusterName ?? "sandbox");
  const gateway = new Gateway(world, SERVICES, options.throttle ?? false, options.authorize);
  const dataPlane = new DataPlane(world, options.locateTarget ?? (() => undefined));
  // A new listener's port must be open before the reply to its create call is sent.
  gateway.onCall(() => dataPlane.settled());
  const endpoint = `http://${LOOPBACK}:${await listen(gateway.server)}`;
  return {
    ...accessTo(endpoint, region, "sandbox"),
    clock: world.clock,
    region,
    accountId,
    vpcId: network.vpcId,
    compute: new Ec2Compute(world, network),
    network,
    calls: gateway.calls,
    onCall: (listener) => gateway.onCall(listener),
    faults: gateway.faults,
    setThrottling: (isOn) => gateway.setThrottling(isOn),
    timings,
    quotas,
    unconfirmed,
    state: () => stateOf(world),
    inspect: dataPlane.inspect,
    listenerUrl: (dnsName, port) => dataPlane.listenerUrl(dnsName, port),
    request: (dnsName, request = {}) => send(dataPlane, dnsName, request),
    sessionCookie: (name) => dataPlane.authenticator.sessionCookie(name),
    signJwt: (token) => dataPlane.authenticator.signJwt(token),
    async close() {
      world.timers.stop();
      await Promise.all([shutDown(gateway.server), dataPlane.close()]);
    },
  };
}
