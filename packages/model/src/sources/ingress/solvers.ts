// cert-manager makes an Ingress for each HTTP-01 challenge, called a solver. As written, a solver would get an ALB that
// no DNS record names. So it is no member of any group, and is listed in each group that has its host instead.

import { hasWildcard } from "../../routing/hosts.ts";
import { append, rememberWeakly } from "../../spec/collections.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { namesCovering } from "../../spec/imports.ts";
import { limits } from "../../spec/limits.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare, quote } from "../../spec/text.ts";
import { CHALLENGE_PATH, CHALLENGE_WAITING } from "../../stack/challenges.ts";
import type { Classification } from "./classes.ts";
import { joinedGroups } from "./finalizers.ts";
import type { Group } from "./groups.ts";
import { SOLVER_LABEL, type Ingress, type IngressPath } from "./objects.ts";
import { USE_ANNOTATION } from "./references.ts";
import { watchesClass } from "./split.ts";

export interface Solver {
  readonly ingress: Ingress;
  readonly inAlbedoClass?: true;
  /** Why the solver is in no group but one of its own. */
  readonly problem?: Problem;
}

/** An ALB takes a path of at most 128 characters. */
const TOKEN = /^[\w-]{1,100}$/;

/** An Ingress that has a finalizer stays a member too, so that adding the label cannot take its ALB away. */
export function isOnlySolver(ingress: Ingress, settings: Settings): boolean {
  return settings.importTlsSecrets && ingress.isSolver === true && joinedGroups(ingress).length === 0;
}

export function isChallengePath(host: string | undefined, { path, pathType, backend }: IngressPath): boolean {
  return (
    path.startsWith(CHALLENGE_PATH) &&
    TOKEN.test(path.slice(CHALLENGE_PATH.length)) &&
    (pathType === "Exact" || pathType === "ImplementationSpecific") &&
    host !== undefined &&
    !hasWildcard(host) &&
    backend.service !== undefined &&
    backend.service.port !== USE_ANNOTATION
  );
}

const hostsNamedBy = rememberWeakly(
  ({ rules, tlsHosts }: Ingress): ReadonlySet<string> =>
    new Set([...rules.flatMap(({ host }) => host ?? []), ...tlsHosts]),
);

export function namesHost(ingress: Ingress, host: string): boolean {
  return namesCovering(host).some((name) => hostsNamedBy(ingress).has(name));
}

/** The Ingresses that get a status from the group: its members and its solvers. */
export function ingressesOf({ members, solvers = [] }: Group): Ingress[] {
  return [...new Set([...members, ...solvers].map(({ ingress }) => ingress))];
}

export function withSolvers(
  groups: Map<string, Group>,
  ingresses: readonly Ingress[],
  classOf: (ingress: Ingress) => Classification,
  settings: Settings,
): Map<string, Group> {
  const labelled = settings.importTlsSecrets ? ingresses.filter((it) => it.isSolver && !it.deleting) : [];
  if (labelled.length === 0) return groups;
  const groupsByHost = indexHosts(groups, new Set(labelled.map(({ namespace }) => namespace)));
  const result = new Map(groups);
  const solvers = new Map<string, Solver[]>();

  for (const ingress of labelled.sort((a, b) => compare(keyOf(a), keyOf(b)))) {
    const found = classOf(ingress);
    if (found.kind === "elsewhere" || (found.kind === "unclear" && !found.ours)) continue;
    const solver = { ingress, ...(found.inAlbedoClass && { inAlbedoClass: found.inAlbedoClass }) };
    const host = ingress.rules[0]?.host ?? "";
    const flaw = found.kind === "unclear" ? found.problem : flawOf(ingress);
    const names = flaw ? [] : namesCovering(host);
    const ids = new Set(
      names.flatMap((name) => [...(groupsByHost.get(`${ingress.namespace}/${name}`) ?? [])]),
    );
    for (const id of ids) append(solvers, id, solver);

    // Beside LBC, a solver of LBC's class that no group can use is left to LBC.
    if (ids.size > 0 || !isOnlySolver(ingress, settings) || (settings.besideLbc && !found.inAlbedoClass))
      continue;
    const id = keyOf(ingress);
    const others = !watchesClass(settings, found.className) && { isOthers: true as const };
    result.set(id, groups.get(id) ?? { id, members: [], ...others });
    append(solvers, id, { ...solver, problem: flaw ?? noGroupFor(host, ingress) });
  }
  for (const [id, list] of solvers) result.set(id, { ...(result.get(id) as Group), solvers: list });
  return result;
}

/** By `namespace/host`, the groups of the Ingresses that name the host. DNS may still name a group that one is leaving. */
function indexHosts(groups: Map<string, Group>, namespaces: ReadonlySet<string>): Map<string, Set<string>> {
  const index = new Map<string, Set<string>>();
  for (const id of [...groups.keys()].sort(compare)) {
    for (const { ingress, state } of groups.get(id)?.members ?? []) {
      if (state === "deleted" || ingress.isSolver || !namespaces.has(ingress.namespace)) continue;
      for (const host of hostsNamedBy(ingress)) {
        const key = `${ingress.namespace}/${host}`;
        const ids = index.get(key) ?? new Set();
        if (ids.size < limits.groupsPerIngress) index.set(key, ids.add(id));
      }
    }
  }
  return index;
}

function flawOf({ rules, defaultBackend }: Ingress): Problem | undefined {
  const [rule, ...otherRules] = rules;
  const [path, ...otherPaths] = rule?.paths ?? [];
  const hasMore = otherRules.length + otherPaths.length > 0 || defaultBackend !== undefined;
  if (path && !hasMore && isChallengePath(rule?.host, path)) return undefined;
  return {
    code: "InvalidSolver",
    field: ["spec"],
    message: `It has the label ${SOLVER_LABEL}, so it may have just one host, without a wildcard, and the one exact path ${CHALLENGE_PATH}TOKEN to a Service.`,
    fix: "Remove the label, or the other hosts and paths.",
    effect: "This Ingress is not served until that is fixed.",
  };
}

function noGroupFor(host: string, { namespace }: Ingress): Problem {
  return {
    code: CHALLENGE_WAITING,
    field: ["spec", "rules", 0, "host"],
    message: `No Ingress of namespace ${namespace} asks Albedo for the host ${quote(host)}, so there is no ALB to answer this challenge on.`,
    fix: "Add the host to an Ingress of that namespace, or use a DNS-01 challenge.",
    effect: "The challenge is not answered until then.",
  };
}
