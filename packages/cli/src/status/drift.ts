import { planFor } from "@albedo/controller";
import { differencesIn, type Deployer, type Difference } from "@albedo/deployer";
import type { Snapshot } from "@albedo/preview";
import { uniq } from "es-toolkit";

export interface Drift {
  /** Absent if nothing was compared: with --no-drift, and for a group that Albedo has not deployed. */
  readonly drift?: readonly Difference[];
  /** What could not be read, so that `drift` may be incomplete. */
  readonly driftErrors?: readonly string[];
}

/** Compares the ALB with the versions in the record, so that an edit which is not deployed yet is not drift. */
export async function driftOf(id: string, snapshot: Snapshot, deployer: Deployer): Promise<Drift> {
  if (!snapshot.records.get(id)) return {};
  try {
    const planned = await planFor({ ...snapshot, deployer }, snapshot.stacks.get(id), {
      asRecorded: true,
    });
    const driftErrors = uniq(planned.reads.errors.map(({ message }) => message));
    return { drift: differencesIn(planned), ...(driftErrors.length > 0 && { driftErrors }) };
  } catch (error) {
    return { driftErrors: [(error as Error).message] };
  }
}
