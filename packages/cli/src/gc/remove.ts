import { realClock } from "@albedo/clock";
import { Deployer, type Records } from "@albedo/deployer";
import type { Settings } from "@albedo/model";
import type { ReadOnlyOptions } from "@albedo/preview";
import { stackIdNamed } from "../output/names.ts";
import { withProgress } from "../output/progress.ts";
import type { Orphan } from "./orphans.ts";

/** AWS refuses to delete a security group for some minutes after its ALB has gone. */
const DELETE_TIMEOUT_MS = 10 * 60_000;
/** ACM shows a certificate as in use for some seconds after its ALB has gone. */
const IN_USE_POLL_MS = 5000;

/** Calls `onChange` for each write. Returns the errors, or none if everything was deleted. */
export async function removeOrphans(
  orphans: readonly Orphan[],
  options: ReadOnlyOptions,
  { settings, records }: { readonly settings: Settings; readonly records: Records },
  onChange: (message: string) => void,
): Promise<string[]> {
  const deployer = new Deployer({ ...options, settleMs: Infinity });
  const { clock = realClock } = options;
  const remove = async ({
    name,
    loadBalancers,
    attached,
    targetGroups,
    securityGroups,
  }: Orphan): Promise<string[]> => {
    const deadline = clock.now() + DELETE_TIMEOUT_MS;
    const handles = [
      ...loadBalancers.map(({ arn }) => arn),
      ...(attached?.rules ?? []),
      ...targetGroups,
      ...securityGroups,
    ];
    for (;;) {
      const { changes, failures, delays, nextAt } = await deployer.remove(
        { id: stackIdNamed(name), handles, record: records.get(name) },
        settings,
      );
      for (const { message } of changes) onChange(message);
      if (failures.length > 0) return failures.map(({ message }) => message);
      if (changes.length > 0) continue;
      if (nextAt === undefined || nextAt > deadline) return delays.slice(0, 1).map(({ message }) => message);
      await clock.sleep(Math.max(0, nextAt - clock.now()));
    }
  };
  const removeImports = async ({ certificates = [] }: Orphan): Promise<string[]> => {
    const deadline = clock.now() + DELETE_TIMEOUT_MS;
    for (const found of (await deployer.imports.all()).filter(({ handle }) =>
      certificates.includes(handle),
    )) {
      for (;;) {
        const { changes, failures, delays } = await deployer.imports.remove(found);
        for (const { message } of changes) onChange(message);
        if (changes.length > 0) break;
        if (failures.length > 0 || clock.now() > deadline)
          return [...failures, ...delays].map(({ message }) => message);
        await clock.sleep(IN_USE_POLL_MS);
      }
    }
    return [];
  };
  try {
    const errors: string[] = [];
    for (const it of orphans)
      errors.push(
        ...(await withProgress(`Deleting ${it.name}`, () => (it.certificates ? removeImports : remove)(it))),
      );
    return errors;
  } finally {
    deployer.close();
  }
}
