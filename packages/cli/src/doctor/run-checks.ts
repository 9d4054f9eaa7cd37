import { albedosGroups, GROUPS_AT_ONCE, planFor } from "@albedo/controller";
import { compare } from "@albedo/model";
import { Simulation, takeSnapshot } from "@albedo/preview";
import { mapAsync, once } from "es-toolkit";
import { leaseOf, locateCluster, ownNamespace, readOnlyClient } from "../connect/cluster.ts";
import { deployerOptionsOf } from "../connect/online.ts";
import type { Setup } from "../connect/setup.ts";
import { attached } from "./attached.ts";
import * as aws from "./aws.ts";
import { classes } from "./beside/classes.ts";
import { locks } from "./beside/locks.ts";
import { lbcRuns } from "./beside/running.ts";
import { sharedSettings } from "./beside/settings.ts";
import { unchecked, type Check, type CheckContext, type Finding, type GroupPlan } from "./check.ts";
import { classAnnotations } from "./class-annotations.ts";
import { clusterName } from "./cluster-name.ts";
import { gateways } from "./gateways.ts";
import { imports } from "./imports.ts";
import * as kubernetes from "./kubernetes.ts";
import { hasSignsOfLbc } from "./lbc-signs.ts";
import * as lbc from "./lbc.ts";
import { rollback } from "./rollback.ts";
import { findRunningLbc } from "./running-lbc.ts";
import { tls } from "./tls.ts";

/** A check that has no finding is left out of the output. */
function byMode(beside: Check, alone: Check = async () => []): Check {
  return (context) => (context.settings.besideLbc ? beside : alone)(context);
}

export const checks = {
  credentials: { title: "AWS credentials", run: aws.credentials },
  iam: { title: "IAM", run: aws.iam },
  "cluster-name": { title: "Cluster name", run: clusterName },
  subnets: { title: "Subnets", run: aws.subnets },
  "node-security-groups": { title: "Node security groups", run: aws.nodeSecurityGroups },
  tls: { title: "TLS policies", run: tls },
  "class-annotations": { title: "Annotations of classes", run: classAnnotations },
  imports: { title: "Imported TLS Secrets", run: imports },
  attached: { title: "Attached ALBs", run: attached },
  cluster: { title: "Kubernetes", run: kubernetes.connection },
  rbac: { title: "RBAC", run: kubernetes.rbac },
  crds: { title: "CRDs", run: kubernetes.crds },
  gateways: { title: "Gateways", run: gateways },
  "lbc-webhooks": { title: "LBC's webhooks", run: lbc.webhooks },
  "lbc-running": { title: "A running LBC", run: byMode(lbcRuns, lbc.running) },
  "lbc-settings": { title: "Settings shared with LBC", run: byMode(sharedSettings) },
  classes: { title: "Classes and admission policies", run: byMode(classes) },
  locks: { title: "Locks against LBC", run: byMode(locks) },
  "lbc-only": { title: "What only LBC serves", run: lbc.coverage },
  rollback: { title: "Rollback to LBC", run: rollback },
} as const satisfies Record<string, { readonly title: string; readonly run: Check }>;

export type CheckedFinding = Finding & { readonly check: keyof typeof checks };

/** Runs every check. A check that throws is reported as `unchecked`, and the others go on. */
export async function runChecks(
  setup: Setup,
  namedAccount: string | undefined,
  plansRollback: boolean,
): Promise<CheckedFinding[]> {
  const { flags, settings, controller } = setup;
  const serviceAccount = namedAccount ?? controller?.serviceAccount;
  const opened: { close(): unknown }[] = [];
  const closedAtEnd = <Part extends { close(): unknown }>(part: Part): Part => {
    opened.push(part);
    return part;
  };
  const context: CheckContext = {
    ...setup,
    serviceAccount,
    controllerNamespace: serviceAccount?.split("/")[0] ?? controller?.controllerNamespace ?? ownNamespace(),
    client: once(async () => closedAtEnd(readOnlyClient(flags, setup.clock))),
    plansRollback,
    involvesLbc: once(async () => plansRollback || hasSignsOfLbc(await context.client())),
    runningLbc: once(async () => {
      const { namespace, peerNamespaces } = leaseOf(flags, context.controllerNamespace);
      return findRunningLbc(await context.client(), [namespace, ...peerNamespaces]);
    }),
    location: once(() => deployerOptionsOf(setup)),
    options: once(() => locateCluster(setup)),
    cluster: once(async () => closedAtEnd(await takeSnapshot(await context.options()))),
    aws: once(async () => closedAtEnd(new Simulation(await context.location()).deployer)),
    probes: once(async () => (await context.aws()).probeReads(settings)),
    stacks: once(async () => {
      await context.probes();
      return (await context.aws()).inventories({
        ...settings,
        besideLbc: false,
        backendSecurityGroup: undefined,
      });
    }),
    plans: once(async () => {
      await context.probes();
      const [deployer, cluster] = [await context.aws(), await context.cluster()];
      const groups = await albedosGroups({ ...cluster, deployer });
      const ids = [...groups.map(({ id }) => id), ...cluster.gateways.groups().keys()].toSorted(compare);
      const planned = async (id: string): Promise<GroupPlan> => ({
        ...(await planFor({ ...cluster, deployer }, cluster.stacks.get(id))),
        group: cluster.ingresses.group(id),
        gateway: cluster.gateways.groups().get(id),
      });
      return mapAsync(ids, planned, { concurrency: GROUPS_AT_ONCE });
    }),
  };

  const results = Object.entries(checks).map(async ([check, { run }]) => {
    const findings = await run(context).catch(({ message }: Error) => [unchecked(message)]);
    return findings.map((finding) => ({ check: check as CheckedFinding["check"], ...finding }));
  });
  const all = (await Promise.all(results)).flat();
  await Promise.all(opened.map(async (part) => part.close()));
  return all;
}
