// What keeps gc from deleting an ALB or an import that a Gateway may need. The Gateways are listed here whatever the
// settings say, because the controller's own view lacks those that it does not serve.
import { gatewayTypes } from "@albedo/controller";
import { decodeRecord, type StackInventory } from "@albedo/deployer";
import { types } from "@albedo/kube";
import * as model from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { listGateways, whyNotServed, whyOff } from "../connect/gateways.ts";
import { publishableFlags } from "../connect/published-flags.ts";
import { emptyOn } from "../connect/record-namespaces.ts";
import type { Setup } from "../connect/setup.ts";
import { withDefaults } from "../flags/commands.ts";

export interface GatewayUsers {
  /** Whether a Gateway of any class has this stack's id. */
  exists(id: string): boolean;
  /** Each gives the reason to keep the resource, if there is one. */
  keepsStack(inventory: StackInventory): string | undefined;
  keepsImport(id: string): string | undefined;
}

export async function gatewayUsersIn(
  snapshot: Snapshot,
  { controller }: Setup,
  recordNamespace: string,
): Promise<GatewayUsers> {
  const { client } = snapshot;
  // The user of a cluster that has only Ingresses need not have the right to list Gateways.
  const [gateways, sets] = await Promise.all([
    listGateways(client).catch(emptyOn(403)),
    client.list<never>(gatewayTypes.ListenerSet).catch(emptyOn(403, 404)),
  ]);
  // A flag of this command can switch Gateways on, but the controller's setting says whose they are.
  const published = controller && withDefaults(publishableFlags(controller.flags).usable).settings;
  const doubt = whyNotServed(snapshot) ?? (published && whyOff(published));
  const cannotTell = `Albedo cannot tell whether its Gateway is gone, because ${doubt}.`;

  const byId = new Map(gateways.map((it) => [model.gatewayStackId(it), it]));
  const importUsers = new Map(
    [...gateways, ...sets.map(model.projectListenerSet)].flatMap((object) =>
      object.listeners
        .flatMap(({ tls }) => tls?.certificateRefs ?? [])
        .map(
          ({ namespace = object.namespace, name }) =>
            [model.importIdOf(model.keyOf({ namespace, name })), object] as const,
        ),
    ),
  );
  const recorded = new Set(doubt === undefined ? [] : await recordedImports(snapshot, recordNamespace));
  return {
    exists: (id) => byId.has(id),
    keepsStack({ id, loadBalancers }) {
      const own = byId.get(id);
      if (own) return `${model.describeObject(own)} exists. Delete it first.`;
      const sendsClients = gateways.find(({ published }) =>
        loadBalancers.some((it) => published.includes(it.hostname)),
      );
      if (sendsClients)
        return `${model.describeObject(sendsClients)} exists, and its status sends clients to this ALB.`;
      return doubt !== undefined && model.isGatewayStack(id) ? cannotTell : undefined;
    },
    keepsImport(id) {
      const user = importUsers.get(id);
      if (user) return `${model.describeObject(user)} names its Secret.`;
      return recorded.has(id) ? `A Gateway's record names its Secret. ${cannotTell}` : undefined;
    },
  };
}

/** With Gateways off, the snapshot has none of their records. */
async function recordedImports({ client }: Snapshot, namespace: string): Promise<string[]> {
  const selection = { namespace, labelSelector: model.gatewaySource.recordLabel };
  const all = await client.list<{ data?: { record?: string } }>(types.configMap, selection);
  return all
    .flatMap(({ data }) =>
      Object.values(decodeRecord(data?.record ?? "", model.gatewaySource)?.accepted ?? {}),
    )
    .flatMap(({ tls }) => tls?.secrets ?? [])
    .map(model.importIdOf);
}
