// Which groups a move is for.
import { compare, hasFinalizer, keyOf, nearest, quote, type Group, type Manager } from "@albedo/model";
import { uniq } from "es-toolkit";

export const GATEWAYS_STAY =
  "Beside LBC, all Gateways stay LBC's. To hand them to Albedo, see docs/gateway-migration.md.";

interface Choice {
  /** Empty for all groups. */
  readonly names: readonly string[];
  readonly to: Manager;
  readonly besideLbc: boolean;
  /** The groups that have a request already. */
  readonly underWay: readonly string[];
  /** Those of a class for ALBs, as `namespace/name`. */
  readonly gateways: readonly string[];
}

export function chooseGroups(
  groups: ReadonlyMap<string, Group>,
  { names, to, besideLbc, underWay, gateways }: Choice,
): Group[] {
  const gateway = names
    .map((it) => (groups.has(it) ? "" : it.replace(/^gateway:/, "")))
    .find((it) => gateways.includes(it));
  if (gateway) throw new Error(`Gateway ${gateway} cannot be moved. ${GATEWAYS_STAY}`);
  if (names.length > 0) return uniq(names).map((name) => groups.get(name) ?? refuseName(name, groups));
  return [...groups.values()]
    .filter((group) => !besideLbc || underWay.includes(group.id) || managerByFinalizers(group) !== to)
    .toSorted((a, b) => compare(a.id, b.id));
}

/** The lock decides, but this command does not read AWS. */
export function managerByFinalizers({ id, members }: Group): Manager {
  return members.some(({ ingress }) => hasFinalizer(ingress, "albedo", id)) ? "albedo" : "lbc";
}

function refuseName(name: string, groups: ReadonlyMap<string, Group>): never {
  const owner = [...groups.values()].find(({ members }) =>
    members.some(({ ingress }) => [keyOf(ingress), ingress.name].includes(name)),
  );
  if (owner)
    throw new Error(`Ingress ${name} is in group ${owner.id}, which moves as a whole. Name that group.`);
  const similar = nearest(name, [...groups.keys()]);
  const advice = similar
    ? `Did you mean ${similar}?`
    : "Give a group.name, or the namespace/name of an Ingress that has none.";
  throw new Error(`There is no group ${quote(name)}. ${advice}`);
}
