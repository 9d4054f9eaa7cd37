// Turns a seed into a story: the quotas, the first Ingresses, and the steps that follow. A story is plain data.
//
// A step's `changes` each have a `tenant`, its new `version` (undefined deletes the object), and an `outcome`:
// - "lands": the version must come into force.
// - "lands in part": so must this version of a route, whose invalid rules answer with an error.
// - "refused": Albedo can tell that the version is unacceptable, so no request may ever follow it.
// - "refused by AWS": requests may follow the version until AWS first refuses it, and never afterwards.
// - "either": Albedo may serve the version or not.
import { Author, DEFAULT_INBOUND_RULES, GROUPS } from "./author.ts";
import { OVER_QUOTA } from "./edits.ts";
import { ATTACHED_CHOICES, EPISODE_CHOICES, overQuota } from "./episodes.ts";
import { membersOf, quotaUse } from "./expected.ts";
import { HOME_GROUP, OTHER_GROUP } from "./versions.ts";

const FOUNDERS = ["b", "c", "d"];
const EPISODES = 2;
export const QUOTAS = [...Object.keys(OVER_QUOTA), "targetsPerLoadBalancer"];

/** An attached ALB's listeners and security groups are its owner's. The range of priorities is drawn twice as often. */
const ATTACHED_QUOTAS = [
  ...QUOTAS.filter((name) => !/^listeners|SecurityGroup$/.test(name)),
  "rulesPerListener",
  "rulesPerListener",
];

const isReducedByCompaction = (name) => /^(rulesPerL|targetGroups)/.test(name);

/** Switches compaction on or off, in a step of its own or together with another step's edits. */
function switchCompaction({ random, steps, reached }, isOnAtFirst) {
  let isOn = isOnAtFirst;
  const count = isOn ? random.below(3) : 1 + random.below(2);
  const places = random.shuffled([...steps.keys(), steps.length]).slice(0, count);
  let added = 0;
  for (const place of places.toSorted((a, b) => a - b)) {
    isOn = !isOn;
    const title = `compaction is switched ${isOn ? "on" : "off"}`;
    const step = steps[place + added];
    const isAlone = !step || random.chance(0.5);
    if (isAlone) steps.splice(place + added++, 0, { title, changes: [], compact: isOn });
    else Object.assign(step, { title: `${step.title}, ${title}`, compact: isOn });
    reached.add(isAlone ? title : `${title} during an edit`);
  }
}

function lowerQuota(author) {
  const { random, versions } = author;
  const names = author.attachedGroup ? ATTACHED_QUOTAS : QUOTAS;
  const name = random.pick(author.sharesNamespace ? names.filter(isReducedByCompaction) : names);
  author.quota = { name, isReadable: random.chance(0.5) };
  const uses = GROUPS.map((group) => quotaUse(membersOf(versions, group))[name]);
  const largest = Math.max(...Object.values(versions).map((version) => quotaUse([version])[name]));
  const room = author.isCheckedAhead ? random.below(4) : largest + 2 + random.below(3);
  const isDefault = name === "rulesPerSecurityGroup" && random.chance(0.5);
  author.quota.limit = isDefault ? DEFAULT_INBOUND_RULES : Math.max(1, ...uses) + room;
}

/**
 * With `isOnAttachedAlb`, the home group uses an ALB that another tool owns, and the story has that `owner`.
 * With `hasCompaction`, tenants share namespaces and Services, and the story has `compact`: whether it is on at first.
 */
export function storyOf(seed, { isOnAttachedAlb = false, hasCompaction = false } = {}) {
  const author = new Author(seed, isOnAttachedAlb ? HOME_GROUP : undefined, hasCompaction);
  const { random, versions } = author;
  const schemeHolder = random.chance(0.4) && random.pick(FOUNDERS.slice(0, 2));
  for (const tenant of FOUNDERS) {
    const group = tenant === FOUNDERS.at(-1) && random.chance(0.15) ? OTHER_GROUP : HOME_GROUP;
    versions[tenant] = author.firstVersion(tenant, group, 3);
  }
  if (schemeHolder && !isOnAttachedAlb) versions[schemeHolder].scheme = "internet-facing";
  if (random.chance(0.15)) versions.e = author.firstVersion("e", OTHER_GROUP, 2);
  const first = { ...versions };

  const episodes = Array.from({ length: EPISODES }, () =>
    random.pick(isOnAttachedAlb ? ATTACHED_CHOICES : EPISODE_CHOICES),
  );
  if (random.chance(0.3)) {
    lowerQuota(author);
    // The story counts as if nothing were merged, so it can tell that an edit fits a compacted ALB, but not that it does not.
    if (!hasCompaction) episodes[random.below(EPISODES)] = overQuota;
  }
  // With compaction, a member that joins or leaves changes its siblings' rules, so more stories have one.
  if (hasCompaction && seed % 4 === 3) episodes.push(() => author.joinOrLeave());
  for (const episode of episodes) episode(author);
  const compact = hasCompaction ? random.chance(0.7) : undefined;
  if (hasCompaction) switchCompaction(author, compact);
  const owner = isOnAttachedAlb ? { forwards: seed % 2 === 1 } : undefined;
  return { owner, compact, first, quota: author.quota, steps: author.steps, reached: author.reached };
}
