// Which members are changing, and which of them a step is for. Every member asks for what the stack shares, so a
// step's `askedBy` alone would let one member's mistake count against all.
import { equal, type Step } from "@albedo/engine";
import { hasAuthentication, namedIn, type Accepted, type Contribution, type MemberId } from "@albedo/model";
import { uniq } from "es-toolkit";
import { hasTrait } from "../kinds/index.ts";
import { modifiesListener } from "../kinds/listener.ts";

export class Changes {
  /** The members whose version in force is not yet known to be wholly in AWS. */
  readonly members: ReadonlySet<MemberId>;
  readonly #before: Accepted;
  readonly #after: Accepted;
  /** The members whose edit sets, changes or removes the redirect to HTTPS. */
  readonly #redirecters: readonly MemberId[];
  /** The HTTP ports of an attached ALB. A redirect to HTTPS rewrites every member's rules there. */
  readonly #attachedHttpPorts: ReadonlySet<string>;
  readonly #named = new Map<MemberId, ReadonlySet<string>>();
  readonly #adoption: { readonly hadLogin: boolean } | undefined;

  /** `before` has the versions that were last wholly in AWS. During an `adoption`, all members make one edit together. */
  constructor(
    before: Accepted,
    after: Accepted,
    isAttached = false,
    adoption?: { readonly hadLogin: boolean },
  ) {
    this.#adoption = adoption;
    this.#before = before;
    this.#after = after;
    const ports = isAttached ? Object.values(after).flatMap((version) => version.ports) : [];
    this.#attachedHttpPorts = new Set(
      ports.flatMap(({ port, protocol }) => (protocol === "HTTP" ? String(port) : [])),
    );
    this.members = new Set(Object.keys(after).filter((key) => !equal(before[key], after[key])));
    this.#redirecters = [...this.members].filter(
      (key) => before[key]?.settings.sslRedirect?.value !== after[key]?.settings.sslRedirect?.value,
    );
  }

  versionOf(key: MemberId): Contribution | undefined {
    return this.#after[key];
  }

  addsAuthentication(key: MemberId): boolean {
    if (this.#adoption) return !this.#adoption.hadLogin && authenticates(this.#after[key]) === true;
    return authenticates(this.#before[key]) === false && authenticates(this.#after[key]) === true;
  }

  dropsAuthentication(key: MemberId): boolean {
    if (this.#adoption) return this.#adoption.hadLogin;
    return authenticates(this.#before[key]) === true && authenticates(this.#after[key]) === false;
  }

  /** The members whose edits the step is part of, and so must be in order with. */
  editorsOf(step: Step): readonly MemberId[] {
    return this.#adoption ? Object.keys(this.#after) : this.causesOf(step);
  }

  /** Prefers the members that name a value which the step sets, then those whose edit could cause it, then all. */
  causesOf(step: Step): readonly MemberId[] {
    const { askedBy } = step;
    // A redirect to HTTPS changes every HTTP listener, even one that the member which asks for it does not use.
    const redirecters = hasTrait(step, "holdsRules") && modifiesListener(step) ? this.#redirecters : [];
    if (redirecters.length > 0) return redirecters;
    if (this.#redirecters.length > 0 && hasTrait(step, "holdsRules") && this.#attachedHttpPorts.has(step.id))
      return uniq([...this.#redirecters, ...askedBy]);
    if (askedBy.length <= 1) return askedBy;
    const values = valuesSetBy(step);
    // A parent has no port of its own. Unless it is edited, its values are written because another member opens a port.
    const mayDeclare = (key: MemberId): boolean =>
      this.members.has(key) || this.#after[key]?.ports.length !== 0;
    const declarers = askedBy.filter(
      (key) => mayDeclare(key) && values.some((value) => this.#namedBy(key).has(value)),
    );
    const editors = askedBy.filter((key) => this.members.has(key) && this.#mayCause(key, step));
    const both = editors.filter((key) => declarers.includes(key));
    return [both, declarers, editors].find(({ length }) => length > 0) ?? askedBy;
  }

  #namedBy(key: MemberId): ReadonlySet<string> {
    const version = this.#after[key];
    const named = this.#named.get(key) ?? new Set(version && namedIn(version));
    this.#named.set(key, named);
    return named;
  }

  /** An edit of paths or backends alone changes nothing that the stack shares, except the order of the rules. */
  #mayCause(key: MemberId, step: Step): boolean {
    const shared = (it?: Contribution): unknown => [
      it?.settings,
      it?.overrides,
      it?.settingsByPort,
      it?.ports,
      it?.defaultBackend,
    ];
    return hasTrait(step, "holdsRules") || !equal(shared(this.#before[key]), shared(this.#after[key]));
  }
}

function authenticates(version: Contribution | undefined): boolean | undefined {
  return version && hasAuthentication(version);
}

/** The attribute and tag keys, and the ARNs, ids, names and CIDRs, that the step writes. */
function valuesSetBy({ action, changes }: Step): string[] {
  return changes.flatMap(({ field, after }) => {
    if (after === undefined) return [];
    // A new listener is told of all its certificates, but only the default one goes in its create call.
    const written = action === "create" && field === "listed" ? [] : [after].flat();
    const texts = written.filter((value) => typeof value === "string");
    return [field.replace(/^tag /, ""), ...texts.flatMap((text) => text.split(/[ ,]/))];
  });
}
