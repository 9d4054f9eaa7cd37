import { isAwaited, secretsIn, type StackPlan } from "@albedo/deployer";
import * as model from "@albedo/model";
import { memoize, once, uniq } from "es-toolkit";
import type { ClusterView } from "../../state/cluster.ts";
import type { Secrets } from "../../state/secrets.ts";
import type { WatchedStack } from "../watched-stack.ts";
import { objectsIn, type GatewayObjects } from "./objects.ts";
import type { GatewayWriter } from "./writer.ts";

export interface GatewayInputs {
  readonly settings: model.Settings;
  readonly view: ClusterView;
  readonly secrets: Secrets;
  readonly gateways: GatewayObjects;
  readonly gatewayWriter: GatewayWriter;
}

const nothing = async (): Promise<void> => {};

/** Only the Gateway has a finalizer and an address. Its routes and ListenerSets get just a status. */
export function gatewayStack(
  inputs: GatewayInputs,
  group: model.GatewayGroup,
  former?: model.Group,
): WatchedStack {
  const { settings, view, secrets, gatewayWriter: writer } = inputs;
  const { id, gateway } = group;
  const referenced = { group, service: view.service };
  let readings = new Map<string, model.SecretReading>();
  const byMember = once(
    () =>
      new Map<string, model.Gateway | model.ListenerSet | model.GatewayRoute>([
        [id, gateway],
        ...group.listeners.map(({ member, declaredBy }) => [member, declaredBy] as const),
        ...group.routes.map(({ route }) => [model.idOfGatewayObject(route), route] as const),
      ]),
  );
  const versions = once(() => {
    const objects = [
      ...objectsIn(group).map((it) => [model.idOfGatewayObject(it), it] as const),
      ...byMember(),
    ];
    return new Map(
      objects.map(([key, it]) => [key, { uid: it.uid, generation: it.generation, annotations: 0 }]),
    );
  });
  // Every member shares this write, so that all of them fail if the finalizer cannot be added.
  const mark = memoize(async ({ build }: StackPlan): Promise<void> => {
    const version = build.accepted[id];
    const marks = version && model.addOnMarks(gateway, version, false);
    if (!(await writer.editMetadata(gateway, { add: [model.GATEWAY_FINALIZER] }, marks)))
      throw new Error(`${model.describeMember(id)} has been deleted.`);
  });

  return {
    id,
    hasMembers: true,
    get versions() {
      return versions();
    },
    tlsSecrets: () => model.tlsSecretsOfGateway(group),
    async read(recordOf) {
      readings = await secrets.follow(id, [...model.oidcSecretsOf(group), ...secretsIn(recordOf())]);
      const record = recordOf();
      const recorded = record && { ...record, isAwaited: (member: string) => isAwaited(record, member) };
      return {
        stack: model.gatewayStackOf(group, { ...referenced, settings, secrets: readings, recorded, former }),
        secrets: readings,
      };
    },
    knownDiagnostics: () => [],
    detailsOf: (planned) => ({ gateway: model.outcomeOf(referenced, readings, planned) }),
    subjectsOf(members) {
      const concerned = members.length === 0 || members.includes(id) ? [id] : members;
      return uniq(concerned.flatMap((member) => byMember().get(member) ?? [])).map((it) =>
        writer.subjectOf(it),
      );
    },

    async editFinalizers(member, verb, planned) {
      if (verb === "add") return mark(planned);
      const version = member === id && planned.isConverged && planned.build.accepted[id];
      if (version) await writer.editMetadata(gateway, {}, model.addOnMarks(gateway, version, true));
    },
    async publish(member, { loadBalancer, members }) {
      // One address sends the clients of every route to the ALB, so a new ALB gets it only once all are ready there.
      const isReady =
        gateway.published.length === 0 || members.owning.every((it) => members.publishable.includes(it));
      if (member !== id || !loadBalancer || !isReady || gateway.published.join() === loadBalancer.hostname)
        return;
      const addresses = [{ type: "Hostname", value: loadBalancer.hostname }];
      await writer.editStatus<{ addresses: object }>({ object: gateway, status: undefined }, () => ({
        addresses,
      }));
    },
    unpublish: nothing,
    async release(member) {
      if (member === id) await writer.editMetadata(gateway, { remove: [model.GATEWAY_FINALIZER] });
    },
  };
}

/** A Gateway that is gone. It may have left an ALB or a record. */
export function emptyGatewayStack({ secrets }: GatewayInputs, id: string): WatchedStack {
  return {
    id,
    hasMembers: false,
    versions: new Map(),
    tlsSecrets: () => [],
    read: async () => ({ stack: model.emptyGatewayStack(id), secrets: await secrets.follow(id, []) }),
    knownDiagnostics: () => [],
    detailsOf: () => ({}),
    subjectsOf: () => [],
    editFinalizers: nothing,
    publish: nothing,
    unpublish: nothing,
    release: nothing,
  };
}
