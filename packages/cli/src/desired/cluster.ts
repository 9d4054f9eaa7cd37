// Works out what the cluster's ALBs serve, from the cluster. It reads AWS only for an ALB that another tool owns.
import { importsFor, planFor } from "@albedo/controller";
import { withStagedRules } from "@albedo/deployer";
import {
  assumedSecret,
  build,
  isNamedByLbc,
  keyOf,
  summariseSecret,
  type Attached,
  type Build,
  type Diagnostic,
  type Group,
} from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { deployerOptionsOf, readingAws } from "../connect/online.ts";
import type { Setup } from "../connect/setup.ts";
import type { Note } from "../output/notes.ts";
import { albsOf, type Desired } from "./alb.ts";
import { withOwnersRules } from "./attached.ts";

export async function desiredByCluster(setup: Setup): Promise<Desired> {
  const { settings } = setup;
  return withCluster(await locateCluster(setup), {}, async (snapshot) => {
    const { view, ingresses, records } = snapshot;
    // Only AWS has the locks, but every group that Albedo serves has a record.
    const groups = [...ingresses.groups().values()].filter(
      (group) => !settings.besideLbc || records.get(group.id) || !isNamedByLbc(group),
    );
    const { attached, problems } = await readAttached(setup, snapshot, groups);
    const built = await Promise.all(
      groups.map(async (group) => {
        const secrets = await ingresses.secretsOf(group);
        const record = records.get(group.id);
        const imports = await importsFor(snapshot, snapshot.stacks.ofGroup(group), record);
        const present = group.members.map(({ ingress }) => keyOf(ingress));
        const moving = present.filter((_, at) => group.members[at]?.state === "moving");
        const result = build({
          group,
          settings,
          service: view.service,
          secret(namespace, name) {
            const reading = secrets.get(keyOf({ namespace, name }));
            // The controller may be allowed to read a Secret that this user cannot.
            return reading && "error" in reading ? assumedSecret : summariseSecret(reading);
          },
          facts: {},
          imports,
          live: [],
          ...(record && {
            attached: attached.get(group.id) ?? (record.attachment && { attachment: record.attachment }),
          }),
          accepted: record?.accepted ?? {},
          hosts: {
            previous: record?.previous,
            unownedHosts: record?.unownedHosts,
            elsewhere: snapshot.hosts.lookupFor(group.id)?.elsewhere,
          },
          compaction: record?.compaction,
          // Only AWS knows whether it would refuse an edit. So if the group has a record, use the recorded versions.
          refused: new Set(record ? present : []),
          isFromRecord: true,
          // A member that is moving away or has vanished is served for as long as the record has it.
          waiting: new Set(moving.filter((key) => record?.accepted[key])),
          vanished: new Set(Object.keys(record?.accepted ?? {}).filter((key) => !present.includes(key))),
        });
        const spec = result.spec && withStagedRules(result.spec, record?.staged ?? []);
        return { group, build: { ...result, spec }, retiring: record?.retiring };
      }),
    );
    const notes = built.flatMap((each) => [...each.build.diagnostics, ...unaccepted(each.build)]);
    const albs = albsOf(built).map((alb) => withOwnersRules(alb, attached.get(alb.group)));
    return { albs, notes: [...problems, ...notes], ignored: [], assumed: [] };
  });
}

/** By group id. If AWS cannot be read, the answer goes on without the owners' rules, and says so. */
async function readAttached(
  setup: Setup,
  snapshot: Snapshot,
  groups: readonly Group[],
): Promise<{ attached: Map<string, Attached | undefined>; problems: Note[] }> {
  const attached = new Map<string, Attached | undefined>();
  const wanted = groups.filter(({ id }) => snapshot.records.get(id)?.attachment);
  if (wanted.length === 0) return { attached, problems: [] };
  try {
    if (!setup.settings.clusterName) throw new Error("No controller has published the cluster's name.");
    await readingAws(setup, await deployerOptionsOf(setup), async ({ deployer }) => {
      for (const group of wanted) {
        const planned = await planFor({ ...snapshot, deployer }, snapshot.stacks.ofGroup(group), {
          cachedOnly: true,
          asRecorded: true,
        });
        attached.set(group.id, planned.attached);
      }
    });
    return { attached, problems: [] };
  } catch (error) {
    const message = `The rules of an attached ALB's owner could not be read, and one of them may take the request. ${(error as Error).message}`;
    const fix = "Use AWS credentials that may describe the cluster's load balancers.";
    return { attached, problems: [{ severity: "warning", code: "OwnersRulesUnread", message, fix }] };
  }
}

function unaccepted({ results, diagnostics }: Build): Diagnostic[] {
  const explained = new Set(
    diagnostics.filter(({ severity }) => severity === "error").map(({ ingress }) => ingress),
  );
  return [...results]
    .filter(([ingress, verdict]) => verdict === "refused" && !explained.has(ingress))
    .map(([ingress]) => ({
      severity: "error",
      code: "NotAccepted",
      ingress,
      object: `Ingress ${ingress}`,
      field: [],
      message: "The controller has accepted no version of this Ingress, so it has no rules.",
      fix: "Read its status and Events with kubectl describe.",
    }));
}
