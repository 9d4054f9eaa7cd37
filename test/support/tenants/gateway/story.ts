// Turns a seed into a story about routes of several namespaces on one Gateway. ../story.ts explains the form.
import { lands } from "../author.ts";
import { other } from "../episodes.ts";
import { membersOf, schemeOf } from "../expected.ts";
import { DENY, HOME_GROUP, LATE_SERVICE, MISSING_SECRET, TENANTS } from "../versions.ts";
import { GatewayAuthor } from "./author.ts";
import {
  GATEWAY_EDITS,
  GATEWAY_GUARDS,
  GUARDS,
  isSound,
  LISTENER_ADDITIONS,
  ROUTE_EDITS,
  toLateService,
  toLentService,
  WITHDRAWALS,
} from "./edits.ts";
import { placesOf, quotaUse, valuesSent } from "./expected.ts";
import { LENT, MISTAKES, PARENT, plainGateway } from "./versions.ts";

const FOUNDERS = ["b", "c", "d"];
const EPISODES = 3;
const HOST_OWNERSHIP = ["warn", "enforce", "off"];
export const QUOTAS = ["rulesPerLoadBalancer", "targetGroupsPerLoadBalancer", "listenersPerLoadBalancer"];

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const sentBy = (versions) => valuesSent(membersOf(versions, HOME_GROUP));
const usesLent = ({ routes }) => routes.some(({ to }) => to === LENT.name);

/** A route that uses the lent Service, after an edit if need be. */
function borrower(author, members = author.served()) {
  const granted = members.filter(({ tenant }) => author.parent.granted.includes(tenant));
  if (!granted.some(usesLent)) author.edit([], granted, { "a backend of another namespace": toLentService });
  return granted.map(({ tenant }) => author.versions[tenant]).find(usesLent);
}

/** An edit of the Gateway that takes a right from the tenant. */
function withdrawalFrom(author, tenant) {
  const name = author.random.pick(Object.keys(WITHDRAWALS));
  return author.validGatewayEdit({ [name]: (version, random) => WITHDRAWALS[name](version, tenant, random) });
}

function withdraw(author, kinds, tenant) {
  const edit = withdrawalFrom(author, tenant);
  if (edit) author.add([...kinds, ...edit.names], { changes: [lands(edit.version)] });
}

function withdrawal(author) {
  const { tenant } = borrower(author) ?? {};
  if (tenant) withdraw(author, [], tenant);
  const { "a grant is given": given, "allowedRoutes is widened": widened } = GATEWAY_EDITS;
  if (tenant) author.editGateway([], { "a grant is given": given, "allowedRoutes is widened": widened });
}

function stagedBackend(author) {
  const { random } = author;
  const unused = author.served().filter(({ tenant }) => !author.reached.has(`late ${tenant}`));
  const withdrawn = random.chance(0.3) && borrower(author, unused);
  const guard = !withdrawn && random.chance(0.7) ? random.pick(Object.keys(GUARDS)) : undefined;
  const late = (version) =>
    withdrawn
      ? {
          ...version,
          routes: version.routes.map((it) => (it.to === LENT.name ? { ...it, to: LATE_SERVICE } : it)),
        }
      : toLateService(guard ? GUARDS[guard](version, random) : version, random);
  const editors = withdrawn ? [withdrawn] : unused.map(({ tenant }) => author.versions[tenant]);
  const { version } = author.validEdit(editors, { late }) ?? {};
  if (!version) return;
  const { tenant } = version;
  author.reached.add(`late ${tenant}`);
  const unhealthy = { backend: `${tenant}/${LATE_SERVICE}`, seconds: random.pick([60, 60, 150]) };
  const edit = withdrawn && withdrawalFrom(author, tenant);
  const kinds = edit ? ["a right is withdrawn while a backend is staged", ...edit.names] : [];
  author.add(
    [guard ? "a staged backend with a guard" : "a staged backend", ...(guard ? [guard] : []), ...kinds],
    {
      changes: [version, ...(edit ? [edit.version] : [])].map(lands),
      unhealthy,
    },
  );
}

function routeAndGatewayAtOnce(author) {
  const pair = author.attempt(() => {
    const [route, parent] = [author.validEdit()?.version, author.validGatewayEdit()?.version];
    const fits =
      route && parent && author.accepts(route.tenant, route, { ...author.versions, [PARENT]: parent });
    return fits ? [route, parent] : undefined;
  });
  if (pair)
    author.add(["a route and the Gateway at once"], { changes: author.random.shuffled(pair).map(lands) });
}

/** A parentRef that names a listener's old port no longer attaches to it, whether or not AWS accepts the new port. */
function movesNamedPort(author, { listeners }) {
  const moved = author.parent.listeners.filter((old) =>
    listeners.some((it) => it.name === old.name && it.port !== old.port),
  );
  return moved.some(({ port }) => author.members().some(({ ports }) => ports?.includes(port)));
}

function refusedCall(author, isOfGateway) {
  const { random, versions } = author;
  // A target group that an earlier step left to drain would be used again, and not created.
  const isDraining = (value) =>
    value.startsWith("backend") && author.history.some((it) => sentBy(it).has(value));
  // A route's rule may first be written when the Gateway is edited. If AWS refuses that, the Gateway is not at fault.
  const isEditors = (value) => !isOfGateway || /^(listener|certificate|permission|webAcl)/.test(value);
  const drawn = author.attempt(() => {
    const { version } = (isOfGateway ? author.validGatewayEdit() : author.validEdit(author.served())) ?? {};
    if (!version || (isOfGateway && movesNamedPort(author, version))) return undefined;
    const values = [...sentBy({ ...versions, [version.tenant]: version })].filter(
      (value) => !sentBy(versions).has(value) && !isDraining(value) && isEditors(value),
    );
    return values.length > 0 ? { version, refusedValue: random.pick(values) } : undefined;
  });
  if (!drawn) return;
  const { version, refusedValue } = drawn;
  const constraint = (after) =>
    !sentBy(after).has(refusedValue) && sentBy({ ...after, [version.tenant]: version }).has(refusedValue);
  author.offend([`AWS refuses a ${refusedValue.split(" ")[0]}`], version, "refused by AWS", {
    refusedValue,
    constraint,
  });
}

function withMistake(version, random) {
  const [mistake, at] = [random.pick(Object.keys(MISTAKES)), random.below(version.routes.length)];
  return {
    mistake,
    version: { ...version, routes: version.routes.with(at, { ...version.routes[at], mistake }) },
  };
}

/** A served route's version that is invalid or paused. Its last accepted one stays, but not beyond its rights. */
function keptVersion(author) {
  const { random } = author;
  const withdrawn = random.chance(0.5) && borrower(author);
  const before = withdrawn || random.pick(author.served());
  const edited = before && random.pick(Object.values({ ...ROUTE_EDITS, ...GUARDS }))(before, random);
  // Other parentRefs would leave it open what a withdrawal means for the version that is kept.
  if (!edited || !isSound(edited) || placesOf(author.parent, edited).length === 0) return;
  if (withdrawn && String(edited.ports) !== String(before.ports)) return;
  const { mistake, version } = random.chance(0.25)
    ? {
        mistake: "a route is paused",
        version: { ...edited, annotations: { "albedo.ingress/paused": "true" } },
      }
    : withMistake(edited, random);
  const meanwhile = () =>
    withdrawn && withdraw(author, ["a right is withdrawn while a version is kept"], version.tenant);
  author.offend([mistake], version, "refused", { meanwhile });
}

function invalidNewcomer(author) {
  const { random } = author;
  const first = !author.quota && author.newcomer();
  if (!first) return;
  const version = random.chance(0.5)
    ? withMistake(first, random).version
    : { ...GUARDS.login(first, random), secret: MISSING_SECRET };
  if (author.accepts(version.tenant, version))
    author.offend(["an invalid newcomer"], version, "lands in part");
}

function unbuildableLogin(author) {
  const { login, "a new path with a login": newPath } = GUARDS;
  const { version } = (!author.quota && author.validEdit(author.served(), { login, newPath })) || {};
  if (version)
    author.offend(["authentication that cannot be built"], { ...version, secret: MISSING_SECRET }, "refused");
}

function invalidGateway(author) {
  const version = { ...author.parent, cidrs: ["everyone"], webAcl: false };
  author.offend(["an invalid LoadBalancerConfiguration"], version, "refused");
}

/** A target group that is still draining is a difference from the spec, and the takeover then needs an approval. */
function takeover(author) {
  author.add(["the records are lost"], { takeover: "the records are lost", approver: PARENT });
  author.edit([]);
}

function replacement(author) {
  const { random, parent } = author;
  const guarded = random.chance(0.4)
    ? GATEWAY_GUARDS[random.pick(["sourceRanges", "web ACL"])](parent, random)
    : parent;
  const version = { ...guarded, scheme: other(schemeOf([parent])) };
  author.add(["a replacement"], { changes: [lands(version)], approver: PARENT });
  const kinds = ["an edit during a replacement"];
  const choices = [
    () => author.edit(kinds, undefined, GUARDS),
    () => author.edit(kinds),
    () => author.editGateway(kinds, GATEWAY_GUARDS),
    () => author.editGateway(kinds),
    () => withdrawAfterMovingOn(author, kinds),
    () => {
      const annotations = { "albedo.ingress/retire-grace": "manual" };
      const route = random.pick(author.members());
      author.add(["a route sets retire-grace"], { changes: [lands({ ...route, annotations })] });
    },
  ];
  random.pick(choices)();
  author.add(["the grace period ends"], { endsRetirement: true });
}

/** The old ALB keeps its backends, so only there does the route still use the Service whose grant it loses. */
function withdrawAfterMovingOn(author, kinds) {
  const before = author.served().find(usesLent);
  const toOwn = (version) => ({
    ...version,
    routes: version.routes.map((it) => (it.to === LENT.name ? { ...it, to: "blue" } : it)),
  });
  if (!before) return;
  author.edit(kinds, [before], { backend: toOwn });
  withdraw(author, ["a right is withdrawn on an old ALB"], before.tenant);
}

function overQuota(author) {
  const { name, limit, isReadable } = author.quota;
  const kinds = [
    `over ${name}`,
    isReadable ? "over a quota that can be read" : "over a quota that cannot be read",
  ];
  const count =
    limit + 1 - (name === QUOTAS[0] ? 0 : quotaUse(membersOf(author.versions, HOME_GROUP))[name] - 1);
  const outcome = author.isCheckedAhead ? "refused" : "refused by AWS";
  if (name === "listenersPerLoadBalancer") {
    const more = times(count, (at) => ({ name: `extra-${at}`, port: 9000 + at, admits: [FOUNDERS[0]] }));
    return author.offend(
      kinds,
      { ...author.parent, listeners: [...author.parent.listeners, ...more] },
      outcome,
    );
  }
  const before = author.random.pick(author.served());
  if (!before) return undefined;
  const more = times(count, (at) => ({ path: `/p${at}`, to: name === QUOTAS[0] ? DENY : `extra-${at}` }));
  const version = { ...before, routes: [...more, ...before.routes] };
  const constraint = (after) =>
    quotaUse(membersOf({ ...after, [before.tenant]: version }, HOME_GROUP))[name] > limit;
  return author.offend(kinds, version, outcome, { constraint });
}

/** Each kind of step with its weight. */
const EPISODE_CHOICES = [
  [4, (author) => author.edit([])],
  [5, (author) => author.editGateway([])],
  [1, (author) => author.twoAtOnce()],
  [1, (author) => author.joinOrLeave()],
  [2, routeAndGatewayAtOnce],
  [1, withdrawal],
  [3, stagedBackend],
  [3, (author) => refusedCall(author, false)],
  [2, (author) => refusedCall(author, true)],
  [3, keptVersion],
  [1, invalidNewcomer],
  [2, unbuildableLogin],
  [1, invalidGateway],
  [1, takeover],
  [3, replacement],
].flatMap(([weight, episode]) => Array(weight).fill(episode));

function lowerQuota(author) {
  const { random, versions } = author;
  const name = random.pick(QUOTAS);
  author.quota = { name, isReadable: random.chance(0.5) };
  const largest = Math.max(...author.members().map((version) => author.quotaUse([version])[name]));
  const room = author.isCheckedAhead ? random.below(4) : largest + 2 + random.below(3);
  author.quota.limit = Math.max(1, quotaUse(membersOf(versions, HOME_GROUP))[name]) + room;
}

/** The story also has the `flags` to play it with. */
export function gatewayStoryOf(seed) {
  const hostOwnership = HOST_OWNERSHIP[seed % HOST_OWNERSHIP.length];
  const author = new GatewayAuthor(seed, { keepsToOwnHosts: hostOwnership === "enforce" });
  const { random, versions } = author;
  const https = { name: "l1", port: 443, admits: TENANTS };
  versions[PARENT] = {
    ...plainGateway,
    listeners: [...plainGateway.listeners, ...(random.chance(0.8) ? [https] : [])],
  };
  for (const edits of [LISTENER_ADDITIONS, GATEWAY_EDITS].filter(() => random.chance(0.6)))
    versions[PARENT] = author.validGatewayEdit(edits)?.version ?? author.parent;
  for (const tenant of FOUNDERS) versions[tenant] = author.firstVersion(tenant, HOME_GROUP, 4);
  const first = { ...versions };
  author.hasBegun = true;

  const episodes = times(EPISODES, () => random.pick(EPISODE_CHOICES));
  if (random.chance(0.2)) {
    lowerQuota(author);
    episodes[random.below(EPISODES)] = overQuota;
  }
  for (const episode of episodes) episode(author);
  const { quota, steps, reached } = author;
  return { first, quota, steps, reached, flags: { "host-ownership": hostOwnership } };
}
