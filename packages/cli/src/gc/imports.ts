// The certificates that Albedo imported for TLS Secrets, and that nothing uses any more.
import { controllerIdOf, type Deployer, type FoundImport } from "@albedo/deployer";
import { compare, importIdOf, tlsSecretsOf } from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { groupBy, mapAsync } from "es-toolkit";
import type { Cluster, Orphan } from "./orphans.ts";

interface Choice {
  /** The ids that the user named. With none, the imports that nothing names are listed. */
  readonly names: readonly string[] | undefined;
  /** Undefined with --cluster-gone. */
  readonly cluster: Cluster | undefined;
  /** The orphans that would be deleted first. Their ALBs do not keep a certificate. */
  readonly stacks: readonly Orphan[];
}

/** One orphan for each Secret. A Secret may have several certificates, and those in use are left out if others are not. */
export async function describeImports(
  found: readonly FoundImport[],
  deployer: Deployer,
  { names, cluster, stacks }: Choice,
): Promise<Orphan[]> {
  const byId = groupBy([...found], ({ id }) => id);
  const unknown = names?.find((name) => !Object.hasOwn(byId, name));
  if (unknown)
    throw new Error(
      `This cluster owns nothing called ${unknown}. Run albedo gc with no name to list the orphans.`,
    );
  const going = stacks.flatMap(({ kept, loadBalancers }) =>
    kept ? [] : loadBalancers.map(({ arn }) => arn),
  );
  const wanted = new Set(cluster && namedImportsIn(cluster));

  const describe = async (name: string): Promise<Orphan[]> => {
    const judged = await mapAsync(byId[name] ?? [], async ({ handle, isInUse, controller }) => {
      // After a change of --watch-ingress-classes, the certificate that was imported under the old list is left over.
      const isOwn = controller === (cluster && controllerIdOf(cluster.settings));
      const ofIngress = wanted.has(name) && (isOwn || isInUse) ? "An Ingress names its Secret." : undefined;
      const kept = ofIngress ?? cluster?.gatewayUsers.keepsImport(name);
      if (kept) return { handle, kept, isNamed: true };
      const user = (isInUse ? await deployer.imports.usersOf(handle) : []).find((it) => !going.includes(it));
      return { handle, kept: user && `It is in use by ${user}.`, isNamed: false };
    });
    if (!names && judged.every(({ isNamed }) => isNamed)) return [];
    const unused = judged.filter(({ kept }) => !kept);
    const certificates = (unused.length > 0 ? unused : judged).map(({ handle }) => handle);
    const kept = unused.length > 0 ? undefined : judged[0]?.kept;
    return [
      {
        name,
        loadBalancers: [],
        targetGroups: [],
        securityGroups: [],
        certificates,
        healthyTargets: 0,
        kept,
      },
    ];
  };
  return (await mapAsync((names ?? Object.keys(byId)).toSorted(compare), describe)).flat();
}

function namedImportsIn({ ingresses, settings }: Snapshot): string[] {
  return [...ingresses.allGroups().values()].flatMap((group) =>
    group.members.flatMap((member) => tlsSecretsOf(member, group, settings).map(importIdOf)),
  );
}
