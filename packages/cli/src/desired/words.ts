// A spec's rules in words, with backends named as the Ingress or route names them.
import * as model from "@albedo/model";
import { memoize, sumBy } from "es-toolkit";
import { cyan, dim, joined, magenta, type Text } from "../output/text.ts";

/** One destination of a forward action. */
export interface Destination {
  /** `namespace/service:port`. Absent for a target group that is not Albedo's. */
  readonly backend?: string;
  /** The id of Albedo's target group, or the ARN or name of another. */
  readonly targetGroup: string;
  /** It stands for a route's backends that cannot be found. It has no targets, so the ALB answers 503. */
  readonly isUnresolved?: true;
  /** This destination's share of the rule's requests. */
  readonly percent: number;
}

export const LEFT_TO_OWNER = "the rules and default action of the ALB's owner";

export function backendName({ namespace, service, port }: model.Backend): string {
  return `${namespace}/${service}:${port}`;
}

export function isUnresolved({ backend }: Pick<model.TargetGroupSpec, "backend">): boolean {
  return backend.service === model.NO_SERVICE;
}

const backendsOf = memoize(
  (spec: model.AlbSpec) =>
    new Map<string, Pick<Destination, "backend" | "isUnresolved">>(
      spec.targetGroups.map((it) => [
        it.id,
        isUnresolved(it) ? { isUnresolved: true } : { backend: backendName(it.backend) },
      ]),
    ),
);

export function destinationsOf(actions: readonly model.Action[], spec: model.AlbSpec): Destination[] {
  const targets = actions.flatMap((action) => (action.type === "forward" ? action.targets : []));
  const total = sumBy(targets, ({ weight = 1 }) => weight);
  return targets.map((target) => ({
    ...("arn" in target
      ? { targetGroup: target.arn }
      : { ...backendsOf(spec).get(target.targetGroup), targetGroup: target.targetGroup }),
    percent: total === 0 ? 0 : Number((((target.weight ?? 1) / total) * 100).toPrecision(3)),
  }));
}

export function destinationName({ backend, targetGroup, ...rest }: Destination): string {
  if (rest.isUnresolved) return "no backend (503)";
  return (
    backend ?? `target group ${targetGroup.startsWith("arn:") ? targetGroup.split("/")[1] : targetGroup}`
  );
}

export function subjectOf(condition: model.Condition): string {
  if (condition.field === "http-header") return `header ${condition.name}`;
  return SUBJECTS[condition.field];
}

const SUBJECTS = {
  "host-header": "host",
  "path-pattern": "path",
  "http-request-method": "method",
  "query-string": "query",
  "source-ip": "source",
} as const;

/** A regular expression is marked with `~`. One that Albedo wrote for a host is shown as that host. */
export function alternativesOf(condition: model.Condition): string[] {
  if (condition.field === "query-string")
    return condition.values.map(({ key = "*", value }) => `${key}=${value}`);
  if (!("regex" in condition && condition.regex)) return [...condition.values];
  return condition.values.map((source) => {
    const host = condition.field === "host-header" ? model.hostOfRegex(source) : undefined;
    if (host === undefined || host.includes("?")) return `~ ${source}`;
    return host.startsWith(model.ONE_LABEL) ? `${model.hostText(host)} (one label)` : host;
  });
}

/** `rest` has the path, and every condition that is not on the host. */
export function matchWords(conditions: readonly model.Condition[]): { hosts: string; rest: string } {
  const valuesOn = (field: model.Condition["field"]): string =>
    conditions.flatMap((each) => (each.field === field ? alternativesOf(each) : [])).join(", ");
  const others = conditions
    .filter(({ field }) => field !== "host-header" && field !== "path-pattern")
    .map((each) => `${subjectOf(each)} is ${alternativesOf(each).join(" or ")}`);
  const paths = valuesOn("path-pattern") || "/*";
  return {
    hosts: valuesOn("host-header") || "any host",
    rest: others.length === 0 ? paths : `${paths} if ${others.join(" and ")}`,
  };
}

/** What happens to a request before the action that answers it. */
export function stepsBefore({
  actions,
  transforms = [],
}: Pick<model.RuleSpec, "actions" | "transforms">): string[] {
  return [
    ...actions.flatMap((action) => {
      if (action.type === "authenticate-oidc") return `authenticate with ${action.issuer}`;
      if (action.type === "authenticate-cognito")
        return `authenticate with Cognito domain ${action.userPoolDomain}`;
      return action.type === "jwt-validation" ? `validate a JWT from ${action.issuer}` : [];
    }),
    ...transforms.map(
      ({ type, regex, replace }) =>
        `rewrite ${type === "url-rewrite" ? "URL" : "host"} ${regex} to ${replace}`,
    ),
  ];
}

/** Describes the last action, which is the one that answers the request. */
export function answerWords(actions: readonly model.Action[], spec: model.AlbSpec): Text {
  const action = actions.at(-1);
  if (action?.type === "fixed-response") {
    const body = action.body?.replace(/^(.{40}).+/su, "$1...");
    return [magenta(`answer ${action.statusCode}`), body ? dim(` "${body}"`) : ""];
  }
  if (action?.type === "redirect") {
    const { protocol, port, host, path, query } = action;
    const keepsUrl = protocol && port && [host, path, query].every((part) => part === undefined);
    return magenta(
      `redirect ${statusOf(action)} to ${keepsUrl ? `${protocol}:${port}` : redirectTemplate(action)}`,
    );
  }
  const destinations = destinationsOf(actions, spec);
  const names = destinations.map((each) => [
    cyan(destinationName(each)),
    destinations.length > 1 || each.percent === 0 ? ` ${each.percent}%` : "",
  ]);
  const stickiness = action?.type === "forward" ? action.stickiness : undefined;
  return [joined(names, ", "), stickiness?.enabled ? `, sticky for ${stickiness.durationSeconds} s` : ""];
}

export function statusOf({ statusCode }: model.Redirect | model.FixedResponse): number {
  return Number(statusCode.replace("HTTP_", ""));
}

/** The redirect's URL, with AWS's placeholders for the parts that are copied from the request. */
export function redirectTemplate(redirect: model.Redirect): string {
  const { protocol, host, port, path, query } = model.withPlaceholders(redirect);
  return `${protocol.toLowerCase()}://${host}:${port}${path}${query && `?${query}`}`;
}

export function listenerName({ protocol, port }: Pick<model.ListenerSpec, "protocol" | "port">): string {
  return `${protocol}:${port}`;
}
