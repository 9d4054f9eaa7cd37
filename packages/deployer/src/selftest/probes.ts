// The table of probes. They all run at the same time, so each works on rules, targets or attributes of its own.
import { NOWHERE, ONE_LABEL, regexOfHost } from "@albedo/model";
import { required } from "../aws/errors.ts";
import { SETTLE_MS } from "../cache/cache.ts";
import { fromWireTags } from "../cache/tags.ts";
import { MINUTE, UNKNOWN_FOR_MS } from "./calls.ts";
import {
  accepts,
  acceptsRepeat,
  healthOf,
  isInUse,
  path,
  register,
  registered,
  setLoadBalancerAttribute,
  setTargetGroupAttributes,
  stagedTargetGroup,
  stagingRule,
  targetGroupAttributes,
} from "./probe-steps.ts";
import { NotChecked, reasonOf } from "./reasons.ts";
import type { Scratch } from "./scratch.ts";

/** Whether the statement is true, and perhaps what was seen. */
type Answer = boolean | readonly [boolean, string];

export type Probe = {
  readonly statement: string;
  /** The heading in docs/promises.md that rests on the statement. Absent if Albedo works either way. */
  readonly promise?: string;
} & ({ readonly run: (scratch: Scratch) => Promise<Answer> } | { readonly whyNot: string });

const NO_DROP = "A change drops no request";
const HEALTHY_FIRST = "A new backend is healthy before it gets traffic";
const NEEDS_CLIENTS = "Only clients inside the VPC could see this, by sending requests during a change.";

const FIRST_HEALTH_CHECK_MS = 5 * MINUTE;
const COOKIE_NAME = "stickiness.app_cookie.cookie_name";
const DELAY = "deregistration_delay.timeout_seconds";

export const probes: Readonly<Record<string, Probe>> = {
  "staging-rule": {
    statement: `AWS accepts the staging rule: a forward for the source address ${NOWHERE}, with weight 0 or else 1.`,
    promise: HEALTHY_FIRST,
    async run(s) {
      const { weight, refusal } = await stagingRule(s);
      return refusal ? [false, reasonOf(refusal)] : [true, `It has weight ${weight}.`];
    },
  },
  "staged-in-use": {
    statement: "A target group that only the staging rule names counts as in use.",
    promise: HEALTHY_FIRST,
    async run(s) {
      const staged = await stagedTargetGroup(s);
      if (await s.calls.poll(UNKNOWN_FOR_MS, () => isInUse(s, staged))) return true;
      if (await isInUse(s, await s.control())) return [false, "AWS lists no load balancer for it."];
      throw new NotChecked("AWS does not show an ordinary target group as in use either.");
    },
  },
  "staged-health-checks": {
    statement: "AWS checks the health of the targets in that target group.",
    promise: HEALTHY_FIRST,
    async run(s) {
      const [staged, control] = [await stagedTargetGroup(s), await s.control()];
      const target = await s.newTarget();
      for (const arn of [staged, control]) await register(s, arn, target);
      // No health check can pass, but only a check that was made can fail for a reason that lies with the target.
      const isChecked = async (arn: string): Promise<boolean> => {
        const { State, Reason = "" } = await healthOf(s, arn, target);
        return State === "unhealthy" && Reason.startsWith("Target.");
      };
      if (await s.calls.poll(FIRST_HEALTH_CHECK_MS, () => isChecked(staged))) return true;
      const { State, Reason } = await healthOf(s, staged, target);
      const seen = `After five minutes, the target is ${State} (${Reason}).`;
      if (!(await isChecked(control)))
        throw new NotChecked(`${seen} An ordinary target got no check either.`);
      if (State !== "initial" && State !== "unused") throw new NotChecked(seen);
      return (await s.calls.poll(SETTLE_MS, () => isChecked(staged))) ?? [false, seen];
    },
  },
  "host-regex": {
    statement: "AWS accepts a regular expression for a host that begins with (?i), which ignores case.",
    promise: "A host needs no dot",
    run: (s) =>
      accepts(s.rule({ field: "host-header", values: [regexOfHost(`${ONE_LABEL}.selftest`)], regex: true })),
  },
  "refused-reorder": {
    statement: "A SetRulePriorities call that AWS refuses moves no rule.",
    promise: NO_DROP,
    async run(s) {
      const [first, second, third] = [
        await s.rule(path("/a")),
        await s.rule(path("/b")),
        await s.rule(path("/c")),
      ];
      const free = s.nextNumber();
      const RulePriorities = [
        { RuleArn: first.RuleArn, Priority: free },
        { RuleArn: second.RuleArn, Priority: Number(third.Priority) },
      ];
      if (await accepts(s.calls.call("SetRulePriorities", { RulePriorities }), "PriorityInUse"))
        throw new NotChecked("AWS accepted a priority that another rule has.");
      // A read could lag, but a create is refused as soon as the first rule has moved to the free priority.
      return accepts(s.rule(path("/d"), undefined, free), "PriorityInUse");
    },
  },
  "read-lag": {
    statement: "Reads show a write within a minute.",
    promise: NO_DROP,
    async run(s) {
      const { clock } = s.calls;
      const ListenerArn = await s.listener();
      const { RuleArn } = await s.rule(path("/new"));
      const createdAt = clock.monotonic();
      const isListed = await s.calls.poll(SETTLE_MS, async () => {
        const rules = await s.calls.list("DescribeRules", { ListenerArn }, (page) => page.Rules);
        return rules.some((it) => it.RuleArn === RuleArn);
      });
      const seconds = Math.round((clock.monotonic() - createdAt) / 1000);
      if (!isListed) return [false, `A new rule was not listed after ${seconds} s.`];
      if (seconds * 1000 > SETTLE_MS)
        throw new NotChecked(`The read that listed a new rule ended after ${seconds} s.`);
      return [true, `One new rule was listed after ${seconds} s.`];
    },
  },
  "staging-rule-unmatched": {
    statement: "No request matches the staging rule.",
    promise: HEALTHY_FIRST,
    whyNot: NEEDS_CLIENTS,
  },
  "atomic-reorder": {
    statement: "SetRulePriorities takes effect for all of its rules at once.",
    promise: NO_DROP,
    whyNot: NEEDS_CLIENTS,
  },
  "changes-in-order": {
    statement: "Each node of an ALB applies changes in the order of the calls.",
    promise: NO_DROP,
    whyNot: NEEDS_CLIENTS,
  },
  "propagation-delay": {
    statement: "A rule change reaches every node within --propagation-delay.",
    promise: NO_DROP,
    whyNot: NEEDS_CLIENTS,
  },
  "certificate-quota": {
    statement: "A default certificate counts against the quota when it is also in the listener's list.",
    promise: "One tenant does not harm another",
    whyNot: "It would take more than 25 certificates, and the selftest imports none.",
  },

  "zero-weight": {
    statement: "A forward may have no weight above 0.",
    async run(s) {
      const arn = await s.control();
      return accepts(s.rule(path("/zero"), { arn, weight: 0 }));
    },
  },
  "host-wildcard": {
    statement: "A host condition may end in a wildcard.",
    run: (s) => accepts(s.rule({ field: "host-header", values: ["selftest.*"] })),
  },
  "host-case": {
    statement: "A host condition keeps its capital letters.",
    async run(s) {
      const { RuleArn = "" } = await s.rule({ field: "host-header", values: ["Selftest.example"] });
      const { Rules } = await s.calls.call("DescribeRules", { RuleArns: [RuleArn] });
      return required(Rules?.[0]?.Conditions?.[0]?.HostHeaderConfig?.Values?.[0], "the host").startsWith("S");
    },
  },
  "unused-target-group": {
    statement: "A target group stops naming its ALB when its last rule is deleted.",
    async run(s) {
      const arn = await s.targetGroup("brief");
      const { RuleArn } = await s.rule(path("/brief"), { arn, weight: 1 });
      if (!(await s.calls.poll(UNKNOWN_FOR_MS, () => isInUse(s, arn))))
        throw new NotChecked("The target group never named its ALB.");
      await s.calls.call("DeleteRule", { RuleArn });
      return (await s.calls.poll(SETTLE_MS, async () => !(await isInUse(s, arn)))) ?? false;
    },
  },
  "repeated-registration": {
    statement: "A registered target can be registered again.",
    async run(s) {
      const { arn, target } = await registered(s);
      return accepts(register(s, arn, target));
    },
  },
  "draining-registration": {
    statement: "A draining target can be registered again.",
    async run(s) {
      const { arn, target } = await registered(s);
      await s.calls.call("DeregisterTargets", { TargetGroupArn: arn, Targets: [target] });
      if (!(await s.calls.poll(SETTLE_MS, async () => (await healthOf(s, arn, target)).State === "draining")))
        throw new NotChecked("The deregistered target did not drain.");
      return accepts(register(s, arn, target));
    },
  },
  "deregistration-zone": {
    statement: "An address outside the VPC can be deregistered without its zone.",
    async run(s) {
      const { arn, target } = await registered(s);
      const Targets = [{ Id: target.Id, Port: target.Port }];
      return accepts(s.calls.call("DeregisterTargets", { TargetGroupArn: arn, Targets }));
    },
  },
  "refused-registration": {
    statement: "A RegisterTargets call with one bad target registers none.",
    async run(s) {
      const [arn, target] = [await s.control(), await s.newTarget()];
      // A target must have a private address.
      if (await accepts(register(s, arn, target, { ...target, Id: "192.0.2.1" })))
        throw new NotChecked("AWS accepted the bad target.");
      await s.calls.sleep(SETTLE_MS);
      return (await healthOf(s, arn, target)).Reason === "Target.NotRegistered";
    },
  },
  "refused-attributes": {
    statement: "A call with one bad target group attribute applies none.",
    async run(s) {
      if (await accepts(setTargetGroupAttributes(s, { [DELAY]: "299", "stickiness.enabled": "perhaps" })))
        throw new NotChecked("AWS accepted the bad attribute.");
      await s.calls.sleep(SETTLE_MS);
      return required((await targetGroupAttributes(s))[DELAY], DELAY) !== "299";
    },
  },
  "default-stickiness": {
    statement: "A new target group's stickiness type is lb_cookie.",
    run: async (s) => (await targetGroupAttributes(s))["stickiness.type"] === "lb_cookie",
  },
  "empty-cookie-name": {
    statement: "The name of a stickiness cookie can be set to empty.",
    run: (s) => accepts(setTargetGroupAttributes(s, { [COOKIE_NAME]: "" })),
  },
  "empty-log-bucket": {
    statement: "The bucket of access logs can be set to empty.",
    run: (s) => accepts(setLoadBalancerAttribute(s, "access_logs.s3.bucket", "")),
  },
  "log-prefix-slash": {
    statement: "The prefix of access logs may start with a slash.",
    run: (s) => accepts(setLoadBalancerAttribute(s, "access_logs.s3.prefix", "/selftest")),
  },
  "ipv6-attribute": {
    statement: "An IPv4 ALB reports the attribute ipv6.deny_all_igw_traffic.",
    async run(s) {
      const LoadBalancerArn = await s.loadBalancer();
      const { Attributes } = await s.calls.call("DescribeLoadBalancerAttributes", { LoadBalancerArn });
      return "ipv6.deny_all_igw_traffic" in fromWireTags(Attributes);
    },
  },
  "long-health-timeout": {
    statement: "A health check's timeout may be as long as its interval.",
    async run(s) {
      const times = { HealthCheckIntervalSeconds: 5, HealthCheckTimeoutSeconds: 5 };
      return accepts(
        s.calls.call("ModifyTargetGroup", { TargetGroupArn: await s.targetGroup("idle"), ...times }),
      );
    },
  },
  "repeated-create-health-check": {
    statement: "A repeated CreateTargetGroup may have another health check.",
    run: (s) => acceptsRepeat(s, { HealthCheckPath: "/other" }),
  },
  "repeated-create-tags": {
    statement: "A repeated CreateTargetGroup ignores new tags.",
    async run(s) {
      const Key = "albedo.ingress/selftest-repeat";
      const { Tags = [] } = s.targetGroupRequest("twice");
      if (!(await acceptsRepeat(s, { Tags: [...Tags, { Key, Value: "true" }] })))
        return [false, "AWS refuses the call."];
      await s.calls.sleep(SETTLE_MS);
      const { TagDescriptions } = await s.calls.call("DescribeTags", {
        ResourceArns: [await s.targetGroup("twice")],
      });
      return Key in fromWireTags(TagDescriptions?.[0]?.Tags) ? [false, "AWS applies them."] : true;
    },
  },
};
