// LBC drops a rule that follows a redirect which covers it, so AWS never sees that rule. Albedo reports that rule's
// errors as warnings.

import type { Match } from "../../../routing/matches.ts";
import { isLoop, Redirects } from "../../../routing/redirects.ts";
import { CLOSED, type Route } from "../../../spec/contribution.ts";
import type { Diagnostic } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import type { IngressBackend } from "../objects.ts";
import { Report } from "../../common/report.ts";
import { Backends } from "./backends.ts";
import type { Subject } from "./subject.ts";

export const UNBUILT = "A rule that needs it is not built, as an earlier one redirects first.";

/** Follows one Ingress's own redirects, in the order of its rules. A sibling's redirects could be removed at any time, so they do not count. */
export class UnbuiltRules {
  readonly #subject: Subject;
  readonly #listeners: readonly { readonly listener: ListenPort; readonly redirects: Redirects<Route> }[];
  /** What resolving each backend would report. */
  readonly #trials = new Map<string, Report>();

  constructor(subject: Subject) {
    this.#subject = subject;
    const listeners = listenersWithRules(subject);
    this.#listeners = listeners.map((listener) => ({ listener, redirects: new Redirects() }));
  }

  add(route: Route): void {
    if (route.action.type !== "redirect") return;
    for (const { listener, redirects } of this.#listeners) {
      const isClosed = isHttps(listener) && route.authentication === "unavailable";
      if (!isClosed && !isLoop(route, listener)) redirects.add(route);
    }
  }

  covers(conditions: Match): boolean {
    return this.#listeners.length > 0 && this.listenersOf(conditions).length === 0;
  }

  /** The listeners on which no earlier redirect takes all the requests of this match. */
  listenersOf(conditions: Match): ListenPort[] {
    return this.#listeners.flatMap(({ listener, redirects }) =>
      redirects.shadowing({ conditions }) ? [] : [listener],
    );
  }

  /** Warns of the errors in an unbuilt rule's backend. False if the backend has no error, or its path must be closed anyway. */
  toleratesErrorsIn(backend: IngressBackend, field: Diagnostic["field"]): boolean {
    const key = JSON.stringify(backend);
    const report = this.#trials.get(key) ?? new Report(keyOf(this.#subject.ingress));
    if (!this.#trials.has(key)) new Backends({ ...this.#subject, report }).answerOf(backend, field);
    this.#trials.set(key, report);
    if (report.errorCodes.size === 0 || report.errorCodes.has(CLOSED.code)) return false;
    this.#subject.report.addAsWarnings(report, UNBUILT);
    return true;
  }
}

export function listenersWithRules({ texts, ports }: Subject): readonly ListenPort[] {
  return "ssl-redirect" in texts ? ports.filter(isHttps) : ports;
}
