import { secretsIn } from "@albedo/deployer";
import * as model from "@albedo/model";
import { once } from "es-toolkit";
import type { ClusterView } from "../../state/cluster.ts";
import type { WatchedStack } from "../watched-stack.ts";
import { membersOf, type IngressObjects } from "./objects.ts";
import type { IngressWriter } from "./writer.ts";

export interface IngressInputs {
  readonly settings: model.Settings;
  readonly view: ClusterView;
  readonly ingresses: IngressObjects;
  readonly ingressWriter: IngressWriter;
}

export function ingressStack(
  { settings, view, ingresses, ingressWriter: writer }: IngressInputs,
  group: model.Group,
): WatchedStack {
  const { id } = group;
  const members = membersOf(group);
  const versions = once(() => new Map([...members].map(([key, ingress]) => [key, model.versionOf(ingress)])));
  const inAlbedoClass = once(
    () => new Set(group.members.flatMap((it) => (it.inAlbedoClass ? model.keyOf(it.ingress) : []))),
  );
  const write = async (
    key: string,
    to: (ingress: model.Ingress) => Promise<void> | undefined,
  ): Promise<void> => {
    const ingress = members.get(key);
    if (ingress) await to(ingress);
  };
  return {
    id,
    hasMembers: group.members.length > 0,
    get versions() {
      return versions();
    },
    tlsSecrets: () => group.members.flatMap((member) => model.tlsSecretsOf(member, group, settings)),
    async read(recordOf) {
      await ingresses.confirmMissingServices(group);
      const secrets = await ingresses.secretsOf(group, secretsIn(recordOf()));
      return { stack: model.stackOf(group, { settings, service: view.service, secrets }), secrets };
    },
    knownDiagnostics: () => model.hostRefusalsIn(group),
    detailsOf: () => ({}),
    subjectsOf: (keys) =>
      keys.length === 0 ? [...members.values()] : keys.flatMap((key) => members.get(key) ?? []),

    editFinalizers: (key, verb, { isLocked }) =>
      write(key, (ingress) => {
        const finalizers = model.finalizersFor({ inAlbedoClass: inAlbedoClass().has(key) }, id, {
          ...settings,
          isLocked,
        });
        return writer.editFinalizers(ingress, { [verb]: finalizers[verb] });
      }),
    publish: (key, { loadBalancer }) =>
      write(key, (ingress) => loadBalancer && writer.publish(ingress, loadBalancer)),
    unpublish: (key, hostnames) => write(key, (ingress) => writer.unpublish(ingress, hostnames)),
    release: (key) =>
      write(key, (ingress) => writer.release(ingress, id, { isLast: ingresses.groupIdsOf(key).length <= 1 })),
  };
}
