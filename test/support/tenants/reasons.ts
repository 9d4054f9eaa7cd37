// Whether a status that is not Ready gives a reason, and whether that reason is the tenant's own.
import { hostOf, sharedNamespaceOf, TENANTS } from "./versions.ts";

/** Undefined if the status is in order. `isValid` says that the story expects the tenant's version to be served. */
export function faultIn({ state, problems, holds }, tenant, isValid, sharesNamespace) {
  const waits = problems.filter(({ code }) => code === "InProgress");
  const faults = problems.filter((it) => !waits.includes(it));
  const reasons = { Invalid: faults, Held: holds, Degraded: faults, Progressing: waits }[state];
  if (reasons.length === 0) return "gives no reason";
  if (state === "Invalid" && isValid) return `has done nothing wrong: ${reasons[0].message}`;
  const isOwn = (it) =>
    sharesNamespace ? sharedNamespaceOf(it) === sharedNamespaceOf(tenant) : it === tenant;
  const others = TENANTS.filter((it) => !isOwn(it)).flatMap((it) => [
    `//${hostOf(it)}`,
    ` ${hostOf(it)}`,
    `${it}/web-`,
    `:${it}-web:`,
    `${it}/.shared-`,
    `-of-${it}`,
  ]);
  // A Gateway's owner may know of every route.
  const foreign =
    TENANTS.includes(tenant) && reasons.find(({ message }) => others.some((name) => message.includes(name)));
  return foreign ? `is told of a sibling's host or backend: ${foreign.message}` : undefined;
}
