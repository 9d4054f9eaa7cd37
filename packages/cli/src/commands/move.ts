import { realClock } from "@albedo/clock";
import { MoveStore } from "@albedo/controller";
import { KubeClient } from "@albedo/kube";
import { GATEWAY_FINALIZER, isGatewayStack, keyOf, MANAGERS, type Manager } from "@albedo/model";
import { Command, Option } from "commander";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { gatewaysOf } from "../connect/gateways.ts";
import { setupFromCluster } from "../connect/setup.ts";
import { addControllerFlags, CLUSTER_FLAGS } from "../flags/commands.ts";
import { follow, submit } from "../move/follow.ts";
import { chooseGroups } from "../move/groups.ts";
import { adviceAfter, endLines, gatewayLines, introLines, NAMES, type Served } from "../move/report.ts";
import { confirm } from "../output/confirm.ts";
import { addExamples } from "../output/help.ts";
import { print } from "../output/print.ts";

interface Options {
  readonly to: Manager;
  readonly all?: true;
  readonly yes?: true;
  readonly acceptChanges?: true;
  readonly unproven?: true;
}

export function moveCommand(clock = realClock): Command {
  const command = new Command("move")
    .summary("Move Ingress groups between the AWS Load Balancer Controller (LBC) and Albedo.")
    .description(
      "Move Ingress groups between the AWS Load Balancer Controller (LBC) and Albedo. A group keeps its ALB, DNS name and target groups. Beside LBC, Gateways stay LBC's. Without it, --all --to lbc prepares them too.\n" +
        "The running controller does the work, so you can interrupt this command and run it again. Exits with 1 if a move is refused.",
    )
    .argument(
      "[groups...]",
      "Each by its group.name, or as namespace/name for an Ingress that names no group.",
    )
    .addOption(
      new Option("--to <controller>", "Where the groups go.").choices(MANAGERS).makeOptionMandatory(),
    )
    .option("--all", "Move every group.")
    .option("--yes", "Do not ask before moving.")
    .option(
      "--accept-changes",
      "Move a group to Albedo although Albedo would then change its ALB, or to LBC although LBC would ignore its class's limits, or a Gateway has errors or imported certificates.",
    )
    .option(
      "--unproven",
      "Move a group to Albedo although LBC cannot build it, and so cannot show that it obeys the lock.",
    );
  const readFlags = addControllerFlags(command, { "Which cluster:": CLUSTER_FLAGS });
  addExamples(command, {
    "Move one group to Albedo": "albedo move shop --to albedo",
    "Move an Ingress that has an ALB of its own back": "albedo move blog/web --to lbc",
    "Move everything": "albedo move --all --to albedo",
  });

  return command.action(async (names: string[], { to, all, yes, acceptChanges, unproven }: Options) => {
    if (names.length > 0 === Boolean(all))
      throw new Error("Name the groups to move, or pass --all, but not both.");
    const setup = await setupFromCluster(readFlags(), clock, { needsClusterName: false });
    const { besideLbc } = setup.settings;
    if (!setup.controller)
      throw new Error(
        "The controller makes the move, but none was found. Install Albedo first, or set --record-namespace to its namespace.",
      );
    if (!besideLbc && !all)
      throw new Error(
        "Albedo runs without LBC beside it, so one controller has all groups. Pass --all, or set the Helm value besideLbc.",
      );

    const options = await locateCluster(setup);
    const read = (): Promise<Served> =>
      withCluster(options, {}, async ({ ingresses, gateways }) => ({
        groups: ingresses.groups(),
        gateways: [...gateways.groups().values()].flatMap(({ id, gateway }) =>
          gateway.finalizers.includes(GATEWAY_FINALIZER) ? id : [],
        ),
      }));
    const client = new KubeClient({ ...options, clock, userAgent: "albedo" });
    try {
      const store = new MoveStore(client, options.recordNamespace);
      const requests = await store.list();
      const underWay = requests.flatMap(({ request }) => request?.group ?? []);
      const served = await read();
      const gateways = (await gatewaysOf(client).catch(() => [])).map(keyOf);
      const groups = chooseGroups(served.groups, { names, to, besideLbc, underWay, gateways });
      const prepared = to === "lbc" ? served.gateways : [];
      // A Gateway has no lock, so a move to Albedo only deletes its earlier request to move to LBC.
      const ended =
        to === "lbc" ? [] : requests.filter(({ request }) => isGatewayStack(request?.group ?? ""));
      if (all && prepared.length === 0) print(gatewayLines(gateways, besideLbc));
      const ids = [...groups.map(({ id }) => id), ...prepared];
      if (ids.length + ended.length === 0) return print([`There is no group to move to ${NAMES[to]}.`]);
      print(introLines(groups, prepared, to));
      if (setup.flags["dry-run"]) return;
      if (!yes) await confirm(`Move to ${NAMES[to]}?`, "nothing is moved");

      for (const stored of ended) await store.delete(stored);
      for (const group of ids)
        await submit(store, { group, to, acceptsChanges: acceptChanges, isUnproven: unproven });
      print(["If you interrupt this command, the move goes on. Run it again to follow the move."]);
      const endings = await follow(store, ids, to, clock);
      const { lines, errors } = endLines(ids, endings, { to, besideLbc, ...(await read()) });
      print([...lines, ...(errors.length === 0 ? [adviceAfter(to, besideLbc)] : [])]);
      print(errors, process.stderr);
      process.exitCode = errors.length > 0 ? 1 : 0;
    } finally {
      client.close();
    }
  });
}
