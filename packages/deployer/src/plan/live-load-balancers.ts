// What the model must know of the stack's ALBs.
import { CHALLENGE_PATH, type LiveLoadBalancer } from "@albedo/model";
import { listenerCertificates, listeners, rules } from "../cache/listeners.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import { elbTags } from "../cache/tags.ts";
import { isDeletionProtected, loadBalancerAttributes } from "../kinds/load-balancer.ts";
import { redirectOf } from "../rules/canonical.ts";
import type { PlanContext } from "./input.ts";

export function liveLoadBalancers(context: PlanContext, aws: AwsReader): LiveLoadBalancer[] {
  const { stack, recorded, settings, backendSecurityGroup } = context;
  const isLeaving = stack.members.some(({ state }) => state === "deleted" || state === "moving");
  const hasUnrecorded = stack.members.some(({ id }) => !recorded.accepted[id]);
  const mayDisagreeOnTags =
    settings.featureGates.ListenerRulesTagging && stack.members.filter(({ setsTags }) => setsTags).length > 1;
  const managed = aws.owned.securityGroups.map(({ handle }) => handle);
  const notTheUsers = [backendSecurityGroup, ...managed, ...aws.owned.locks.map(({ handle }) => handle)];
  return aws.owned.loadBalancers.map((live) => ({
    arn: live.handle,
    name: live.name,
    createdAt: live.createdAt,
    hostname: live.hostname,
    scheme: live.scheme,
    // AWS lists them in any order, which must not look like a change of the spec.
    subnets: live.subnets.toSorted(),
    ipAddressType: live.ipAddressType,
    securityGroups: {
      managed: live.securityGroups.some((id) => managed.includes(id)),
      backend: live.securityGroups.some((id) => id === backendSecurityGroup),
      others: live.securityGroups.filter((id) => !notTheUsers.includes(id)),
    },
    tags: aws.require(elbTags, live.handle),
    listenerTags: mayDisagreeOnTags ? listenerTagsOf(aws, live.handle) : undefined,
    listenerCertificates: listenerCertificatesOf(aws, live.handle),
    sslRedirect: hasUnrecorded ? sslRedirectOf(aws, live.handle, settings.importTlsSecrets) : undefined,
    deletionProtected:
      isLeaving && isDeletionProtected(aws.require(loadBalancerAttributes, live.handle, aws.startedAt)),
  }));
}

function listenerTagsOf(aws: AwsReader, arn: string): LiveLoadBalancer["listenerTags"] {
  const found = aws.read(listeners, arn) ?? [];
  return Object.fromEntries(found.map(({ handle, Port = 0 }) => [Port, aws.read(elbTags, handle)]));
}

function listenerCertificatesOf(aws: AwsReader, arn: string): LiveLoadBalancer["listenerCertificates"] {
  const entries = (aws.read(listeners, arn) ?? []).flatMap(({ handle, Port = 0, Certificates }) => {
    const defaultArn = Certificates?.[0]?.CertificateArn;
    return defaultArn
      ? [[Port, { defaultArn, listed: aws.read(listenerCertificates, handle) ?? [] }] as const]
      : [];
  });
  return Object.fromEntries(entries);
}

/** The port that the ALB redirects to, if every HTTP listener does nothing but redirect to HTTPS and answer challenges. */
function sslRedirectOf(aws: AwsReader, arn: string, answersChallenges: boolean): number | undefined {
  const plain = (aws.read(listeners, arn) ?? []).filter(({ Protocol }) => Protocol === "HTTP");
  const ports = new Set<number | undefined>();
  for (const { handle, DefaultActions: [action = { Type: undefined }] = [] } of plain) {
    const { protocol, host, port, path } = redirectOf(action);
    const isRedirect =
      action.Type === "redirect" && [protocol, host, path].join() === "HTTPS,#{host},/#{path}";
    const hasNoRules =
      isRedirect &&
      aws
        .read(rules, handle)
        ?.every(
          ({ Conditions = [] }) =>
            answersChallenges &&
            Conditions.some((it) =>
              it.PathPatternConfig?.Values?.every((value) => value.startsWith(CHALLENGE_PATH)),
            ),
        );
    ports.add((hasNoRules && Number(port)) || undefined);
  }
  return ports.size === 1 ? [...ports][0] : undefined;
}
