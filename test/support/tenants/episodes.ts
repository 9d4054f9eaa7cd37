// The episodes of a story about Ingresses. Each adds a few steps to its author, or none if it finds no fitting edit.
import { OWNERS_HOSTS } from "../attached.ts";
import { GROUPS, lands } from "./author.ts";
import {
  EDITS,
  GUARDS,
  isSound,
  invalidating,
  MISTAKES,
  OVER_QUOTA,
  ROUTE_EDITS,
  toLateService,
  withMorePaths,
} from "./edits.ts";
import { agree, backendsOf, membersOf, PODS, quotaUse, schemeOf, valuesSent } from "./expected.ts";
import {
  HOME_GROUP,
  isAttached,
  LATE_SERVICE,
  MISSING_SECRET,
  NARROW,
  plainVersion,
  serviceKeyOf,
  WIDE,
} from "./versions.ts";

/** More than the default quota of rules. */
const MANY_PATHS = 120;
/** Still more than that quota once they are merged. */
const MANY_MERGED_PATHS = 2 * MANY_PATHS;

export const other = (scheme) => (scheme === "internal" ? "internet-facing" : "internal");

function stagedBackend(author) {
  const { random } = author;
  const guard = random.chance(0.7) ? random.pick(Object.keys(GUARDS)) : undefined;
  const late = (version) => toLateService(guard ? GUARDS[guard](version, random) : version, random);
  const unused = author.members().filter(({ tenant }) => !author.reached.has(`late ${tenant}`));
  const edit = author.validEdit(unused, { late });
  if (!edit) return;
  const { tenant } = edit.version;
  author.reached.add(`late ${tenant}`);
  const unhealthy = {
    backend: serviceKeyOf(edit.version, { to: LATE_SERVICE }),
    seconds: random.pick([60, 60, 150]),
  };
  const kinds = [guard ? "a staged backend with a guard" : "a staged backend", ...(guard ? [guard] : [])];
  author.add(kinds, { changes: [lands(edit.version)], unhealthy });
}

function refusedCall(author) {
  const { random, versions } = author;
  const sent = (all) => new Set(GROUPS.flatMap((group) => [...valuesSent(membersOf(all, group))]));
  // A target group that an earlier step left to drain would be used again, and not created.
  const isDraining = (value) =>
    value.startsWith("backend") && author.history.some((it) => sent(it).has(value));
  const drawn = author.attempt(() => {
    const { version } = author.validEdit() ?? {};
    // Without ssl-redirect a sibling may get its first rules. If AWS refuses one of those, the editor is not at fault.
    if (!version || (versions[version.tenant]?.redirect && !version.redirect)) return undefined;
    const values = [...sent({ ...versions, [version.tenant]: version })].filter(
      (value) => !sent(versions).has(value) && !isDraining(value),
    );
    return values.length > 0 ? { version, refusedValue: random.pick(values) } : undefined;
  });
  if (!drawn) return;
  const { version, refusedValue } = drawn;
  const constraint = (after) =>
    !sent(after).has(refusedValue) && sent({ ...after, [version.tenant]: version }).has(refusedValue);
  const kind = `AWS refuses a ${refusedValue.split(" ")[0]}`;
  author.offend([kind], version, "refused by AWS", { refusedValue, constraint });
}

/** Values that only AWS can tell are wrong, and that the sandbox refuses unprompted. */
function unknownName(author) {
  const before = author.random.pick(author.members());
  const secured = GUARDS.redirect(before);
  const logs = "access_logs.s3.enabled=true,access_logs.s3.bucket=no-such-bucket";
  const [kind, version] = author.random.pick([
    ["an unknown certificate", { ...secured, certificates: ["unknown"] }],
    ["an unknown TLS policy", { ...secured, annotations: { "ssl-policy": "ELBSecurityPolicy-Unknown" } }],
    ["an unknown log bucket", { ...before, annotations: { "load-balancer-attributes": logs } }],
  ]);
  // An attached ALB's attributes are never sent.
  if (isAttached(version) && kind === "an unknown log bucket") return;
  if (author.accepts(before.tenant, version)) author.offend([kind], version, "refused by AWS");
}

function invalidEdit(author) {
  const { random } = author;
  const edited = random.pick(Object.values(EDITS))(author.anyTenant(), random);
  if (isSound(edited))
    author.offend(
      ["an invalid edit"],
      { ...edited, annotations: invalidating(edited, random.pick(MISTAKES)) },
      "refused",
    );
}

function conflict(author) {
  const { random } = author;
  const isConflict = (versions, version) =>
    !agree(membersOf({ ...versions, [version.tenant]: version }, HOME_GROUP));
  const version = author.attempt(() => {
    const drawn = { ...EDITS.route(author.anyTenant(), random), cidrs: [random.pick([NARROW, WIDE])] };
    return isConflict(author.versions, drawn) ? drawn : undefined;
  });
  if (version)
    author.offend(["a conflict"], version, "refused", { constraint: (after) => isConflict(after, version) });
}

/** Albedo may serve such a version, with 503 on its HTTPS paths, so siblings must suit it either way. */
function offendWithoutSecret(author, kind, draft) {
  const version = { ...draft, secret: MISSING_SECRET };
  const constraint = (after) => {
    const members = membersOf({ ...after, [version.tenant]: version }, HOME_GROUP);
    return agree(members) && (version.routes.length > MANY_PATHS || !author.isNearQuota(members));
  };
  if (constraint(author.versions)) author.offend([kind], version, "either", { constraint });
}

function unbuildableLogin(author) {
  offendWithoutSecret(author, "authentication that cannot be built", GUARDS.login(author.anyTenant()));
}

function hugeEdit(author) {
  const { random, quota } = author;
  const before = author.anyTenant();
  const isRuleQuotaKnown = quota?.isReadable ?? true;
  if (isRuleQuotaKnown && random.chance(0.5)) {
    const version = withMorePaths(
      before,
      random.pick([author.sharesNamespace ? MANY_MERGED_PATHS : MANY_PATHS, 900]),
    );
    const membersWith = (versions) => membersOf({ ...versions, [version.tenant]: version }, HOME_GROUP);
    // Under ssl-redirect an Ingress without an HTTPS port makes no rules, so it may fit.
    const isOver = (versions) => quotaUse(membersWith(versions)).rulesPerLoadBalancer >= MANY_PATHS;
    const wasOver = isOver(author.versions);
    const constraint = (after) => isOver(after) === wasOver && (wasOver || agree(membersWith(after)));
    if (!wasOver && author.quota) return undefined;
    return author.offend(["a huge Ingress"], version, wasOver ? "refused" : "either", { constraint });
  }
  const kind = "a huge Ingress whose authentication cannot be built";
  return offendWithoutSecret(author, kind, withMorePaths(GUARDS.login(before), MANY_PATHS));
}

export function overQuota(author) {
  const { name, limit, isReadable } = author.quota;
  const kinds = [
    `over ${name}`,
    isReadable ? "over a quota that can be read" : "over a quota that cannot be read",
  ];
  const before = author.random.pick(author.members().filter((each) => backendsOf([each]).length > 0));
  if (!before) return;
  if (name === "targetsPerLoadBalancer") return overTargetQuota(author, kinds, before.tenant);
  const isOver = (versions, version) =>
    quotaUse(membersOf({ ...versions, [version.tenant]: version }, HOME_GROUP))[name] > limit;
  const room = limit - quotaUse(membersOf(author.versions, HOME_GROUP))[name];
  const version = (OVER_QUOTA[name] ?? withMorePaths)(before, room + 2);
  if (
    !isOver(author.versions, version) ||
    !agree(membersOf({ ...author.versions, [before.tenant]: version }, HOME_GROUP))
  )
    return;
  const constraint = (after) => isOver(after, version);
  author.offend(kinds, version, author.isCheckedAhead ? "refused" : "refused by AWS", { constraint });
}

/** A tenant scales a Service until the ALB has no room. A sibling then edits, and replaces a pod. */
function overTargetQuota(author, kinds, tenant) {
  const { random, quota } = author;
  const served = () => backendsOf(membersOf(author.versions, HOME_GROUP));
  const isOwn = (name) => name.startsWith(`${tenant}/`);
  const backend = random.pick(served().filter(isOwn));
  if (!backend) return;
  const before = served();
  author.add(kinds, { scale: { backend, pods: quota.limit + 1 } });
  author.offender = tenant;
  author.constraint = (after) => backendsOf(membersOf(after, HOME_GROUP)).every((it) => before.includes(it));
  const rollout = random.pick(served().filter((name) => !isOwn(name)));
  if (rollout) author.add(["a sibling's rollout"], { rollout });
  author.edit(["a sibling's next edit"]);
  Object.assign(author, { offender: undefined, constraint: () => true });
  author.add(["scaled back"], { scale: { backend, pods: PODS } });
}

/** A newcomer has metadata that only Albedo, or a member that is served, should set. */
function intrusion(author) {
  const { random } = author;
  const version = author.newcomer();
  if (!version) return;
  const mistake = invalidating(version, random.pick(MISTAKES));
  const status = JSON.stringify({
    state: "Ready",
    observedGeneration: 1,
    backends: {},
    problems: [],
    holds: [],
  });
  const paused = { "albedo.ingress/paused": "true" };
  const scheme = other(schemeOf(author.members()));
  // A newcomer that may be served has only its own host, and leaves the siblings room in every quota.
  const harmless = { ...plainVersion(version.tenant, HOME_GROUP, author), scheme };
  const choices = [
    ["a newcomer is paused", { ...version, annotations: paused }],
    ["a newcomer is paused", { ...version, annotations: { ...paused, ...mistake } }],
    [
      "a copied finalizer",
      { ...version, annotations: mistake, finalizers: [`group.ingress.k8s.aws/${HOME_GROUP}`] },
    ],
    [
      "a copied status",
      { ...version, annotations: { ...paused, ...mistake, "albedo.ingress/status": status } },
    ],
  ];
  if (!author.quota && random.chance(0.3))
    return author.offend(["a newcomer approves its own scheme"], harmless, "either", {
      approver: version.tenant,
    });
  const [kind, chosen] = random.pick(choices);
  const siblingEdits = random.chance(0.5) ? GUARDS : EDITS;
  return author.offend([kind], chosen, "refused", { siblingEdits });
}

function takeover(author) {
  const { random } = author;
  const before = random.pick(author.members());
  const annotations = invalidating(before, random.pick(MISTAKES));
  const takeover = random.pick(["the records are lost", "the estate is LBC's"]);
  // What the invalid member mentions, or nobody declares, stays as it is in AWS. So siblings only add to it.
  const { login, "deny rule": deny, "source condition": source, "web ACL": webAcl } = GUARDS;
  const siblingEdits = {
    ...ROUTE_EDITS,
    login,
    "deny rule": deny,
    "source condition": source,
    "web ACL": webAcl,
  };
  if (!before.cidrs && !annotations["inbound-cidrs"]) siblingEdits["inbound-cidrs"] = GUARDS["inbound-cidrs"];
  const kinds = ["a takeover with an invalid member", takeover];
  author.offend(kinds, { ...before, annotations }, "refused", { takeover, siblingEdits });
}

/** The steps between an approval and the end of the grace period. */
function retire(author, kind, editors) {
  const { random } = author;
  if (random.chance(0.8))
    author.edit([`an edit during ${kind}`], editors(), random.chance(0.7) ? GUARDS : EDITS);
  const newcomer = random.chance(0.25) && author.newcomer();
  if (newcomer) {
    const annotations = {
      ...invalidating(newcomer, MISTAKES[0]),
      "albedo.ingress/retire-grace": random.pick(["1s", "manual"]),
    };
    const { tenant } = newcomer;
    author.add(["a newcomer sets retire-grace"], {
      changes: [{ tenant, version: { ...newcomer, annotations }, outcome: "refused" }],
    });
  }
  author.add(["the grace period ends"], { endsRetirement: true });
  if (newcomer)
    author.add([], {
      title: "the version is taken back",
      changes: [{ tenant: newcomer.tenant, outcome: "lands" }],
    });
}

function withAnyGuard(version, random) {
  return random.chance(0.4) ? random.pick(Object.values(GUARDS))(version, random) : version;
}

function replacement(author) {
  const { random } = author;
  const version = author.attempt(() => {
    const before = author.members().find(({ scheme }) => scheme) ?? random.pick(author.members());
    const drawn = { ...withAnyGuard(before, random), scheme: other(schemeOf(author.members())) };
    return author.accepts(before.tenant, drawn, author.versions, { changesScheme: true }) ? drawn : undefined;
  });
  if (!version) return;
  author.add(["a replacement"], { changes: [lands(version)], approver: "everyone" });
  retire(author, "a replacement", () => author.members());
}

function move(author) {
  const { random } = author;
  const version = author.attempt(() => {
    const [from, to] = random.chance(0.7) ? GROUPS : GROUPS.toReversed();
    const before = random.pick(author.members(from));
    if (!before || (from === HOME_GROUP && author.members().length < 3)) return undefined;
    const drawn = { ...withAnyGuard(before, random), group: to };
    return author.accepts(before.tenant, drawn) ? drawn : undefined;
  });
  if (!version) return;
  author.add(["a move"], { changes: [lands(version)], approver: "everyone" });
  retire(author, "a move", () => [author.versions[version.tenant]]);
}

/** A tenant asks for requests that the ALB's owner gets, with or without a login, which may be one that cannot be built. */
function trespass(author) {
  const { random } = author;
  const before = author.anyTenant();
  const host = random.pick([OWNERS_HOSTS.late, "*.owner.example", undefined]);
  const guarded = random.chance(0.5)
    ? { ...GUARDS.login(before), secret: random.pick(["login", MISSING_SECRET]) }
    : before;
  const version = { ...guarded, routes: [...before.routes, { host, path: "/", to: "red" }] };
  author.offend(["a tenant asks for the owner's requests"], version, "refused");
}

/** Each kind of step with its weight. */
export const EPISODE_CHOICES = [
  [5, (author) => author.edit([])],
  [2, (author) => author.twoAtOnce()],
  [3, stagedBackend],
  [1, (author) => author.joinOrLeave()],
  [4, refusedCall],
  [1, unknownName],
  [1, invalidEdit],
  [1, conflict],
  [1, unbuildableLogin],
  [1, hugeEdit],
  [2, intrusion],
  [2, takeover],
  [2, replacement],
  [2, move],
].flatMap(([weight, episode]) => Array(weight).fill(episode));

/** An attached ALB has no scheme to change, and no CIDRs to disagree on. */
export const ATTACHED_CHOICES = EPISODE_CHOICES.map((it) =>
  [replacement, conflict].includes(it) ? trespass : it,
);
