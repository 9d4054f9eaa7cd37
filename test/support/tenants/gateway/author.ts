// The author of a story about one Gateway. Its `members` are the routes.
import { isDeepStrictEqual } from "node:util";
import { Author, lands } from "../author.ts";
import { membersOf } from "../expected.ts";
import { HOME_GROUP } from "../versions.ts";
import { editsFor, GATEWAY_EDITS, isSound, ROUTE_EDITS } from "./edits.ts";
import { placesOf, quotaUse } from "./expected.ts";
import { PARENT, plainRoute } from "./versions.ts";

/** Two versions of all rules fit AWS's default quota. */
const MOST_RULES = 45;

/** Compares as JSON does, to which an undefined field is an absent one. */
const isSame = (...versions) =>
  isDeepStrictEqual(...versions.map((it) => JSON.parse(JSON.stringify(it ?? null))));

export class GatewayAuthor extends Author {
  /** Whether the first versions are written. Routes that come later are younger. */
  hasBegun = false;
  routeEdits = ROUTE_EDITS;
  quotaUse = (members) =>
    quotaUse(members.some(({ listeners }) => listeners) ? members : [this.parent, ...members]);

  constructor(seed, options) {
    super(seed);
    this.edits = editsFor(options);
  }

  get parent() {
    return this.versions[PARENT];
  }

  members() {
    return super.members().filter(({ tenant }) => tenant !== PARENT);
  }

  /** The routes that get requests. */
  served() {
    return this.members().filter((it) => placesOf(this.parent, it).length > 0);
  }

  accepts(tenant, version, before = this.versions) {
    const after = { ...before, [tenant]: version };
    if (isSame(before[tenant], version) || (version && !isSound(version))) return false;
    if (version?.routes && placesOf(after[PARENT], version).length === 0) return false;
    const [was, is] = [before, after].map((it) => membersOf(it, HOME_GROUP));
    // An edit of the Gateway may change the rules of every route.
    const fits =
      this.fits(was, is, version) && (tenant !== PARENT || !this.quota || this.#fitsTwice(was, is));
    return fits && quotaUse(is).rulesPerLoadBalancer <= MOST_RULES && this.constraint(after);
  }

  #fitsTwice(was, is) {
    const { name, limit } = this.quota;
    return this.isCheckedAhead || quotaUse(was)[name] + quotaUse(is)[name] <= limit;
  }

  /** One valid edit of the Gateway, as `{ version, names }`. */
  validGatewayEdit(edits = GATEWAY_EDITS) {
    return this.attempt(() => {
      const name = this.random.pick(Object.keys(edits));
      const version = edits[name](this.parent, this.random);
      return this.accepts(PARENT, version) ? { version, names: [name] } : undefined;
    });
  }

  editGateway(kinds, edits) {
    const edit = this.validGatewayEdit(edits);
    if (edit) this.add([...kinds, ...edit.names], { changes: [lands(edit.version)] });
  }

  firstVersion(tenant, _, edits) {
    const { random } = this;
    let version = plainRoute(tenant, this.hasBegun ? this.steps.length + 1 : 0);
    for (let count = 0; count < edits; count++) {
      const often = [this.edits.route, this.edits.hostnames];
      const next = random.pick(random.chance(0.45) ? often : Object.values(this.edits))(version, random);
      if (this.accepts(tenant, next)) version = next;
    }
    return version;
  }
}
