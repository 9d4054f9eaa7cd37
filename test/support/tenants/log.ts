// One short line for a write, for the log that a failed seed leaves.
import { routesOf } from "./observed.ts";
import { keyOf } from "./versions.ts";

/** The name in an ARN, and the start of each id after it. */
const short = (arn) =>
  arn
    .split("/")
    .slice(1)
    .filter((part) => part !== "app")
    .map((part) => (/^[0-9a-f]{16}$/.test(part) ? part.slice(0, 3) : part))
    .join("/");

function describeAction({ Type, ForwardConfig, FixedResponseConfig }) {
  const groups = ForwardConfig?.TargetGroups.map(({ TargetGroupArn }) => short(TargetGroupArn));
  return groups?.join() ?? FixedResponseConfig?.StatusCode ?? Type;
}

export function describeCall({ operation, input, error, fault }) {
  const { Conditions, Certificates, IpPermissions, RulePriorities, Targets } = input;
  const parts = [
    operation,
    ...Object.values(input).flatMap((value) =>
      String(value).startsWith("arn:") ? short(String(value)) : [],
    ),
    input.Name ?? input.GroupName ?? input.GroupId,
    input.Port && `port ${input.Port}`,
    input.Priority && `priority ${input.Priority}`,
    Conditions && routesOf(Conditions).map(keyOf).join(" "),
    ...(Conditions ?? []).flatMap(
      ({ SourceIpConfig }) => SourceIpConfig?.Values.map((it) => `from ${it}`) ?? [],
    ),
    ...(input.Actions ?? input.DefaultActions ?? []).map((action) => `> ${describeAction(action)}`),
    Certificates?.map(({ CertificateArn }) => short(CertificateArn)).join(),
    IpPermissions?.map(
      ({ FromPort, IpRanges = [] }) => `${FromPort}:${IpRanges.map(({ CidrIp }) => CidrIp).join()}`,
    ).join(" "),
    RulePriorities?.map(({ RuleArn, Priority }) => `${short(RuleArn).slice(-3)}=${Priority}`).join(),
    Targets && `${Targets.length} targets`,
    (error ?? fault) && `FAILS: ${error ?? fault}`,
  ];
  return parts.filter(Boolean).join(" ");
}
