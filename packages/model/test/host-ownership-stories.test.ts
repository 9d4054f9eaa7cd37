// Random tenants edit one group, one at a time. Ownership is followed here from the Ingresses alone, and requests are
// matched by the sandbox's code. Neither uses the model.
import fc from "fast-check";
import { expect, test } from "vitest";
import { IS_LONG, seeds } from "../../../test/support/seeds.ts";
import { matchRule } from "../../sandbox/src/dataplane/match.ts";
import { withMergedRules } from "../src/index.ts";
import { backend, built, certificate, ingressClass, member, path, service } from "./fixtures.ts";

const NAMESPACES = ["a", "b", "c"];
const NAMES = [
  "x.shop.test",
  "y.shop.test",
  "x.deep.shop.test",
  "intranet",
  "*.shop.test",
  "*.deep.shop.test",
  "*.test",
];
const HOSTS = [
  ...NAMES.filter((it) => !it.includes("*")),
  "X.Shop.Test:8443",
  "z.shop.test",
  "z.z.shop.test",
  "z.deep.shop.test",
  "z.test",
  "other.example",
];
const PATHS = ["/", "/api/v1", "/web"];
const byName = (a, b) => a.localeCompare(b);
const services = NAMESPACES.map((namespace) => service("web", {}, { namespace }));
const ACTIONS = {
  deny: { type: "fixed-response", fixedResponseConfig: { statusCode: "403", contentType: "text/plain" } },
  away: { type: "redirect", redirectConfig: { host: "away.example", statusCode: "HTTP_302" } },
};
const PORTS = ['[{"HTTP": 80}]', '[{"HTTPS": 443}]', '[{"HTTP": 80}, {"HTTPS": 443}]'];

const sometimes = (arbitrary, one = 4) =>
  fc.oneof({ weight: one - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const anyRule = fc.record({
  host: fc.constantFrom(undefined, undefined, ...NAMES),
  prefix: fc.constantFrom("/", "/", "/api", "/web"),
  to: fc.constantFrom("web", "web", "web", "deny", "away"),
});
const anyEdit = fc.record({
  namespace: fc.constantFrom(...NAMESPACES),
  name: fc.constantFrom("one", "two"),
  isDeleted: sometimes(fc.constant(true), 10),
  rules: fc.array(anyRule, { minLength: 1, maxLength: 3 }),
  order: fc.integer({ min: -2, max: 2 }),
  ports: fc.constantFrom(...PORTS),
  isStrict: sometimes(fc.constant(true)),
  also: sometimes(
    fc.constantFrom(
      { values: ["y.shop.test"] },
      { values: ["x*.test"] },
      { values: ["?.shop.*"] },
      { regexValues: ["shop"] },
      { regexValues: [":8443$"] },
    ),
  ),
  hasDefault: sometimes(fc.constant(true)),
  sharesWith: sometimes(fc.constantFrom(...NAMESPACES)),
  // Its Secret is missing, so its paths answer 503. With "invalid", the version is refused too, and gets blockers.
  login: sometimes(fc.constantFrom("broken", "invalid"), 8),
});
const anyList = sometimes(
  fc.tuple(fc.constantFrom("y.shop.test", "*.deep.shop.test"), fc.constantFrom(...NAMESPACES)),
);

function ingressOf(edit) {
  const { namespace, name, rules, order, ports, isStrict, also, hasDefault, sharesWith, login } = edit;
  const endpoint = "https://id.test/";
  const annotations = {
    "group.order": String(order),
    "listen-ports": ports,
    "certificate-arn": certificate("main"),
    "actions.deny": JSON.stringify(ACTIONS.deny),
    "actions.away": JSON.stringify(ACTIONS.away),
    ...(isStrict && { "albedo.ingress/strict-wildcards": "true" }),
    ...(also && { "conditions.web": JSON.stringify([{ field: "host-header", hostHeaderConfig: also }]) }),
    ...(sharesWith && { "albedo.ingress/share-hosts": sharesWith }),
    ...(login === "invalid" && { scheme: "sideways" }),
    ...(login && {
      "auth-type": "oidc",
      "auth-idp-oidc": JSON.stringify({
        issuer: endpoint,
        authorizationEndpoint: endpoint,
        tokenEndpoint: endpoint,
        userInfoEndpoint: endpoint,
        secretName: "missing",
      }),
    }),
  };
  return member(name, annotations, {
    namespace,
    rules: rules.map(({ host, prefix, to }) => ({
      host,
      http: { paths: [path(prefix, to, "Prefix", to === "web" ? 80 : "use-annotation")] },
    })),
    defaultBackend: hasDefault && backend("web"),
  });
}

function namesOf({ rules, also }) {
  const extra =
    also?.values?.[0] === "y.shop.test" && rules.some(({ to }) => to === "web") ? also.values : [];
  return [...rules.flatMap(({ host }) => host ?? []), ...extra];
}

/** Who owns what, by the guide's words. `served` holds the edits that are in force. */
class Judge {
  served = new Map();
  #owners = new Map();
  #later = new Map();

  constructor(listed) {
    this.listed = listed;
  }

  #naming(name) {
    return [...this.served.values()].filter((edit) => namesOf(edit).includes(name));
  }

  #ownersOf(name) {
    const [host, namespace] = this.listed ?? [];
    const isListed = name === host || (host?.startsWith("*") && name.endsWith(host.slice(1)));
    return isListed ? [namespace] : (this.#owners.get(name) ?? []);
  }

  #permittedOn(name) {
    const owners = this.#ownersOf(name);
    return [
      ...owners,
      ...this.#naming(name).flatMap((it) => (owners.includes(it.namespace) && it.sharesWith) || []),
    ];
  }

  /** Owners stay while they serve. Then come those with whom they shared, and then the first of the others. */
  update() {
    for (const name of NAMES) {
      const naming = [...new Set(this.#naming(name).map(({ namespace }) => namespace))].sort(byName);
      const [owners, later] = [this.#owners, this.#later].map((it) =>
        naming.filter((ns) => it.get(name)?.includes(ns)),
      );
      this.#owners.set(name, [owners, later, naming.slice(0, 1)].find(({ length }) => length > 0) ?? []);
      this.#later.set(
        name,
        naming.filter((it) => this.#permittedOn(name).includes(it)),
      );
    }
  }

  /** Undefined for a host that nobody owns. */
  permitted(header) {
    const host = header.toLowerCase().split(":")[0];
    const isOf = (name) => {
      if (this.#ownersOf(name).length === 0 || (this.#naming(name).length === 0 && name !== this.listed?.[0]))
        return false;
      if (!name.startsWith("*")) return name === host;
      const isStrict = name !== this.listed?.[0] && this.#naming(name).every((it) => it.isStrict);
      return host.endsWith(name.slice(1)) && !(isStrict && host.split(".").length > name.split(".").length);
    };
    const [name] = NAMES.filter(isOf).sort(
      (a, b) => a.startsWith("*") - b.startsWith("*") || b.length - a.length,
    );
    return name && this.#permittedOn(name);
  }
}

/** A listener's rules as AWS would have them, each with who answers and how. */
function wireRulesOf({ rules, defaultActions }, defaultOwner) {
  const answerOf = (namespace, actions) => {
    const { type, statusCode } = actions.at(-1);
    return statusCode === "404"
      ? { answer: "404" }
      : { namespace, answer: `${namespace} ${statusCode ?? type}` };
  };
  const wire = rules.map(({ conditions, actions, askedBy }, at) => ({
    Priority: String(at + 1),
    Conditions: conditions.map(({ field, values, regex }) => ({
      Field: field,
      [regex ? "RegexValues" : "Values"]: values,
    })),
    ...answerOf(askedBy[0].split("/")[0], actions),
  }));
  return [...wire, { Priority: "default", ...answerOf(defaultOwner, defaultActions) }];
}

const counts = { owned: 0, kept: 0, exact: 0 };

function check(result, judge, options) {
  const served = [...judge.served.values()];
  const defaultOwnerOn = (port) =>
    served.find((it) => it.hasDefault && it.ports.includes(String(port)))?.namespace;
  // These leave some routes out, or add some, so the first permitted route cannot be told from the Ingresses alone.
  const isPlain =
    [...result.results.values()].every((it) => it === "accepted") &&
    served.every((it) => !it.login && !it.also && it.rules.every(({ to }) => to !== "away"));
  const unowned = built(served.map(ingressOf), { ...options, settings: { hostOwnership: "off" } });
  for (const listener of result.spec ? withMergedRules(result.spec).listeners : []) {
    const rules = wireRulesOf(listener, defaultOwnerOn(listener.port));
    const other = unowned.spec?.listeners.find(({ port }) => port === listener.port);
    const written = other ? wireRulesOf(other, defaultOwnerOn(listener.port)) : [];
    for (const host of HOSTS) {
      const permitted = judge.permitted(host);
      const mayAnswer = ({ namespace }) => !permitted || !namespace || permitted.includes(namespace);
      for (const text of PATHS) {
        const request = { host, path: text };
        const found = matchRule(rules, request);
        const where = `${host}${text} on ${listener.port}`;
        if (!mayAnswer(found)) expect.fail(`${where} gets ${found.answer}, and belongs to ${permitted}`);
        counts.owned += Number(permitted !== undefined);
        counts.kept += Number(!mayAnswer(matchRule(written, request) ?? {}));
        if (!isPlain) continue;
        const { answer = "404" } = matchRule(written.filter(mayAnswer), request) ?? {};
        if (found.answer !== answer) expect.fail(`${where} gets ${found.answer}, and not ${answer}`);
        counts.exact++;
      }
    }
  }
}

function tell(edits, listed, isCompact) {
  const annotations = {
    "albedo.ingress/compact": String(isCompact),
    ...(listed && { "albedo.ingress/host-owners": listed.join("=") }),
  };
  const options = {
    services,
    id: "shop",
    classes: [ingressClass("alb", { annotations })],
    settings: { hostOwnership: "enforce" },
  };
  const judge = new Judge(listed);
  const current = new Map();
  let after;
  for (const edit of edits) {
    const id = `${edit.namespace}/${edit.name}`;
    if (edit.isDeleted) for (const all of [current, judge.served]) all.delete(id);
    else current.set(id, edit);
    // A host that one build releases can be taken in the next.
    for (let round = 0; round < 2; round++) {
      after = built([...current.values()].map(ingressOf), { ...options, after });
      // Deleted members simply vanish here, and a build that serves nobody would keep their versions.
      if (after.intent !== "serve") after = undefined;
      for (const [key, result] of after?.results ?? [])
        if (result === "accepted") judge.served.set(key, current.get(key));
      judge.update();
    }
    if (after) check(after, judge, options);
  }
}

test(
  "every request for an owned host is answered by its owner, a sharer or a 404",
  { timeout: IS_LONG ? 3_600_000 : 60_000 },
  () => {
    const plainEdit = anyEdit.map((it) => ({
      ...it,
      login: undefined,
      also: undefined,
      rules: it.rules.map((rule) => ({ ...rule, to: rule.to === "away" ? "deny" : rule.to })),
    }));
    for (const seed of seeds(1)) {
      for (const edit of [anyEdit, plainEdit])
        fc.assert(fc.property(fc.array(edit, { minLength: 3, maxLength: 7 }), anyList, fc.boolean(), tell), {
          seed,
          numRuns: 10,
        });
    }
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(50);
  },
);
