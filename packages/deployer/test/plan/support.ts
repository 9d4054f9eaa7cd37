// Plain values for the planner's tests: a stack, its AWS resources, and a snapshot that holds them.
import { defaultSettings, ingressSource } from "@albedo/model";
import { listeners, rules } from "../../src/cache/listeners.ts";
import { withReads } from "../../src/cache/snapshot.ts";
import { Changes } from "../../src/plan/changes.ts";
import { emptyRecord } from "../../src/record/record.ts";

export const NOW = 1_800_000_000_000;
export const MINUTE = 60_000;
export const COMPLETE = { consulted: [], unread: [], errors: [], isComplete: true };

export const member = (id, { requests, ...rest } = {}) => ({
  id,
  uid: `uid-${id}`,
  namespace: id.split("/")[0],
  state: "active",
  hostnames: [],
  ...rest,
  requests: { pause: false, approvals: [], retireGrace: 10 * MINUTE, ...requests },
});

export const alb = (name, rest) => ({
  handle: `arn:${name}`,
  id: "LoadBalancer",
  stackId: "shop",
  name,
  hostname: `${name}.elb.example`,
  scheme: "internal",
  state: "active",
  subnets: [],
  securityGroups: [],
  ...rest,
});

export const targetGroup = (id, rest) => ({ handle: `arn:${id}`, id, TargetGroupName: id, ...rest });

export const step = (kind, action, rest) => ({
  kind,
  id: kind,
  action,
  changes: [],
  askedBy: [],
  after: [],
  ...rest,
});

export const planOf = (steps = [], handles = {}) => ({ steps, handles, deferred: [] });

/** By member, the model's result. */
export const buildOf = (results = {}, rest = {}) => ({
  intent: "serve",
  results: new Map(Object.entries(results)),
  accepted: {},
  ...rest,
});

/** In these tests no member's version says more than that it has changed. */
export const changesOf = (...changing) =>
  Object.assign(new Changes({}, {}), { members: new Set(changing), causesOf: ({ askedBy }) => askedBy });

/** The parts of an ALB with one HTTP listener. `routes` maps a path to the id of the target group that it forwards to. */
export function listenerOn({ handle }, routes) {
  const listener = `${handle}/80`;
  const notFound = {
    Type: "fixed-response",
    FixedResponseConfig: { StatusCode: "404", ContentType: "text/plain" },
  };
  const live = Object.entries(routes).map(([path, id], at) => ({
    handle: `${listener}${path}`,
    priority: at + 1,
    Conditions: [{ Field: "path-pattern", PathPatternConfig: { Values: [path] } }],
    Actions: [
      { Type: "forward", ForwardConfig: { TargetGroups: [{ TargetGroupArn: `arn:${String(id)}` }] } },
    ],
  }));
  const found = {
    handle: listener,
    LoadBalancerArn: handle,
    Port: 80,
    Protocol: "HTTP",
    DefaultActions: [notFound],
  };
  return [
    [listeners, handle, [found]],
    [rules, listener, live],
  ];
}

/** A spec with one HTTP listener, all of it ns/a's. `routes` maps a path to a target group's id, or to a status code. */
export function specOf(routes, loadBalancer = {}) {
  const askedBy = ["ns/a"];
  const answer = (statusCode) => ({
    type: "fixed-response",
    statusCode: String(statusCode),
    contentType: "text/plain",
  });
  const wanted = Object.entries(routes).map(([path, to]) => ({
    askedBy,
    tags: {},
    conditions: [{ field: "path-pattern", values: [path] }],
    actions: [typeof to === "number" ? answer(to) : { type: "forward", targets: [{ targetGroup: to }] }],
  }));
  const ids = Object.values(routes).filter((to) => typeof to === "string");
  return {
    loadBalancer: { askedBy, scheme: "internal", ipAddressType: "ipv4", securityGroups: [], ...loadBalancer },
    listeners: [
      { askedBy, port: 80, protocol: "HTTP", tags: {}, rules: wanted, defaultActions: [answer(404)] },
    ],
    targetGroups: ids.map((id) => ({ id, name: id, askedBy, backend: { service: id, port: 80 } })),
  };
}

/** `parts` lists what has been read, as `[table, key, value]`. A value that is an Error is a read that failed. */
export function contextOf({
  members = [member("ns/a")],
  stack,
  owned,
  parts = [],
  recorded,
  settings,
  ...rest
} = {}) {
  const valueOf = (table, key) => parts.find((part) => part[0] === table && part[1] === key)?.[2];
  return {
    stack: {
      source: ingressSource,
      id: "shop",
      members,
      operatorApprovals: [],
      approvalCommand: (id, token) => `approve ${id} ${token}`,
      ...stack,
    },
    settings: { ...defaultSettings, clusterName: "prod", healthDeadlineMs: 2 * MINUTE, ...settings },
    secrets: new Map(),
    recorded: { ...emptyRecord, ...recorded },
    owners: { ofRule: () => ["ns/a"], partsOf: (rule) => [rule], isShared: () => false, secretOf() {} },
    refusals: { byMember: new Map(), addresses: new Set() },
    clusterLoadBalancers: owned?.loadBalancers ?? [],
    now: NOW,
    aws: {
      clusterName: "prod",
      vpcId: "vpc",
      owned: { loadBalancers: [], targetGroups: [], securityGroups: [], locks: [], ...owned },
      policy: { since: 0 },
      startedAt: 0,
      find({ table, key }) {
        const value = valueOf(table, key);
        if (value === undefined) return undefined;
        return value instanceof Error ? { error: value } : { value };
      },
      peek: (table, key) => (valueOf(table, key) instanceof Error ? undefined : valueOf(table, key)),
    },
    ...rest,
  };
}

/** Runs a policy on the context's snapshot. It throws if the policy reads anything that the test did not provide. */
export function read(context, policy) {
  const { done, value } = withReads(context.aws, (aws) => ({ result: policy(aws) })).next();
  if (!done) throw new Error(`The policy also reads ${value.map(({ key }) => key).join(", ")}.`);
  return value.result;
}

export const reasonsIn = ({ waits = [] }) => waits.map(({ reason }) => reason);
export const codesIn = ({ notices = [], warnings = [] }) => [...notices, ...warnings].map(({ code }) => code);
