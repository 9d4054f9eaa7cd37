// What a group's plan knows of imported TLS Secrets, and what it needs of them.
import { importStateOf, type StackPlan, type StackRecord } from "@albedo/deployer";
import { importNeedsOf, type ImportNeeds, type Imports } from "@albedo/model";
import { memoize, uniq } from "es-toolkit";
import type { WatchedStack } from "../sources/watched-stack.ts";
import type { Context } from "./context.ts";

type Inputs = Pick<Context, "settings" | "secrets" | "importRecords" | "clock" | "isController">;

/** Watches the TLS Secrets that the group's members name, or have named in a recorded version, until the next call. */
export async function importsFor(
  { settings, secrets, importRecords, clock, isController }: Inputs,
  stack: WatchedStack,
  record: StackRecord | undefined,
): Promise<Imports | undefined> {
  if (!settings.importTlsSecrets) return undefined;
  const named = stack.tlsSecrets();
  const recorded = Object.values(record?.accepted ?? {}).flatMap(({ tls }) => tls?.secrets ?? []);
  const readings = await secrets.follow(stack.id, uniq([...named, ...recorded]), "tls");
  return {
    stateOf: memoize((secret: string) => {
      const reading = readings.get(secret);
      const state = importStateOf(secret, reading, importRecords.get(secret), clock.now());
      // The controller may be allowed to read a Secret that the user of a command cannot.
      const isHidden = !isController && reading && "error" in reading && reading.isForbidden;
      return isHidden && state.current ? { ...state, problem: undefined } : state;
    }),
    withArn: memoize((arn: string) => importRecords.withArn(arn)),
  };
}

export function importNeedsIn({ build, record, attached, isTakingOver }: StackPlan): ImportNeeds {
  const previous = Object.values(record?.previous ?? {});
  const needs = importNeedsOf(Object.values(build.accepted), previous, attached !== undefined);
  return isTakingOver ? { ...needs, isHeld: true } : needs;
}
