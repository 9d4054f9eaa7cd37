// The warnings that kubectl prints when an Ingress is applied, and the refusal of a disabled annotation.
// Checks that need AWS are skipped.
import { isDeepStrictEqual } from "node:util";
import { nextTurn } from "@albedo/clock";
import { awaitTurn } from "@albedo/deployer";
import * as model from "@albedo/model";
import type { AdmissionRequest, Advice } from "@albedo/kube";
import type { Inputs, PodBackends } from "../pod-backends.ts";

/** The API server cuts warnings short once they pass 4,096 characters in all. */
const MOST_WARNINGS = 8;

export async function warnAboutIngress(
  { view, ingresses, records, podBackends, settings }: Inputs & { readonly podBackends: PodBackends },
  { namespace, object, oldObject }: AdmissionRequest<model.RawIngress>,
): Promise<Advice> {
  const incoming = model.projectIngress(object);
  const stored = oldObject ? model.projectIngress(oldObject) : undefined;
  if (incoming.deleting || (stored && isDeepStrictEqual(userFieldsOf(stored), userFieldsOf(incoming))))
    return {};

  // An Ingress's Services are often applied just before it, so the watches may not have them yet.
  const current = await podBackends.current(namespace);
  const services = new Map(current.services.map((service) => [service.name, service]));
  const key = model.keyOf(incoming);
  const others = [...ingresses.all().filter((it) => it.namespace !== namespace), ...current.ingresses].filter(
    (it) => model.keyOf(it) !== key,
  );
  const groupsWith = (version: model.Ingress | undefined): Map<string, model.Group> =>
    model.assignGroups(
      { ...ingresses.classSources(), ingresses: version ? [...others, version] : others },
      settings,
    );
  const build = async (group: model.Group, recorded?: model.Accepted): Promise<model.Build> => {
    const accepted = recorded ?? {};
    await awaitTurn(model.sizeOf(group), accepted);
    return model.build({
      group,
      accepted,
      ignoresTenantLimits: !recorded,
      hosts: hostFactsOf(group.id),
      settings,
      facts: {},
      live: [],
      service: (where, name) => (where === namespace ? services.get(name) : view.service(where, name)),
      secret: () => model.assumedSecret,
    });
  };

  const before = groupsWith(stored);
  // Only the record tells which of several namespaces had a host first.
  const hostFactsOf = (id: string): model.HostFacts | undefined => {
    const isShared = before.get(id)?.members.some(({ ingress }) => ingress.namespace !== namespace);
    const record = isShared && settings.hostOwnership !== "off" ? records.peek(id) : undefined;
    return record && { previous: record.accepted, unownedHosts: record.unownedHosts };
  };
  const joined = [...groupsWith(incoming).values()].filter(
    ({ members, isOthers }) => !isOthers && members.some(({ ingress }) => ingress === incoming),
  );
  const disabled = joined.length > 0 ? model.disabledAnnotationsOn(incoming, settings, stored) : [];
  if (disabled.length > 0)
    return {
      refusal: disabled.map(({ field, message, fix }) => `${field.at(-1)}: ${message} ${fix}`).join(" "),
    };

  const messages: string[] = [];
  for (const group of joined) {
    if (settings.besideLbc && model.isLbcsByFinalizers(group)) {
      const refusals = model.refusalsInLbcGroup(group).filter(({ ingress }) => ingress === key);
      messages.push(...refusals.map(model.formatDiagnostic));
      continue;
    }
    // The group is first built without the edit, so that a conflict is blamed on the edited Ingress.
    const { accepted } = await build(before.get(group.id) ?? model.emptyGroup(group.id));
    // Under host ownership, even a small group can take long to build twice.
    await nextTurn();
    const { diagnostics, holds } = await build(group, accepted);
    const own = diagnostics.filter(({ ingress }) => ingress === key);
    messages.push(
      // What is served meanwhile depends on the record, which only the leader knows.
      ...own
        .filter(({ severity }) => severity === "error")
        .map((error) => model.formatDiagnostic({ ...error, effect: "Albedo will not apply this version." })),
      ...holds.filter(({ ingress }) => ingress === key).map(({ message }) => message),
      ...own.filter(({ severity }) => severity !== "error").map(model.formatDiagnostic),
    );
  }

  // A warning travels in an HTTP header, and is dropped if it has a control character.
  const warnings = [...new Set(messages)].map(model.visible);
  const more = warnings.splice(MOST_WARNINGS).length;
  if (more > 0) warnings.push(`Ingress ${key} has ${more} more problems. Its status will list them.`);
  return { warnings };
}

function userFieldsOf(ingress: model.Ingress): model.Ingress {
  return { ...ingress, generation: 0, finalizers: [], published: [], invalidHostStatus: undefined };
}
