// What an ALB in the sandbox answers to each probe, in the terms of expected.ts.
import { landingOf, matchRule } from "@albedo/sandbox";
import { NO_CONNECTION, outcomeOf } from "./expected.ts";
import { sharedNamespaceOf } from "./versions.ts";

export const NO_CERTIFICATE = "no certificate for the host";

export const isResourceTag = (key) => /^(ingress\.k8s\.aws|gateway\.k8s\.aws\.alb)\/resource$/.test(key);

/**
 * A target group's resource tag is `namespace/ingress-service:port`. A shared one has a digest in place of the Ingress.
 * A route's is `namespace/gateway:namespace-route:kind-namespace-service:port`, and gives the route's namespace.
 */
export const serviceKeyOfTag = (tag) =>
  tag
    .replace(/\/(?:web|[a-e]|\.shared-\w+)-(.*):80$/, "/$1")
    .replace(/^.*:(.)-web:HTTPRoute-\w+-(.*):\d+$/, "$1/$2");

/** As `tenant/service`, for a request to this host. It undoes `serviceOf`. */
export function backendOf(tag, host, sharesNamespace) {
  const [namespace, service] = serviceKeyOfTag(tag).split("/");
  const [, name, owner] = /^(.*)-of-(.)$/.exec(service) ?? [];
  if (owner) return `${owner}/${name}`;
  const [ofHost] = host.split(".");
  return `${sharesNamespace && sharedNamespaceOf(ofHost) === namespace ? ofHost : namespace}/${service}`;
}

/** Each host and Prefix path of a rule, longest path first. A merged rule has several. */
export function routesOf(conditions = []) {
  const valuesOf = (name) => conditions.flatMap((condition) => condition[name]?.Values ?? []);
  const paths = new Set(valuesOf("PathPatternConfig").map((value) => value.replace(/\/\*$/, "") || "/"));
  return (paths.size > 0 ? [...paths] : ["/"])
    .toSorted((a, b) => b.length - a.length)
    .flatMap((path) => valuesOf("HostHeaderConfig").map((host) => ({ host, path })));
}

function once(cache, key, make) {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

export class Observer {
  /** By the text of a listener's rules, the position of the rule that takes each request. Most writes change none. */
  #matches = new Map();
  #oracle;

  constructor(oracle) {
    this.#oracle = oracle;
  }

  /** One answer for each probe. `loadBalancer` is from the sandbox's `inspect`, or undefined if it is gone. */
  answersOf(loadBalancer) {
    const listeners = new Map(
      loadBalancer?.listeners.map((listener) => {
        const conditions = JSON.stringify(listener.rules.map(({ Conditions }) => Conditions));
        const matches = once(this.#matches, conditions, () => new Map());
        return [listener.port, { ...listener, matches, admitted: new Map(), answers: new Map() }];
      }),
    );
    const answerTo = (probe, port, redirect) => {
      const { host, path, client, headers } = probe;
      const listener = listeners.get(port);
      if (!listener || !once(listener.admitted, client, () => listener.admits(client)))
        return { outcome: NO_CONNECTION, redirect };
      const { rules, matches, answers } = listener;
      const position = once(matches, probe.request, () =>
        rules.indexOf(matchRule(rules, { host, path, headers, sourceAddress: client })),
      );
      const { RedirectConfig } = rules[position].Actions.at(-1);
      if (RedirectConfig)
        return redirect ? { outcome: "redirect loop" } : answerTo(probe, Number(RedirectConfig.Port), true);
      const answer = once(answers, `${position} ${host}${path}`, () =>
        answerOf(rules[position], probe, listener, loadBalancer, this.#oracle),
      );
      return redirect ? { ...answer, redirect } : answer;
    };
    return this.#oracle.probes.map((probe) => answerTo(probe, probe.port, false));
  }
}

/** The default action of an attached ALB stands for Albedo's own 404. `ownersStatus` is what a client really gets. */
function answerOf(
  { Actions, Conditions, IsDefault },
  { host, path },
  listener,
  { targetGroups, hasWebAcl, tags: ofAlb },
  oracle,
) {
  const { ForwardConfig, FixedResponseConfig } = Actions.at(-1);
  if (IsDefault && ![...ofAlb.keys()].some(isResourceTag))
    return {
      outcome: "404",
      login: false,
      route: "",
      ownersStatus: FixedResponseConfig?.StatusCode ?? "503",
    };
  const found = { login: Actions.length > 1, route: oracle.routeOf(Conditions, { host, path }) };
  if (FixedResponseConfig) return { ...found, outcome: FixedResponseConfig.StatusCode };
  const shares = ForwardConfig.TargetGroups.filter(({ Weight }) => Weight !== 0).map((it) => {
    const { tags, reachable } = targetGroups.find(({ arn }) => arn === it.TargetGroupArn);
    const [, tag] = [...tags].find(([key]) => isResourceTag(key));
    return { backend: oracle.backendOf(tag, host), weight: it.Weight, reachable };
  });
  if (shares.length === 0) return { ...found, outcome: "a forward to no target group" };
  const outcome = outcomeOf(shares);
  const reachable = shares.flatMap((it) => it.reachable);
  const failure =
    (!listener.isTrustedFor(host) && NO_CERTIFICATE) ||
    (shares.some((it) => it.reachable.length === 0) && "no target") ||
    (reachable.includes(false) && "a target is down") ||
    undefined;
  const [tenant] = outcome.split("/");
  return { ...found, outcome, tenant, isServed: true, webAcl: hasWebAcl, failure, targets: reachable.length };
}

/** The same facts as `answersOf` gives, from real requests. */
export async function requestAnswer(aws, dnsName, { port, host, path, client, headers }) {
  const send = (options) =>
    aws
      .request(dnsName, { port, host, path, headers, sourceAddress: client, ...options })
      .catch(() => undefined);
  let reply = await send();
  const redirect = reply?.status === 301;
  if (redirect) {
    port = Number(new URL(reply.headers.location).port || 443);
    reply = await send();
  }
  const login = reply?.status === 302;
  if (login) reply = await send({ headers: { ...headers, cookie: aws.sessionCookie() } });
  return { redirect, login, landing: reply ? String(landingOf(reply)).replace(/-of-.$/, "") : NO_CONNECTION };
}
