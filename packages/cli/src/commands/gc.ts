import { realClock, type Clock } from "@albedo/clock";
import type { Records, StackInventory } from "@albedo/deployer";
import { IMPORT_PREFIX, servesGateways } from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { Command } from "commander";
import { partition, uniq } from "es-toolkit";
import { attachedOrphansIn } from "../connect/attached-records.ts";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { tellOfUnservedGateways } from "../connect/gateways.ts";
import { addOnlineFlags, deployerOptionsOf, readingAws } from "../connect/online.ts";
import { setupFromCluster, type Setup } from "../connect/setup.ts";
import { addOutputFlag, withDefaults } from "../flags/commands.ts";
import type { FlagTexts } from "../flags/table.ts";
import { gatewayUsersIn } from "../gc/gateways.ts";
import { describeImports } from "../gc/imports.ts";
import { describeOrphans, isOrphan, type Cluster, type Orphan } from "../gc/orphans.ts";
import { removeOrphans } from "../gc/remove.ts";
import { hintFor, orphanLines } from "../gc/report.ts";
import { confirm } from "../output/confirm.ts";
import { addExamples } from "../output/help.ts";
import { argumentOf } from "../output/names.ts";
import { errorLine } from "../output/notes.ts";
import { print, printJson } from "../output/print.ts";
import { paragraphs } from "../output/text.ts";

const GATEWAYS_OF_GONE_CLUSTER =
  "note: To include the ALBs of Gateways, pass --feature-gates=ALBGatewayAPI=true.";

export function gcCommand(clock = realClock): Command {
  const command = new Command("gc")
    .summary("List the ALBs that no Ingress or Gateway uses, and delete the ones that you name.")
    .description(
      "List this cluster's ALBs, target groups, security groups and imported certificates that no Ingress or Gateway uses, and delete the ones that you name.\n" +
        "It never deletes a protected ALB, or one whose Ingress or Gateway exists in any class or namespace.",
    )
    .argument(
      "[names...]",
      "The orphans to delete, each by its group, by its ALB's name or ARN, as gateway:NAMESPACE/NAME, or as secret:NAMESPACE/NAME.",
    )
    .option("--yes", "Do not ask before deleting.")
    .option(
      "--cluster-gone",
      "The cluster no longer exists: do not ask Kubernetes, and treat everything it owned as an orphan.",
    );
  const readFormat = addOutputFlag(command, ["text", "json"]);
  const readFlags = addOnlineFlags(command);
  addExamples(command, {
    "List the orphans": "albedo gc",
    "Delete one": "albedo gc shop/web",
    "Delete the ALB of a Gateway that is gone": "albedo gc gateway:shop/main",
    "List what a torn-down cluster left behind":
      "albedo gc --cluster-gone --cluster-name old --aws-vpc-id vpc-0123abcd",
  });

  return command.action(async (names: string[], { yes, clusterGone }: { yes?: true; clusterGone?: true }) => {
    const setup = clusterGone
      ? setupOfGoneCluster(readFlags(), clock)
      : await setupFromCluster(readFlags(), clock);
    const { flags, settings } = setup;
    if (names.length > 0) assertSameCluster(setup);
    const isJson = readFormat() === "json";
    const aws = await deployerOptionsOf(setup);
    const inCluster = async <Result>(
      use: (cluster: Snapshot, recordNamespace: string) => Promise<Result>,
    ): Promise<Result> => {
      const options = { ...(await locateCluster(setup)), watchNamespace: undefined };
      return withCluster(options, {}, (snapshot) => use(snapshot, options.recordNamespace));
    };
    if (clusterGone && !servesGateways(settings)) print([GATEWAYS_OF_GONE_CLUSTER], process.stderr);
    const records: Records = clusterGone
      ? new Map()
      : await inCluster(async (it) => {
          await tellOfUnservedGateways(it);
          return attachedOrphansIn(it);
        });
    const look = (): Promise<Orphan[]> =>
      readingAws(setup, aws, async ({ deployer }) => {
        // Read AWS before the cluster. In the other order, the ALB of an Ingress created in between would look like an orphan.
        const inventories = await deployer.inventories(settings, records);
        const [secrets, groups] = partition(names, (name) => name.startsWith(IMPORT_PREFIX));
        // Finding imports takes a call for each imported certificate in the region.
        const hasImports = names.length > 0 ? secrets.length > 0 : settings.importTlsSecrets;
        const imports = hasImports ? await deployer.imports.all() : [];
        const describe = async (cluster?: Cluster): Promise<Orphan[]> => {
          const stacks = await describeOrphans(
            names.length > 0 ? named(inventories, groups) : inventories.filter((it) => isOrphan(it, cluster)),
            deployer,
            cluster,
          );
          const choice = { names: names.length > 0 ? uniq(secrets) : undefined, cluster, stacks };
          return [...stacks, ...(await describeImports(imports, deployer, choice))];
        };
        if (clusterGone) return describe();
        return inCluster(async (it, recordNamespace) =>
          describe({ ...it, gatewayUsers: await gatewayUsersIn(it, setup, recordNamespace) }),
        );
      });

    let orphans = await look();
    const mayDelete = (): boolean => names.length > 0 && !flags["dry-run"] && !orphans.some((it) => it.kept);
    if (!isJson) print(paragraphs([...orphans.map(orphanLines), names.length > 0 ? [] : [hintFor(orphans)]]));
    if (mayDelete() && !yes) {
      const listed = orphans.map(({ name }) => name).join(", ");
      await confirm(`Delete ${listed}? A deleted ALB's hostname is gone for good.`, "nothing is deleted");
      // The user may have taken a long time to answer, so read everything again.
      orphans = await look();
    }

    const changes: string[] = [];
    const errors = orphans.flatMap(({ name, kept }) =>
      kept && names.length > 0 ? [`${name} is refused, so nothing is deleted. ${kept}`] : [],
    );
    if (mayDelete()) {
      const tell = (message: string): void => {
        changes.push(message);
        if (!isJson) print([message]);
      };
      errors.push(...(await removeOrphans(orphans, aws, { settings, records }, tell)));
    }
    if (isJson) printJson({ orphans, changes, errors });
    else print(errors.map(errorLine), process.stderr);
    process.exitCode = errors.length > 0 ? 1 : 0;
  });
}

function setupOfGoneCluster(typed: FlagTexts, clock: Clock): Setup {
  if (typed["cluster-name"]) return { ...withDefaults(typed), clock };
  throw new Error("With --cluster-gone there is no controller to ask. Give --cluster-name and --aws-vpc-id.");
}

/** Compared with this cluster's Ingresses, every ALB of another cluster would look like an orphan. */
function assertSameCluster({ settings: { clusterName }, controller }: Setup): void {
  const published = controller?.flags["cluster-name"] ?? clusterName;
  if (published === clusterName) return;
  throw new Error(
    `The kubeconfig reaches cluster ${published}, whose Ingresses cannot tell which ALBs of ${clusterName} are in use. ` +
      `Choose that cluster with --context, or pass --cluster-gone if no cluster is called ${clusterName} any more.`,
  );
}

/** In the order of `inventories`, which has the shared security group last. */
function named(inventories: readonly StackInventory[], names: readonly string[]): StackInventory[] {
  const namesOf = ({ id, loadBalancers }: StackInventory): string[] => [
    argumentOf(id),
    ...loadBalancers.flatMap(({ name, handle }) => [name, handle]),
  ];
  const chosen = names.map((name) => {
    const [match, second] = inventories.filter((it) => namesOf(it).includes(name));
    if (!match && inventories.some(({ id }) => argumentOf(id) === `gateway:${name}`))
      throw new Error(`${name} is a Gateway's name. Write it as gateway:${name}.`);
    if (!match)
      throw new Error(
        `This cluster owns nothing called ${name}. Run albedo gc with no name to list the orphans.`,
      );
    if (second)
      throw new Error(
        `${name} matches both ${argumentOf(match.id)} and ${argumentOf(second.id)}. Use the ALB's ARN.`,
      );
    return match;
  });
  return inventories.filter((it) => chosen.includes(it));
}
