// Works out the ALBs that a set of files asks for, without a cluster or AWS.
import { realClock } from "@albedo/clock";
import * as model from "@albedo/model";
import { sortBy } from "es-toolkit";
import type { Manifests } from "../input/manifests.ts";
import { hasErrors, type Note } from "../output/notes.ts";
import { albsOf, diagnosticsOf, type Desired, type Requested } from "./alb.ts";
import { classesFor, servicesFor } from "./assumptions.ts";
import { classAssumer, nothingChecked, whyIgnored, withAssumedClass } from "./classes.ts";
import { servicesForRoutes } from "./gateway-references.ts";
import { gatewaysInFiles } from "./gateways.ts";
import { builtWithHosts } from "./hosts.ts";
import { importsInFiles } from "./imports.ts";
import { nameConflicts } from "./names.ts";
import { quotaWarnings } from "./quotas.ts";

export interface DesiredByFiles extends Desired {
  /** The keys of the Services that Ingresses and routes name and the files lack. */
  readonly missingServices: ReadonlySet<string>;
}

export function desiredByFiles(manifests: Manifests, settings: model.Settings): DesiredByFiles {
  const written = manifests.of("IngressClass");
  const whyAssumed = classAssumer(written, settings);
  const asked = manifests.of("Ingress").map((ingress) => ({ ingress, reason: whyAssumed(ingress) }));
  const ingresses = asked.map(({ ingress, reason }) => ({
    ...(reason ? withAssumedClass(ingress) : ingress),
    // An Ingress exported from a cluster has a controller's finalizers, which would tie it to its old group.
    finalizers: [],
  }));
  const classes = classesFor(ingresses, manifests, settings);
  const services = servicesFor(ingresses, manifests);
  const secrets = new Map(manifests.of("Secret").map((secret) => [model.keyOf(secret), secret]));

  const groups = [...model.assignGroups({ ingresses, ...classes.value }, settings).values()];
  const gateways = gatewaysInFiles(manifests, settings, groups.length > 0);
  const featureGates = { ...settings.featureGates, ALBGatewayAPI: true };
  const ofBuild = gateways.groups.length > 0 ? { ...settings, featureGates } : settings;
  const ofRoutes = servicesForRoutes(gateways.groups, manifests);

  const lookupsIn = (known: ReadonlyMap<string, model.Service>): Parameters<typeof model.stackOf>[1] => ({
    settings: ofBuild,
    service: (namespace, name) => known.get(model.keyOf({ namespace, name })),
    secrets: (namespace, name) =>
      model.summariseSecret(secrets.get(model.keyOf({ namespace, name }))) ?? model.assumedSecret,
  });
  const requested: Requested[] = [
    ...groups.map((group) => ({ stack: model.stackOf(group, lookupsIn(services.value)) })),
    ...gateways.groups.map((gateway) => ({
      gateway,
      stack: model.gatewayStackOf(gateway, lookupsIn(ofRoutes.value)),
    })),
  ];
  const imports = settings.importTlsSecrets
    ? importsInFiles(ingresses, gateways.groups, secrets, realClock.now())
    : undefined;
  const buildOf = (
    stack: model.Stack,
    state: Pick<model.BuildState, "hosts" | "compaction">,
  ): model.Build => {
    const attached = stack.attachment && { attachment: stack.attachment };
    return model.buildStack(stack, ofBuild, {
      ...state,
      attached,
      facts: {},
      imports,
      live: [],
      accepted: {},
    });
  };
  const built = builtWithHosts(requested, (stack, hosts) => buildOf(stack, { hosts }));
  // A group that is compacted stays so if it would exceed a default quota otherwise.
  const compacted = (id: string): model.AlbSpec | undefined => {
    const group = groups.find(
      (it) => it.id === id && !it.classes?.some((each) => model.COMPACT in each.annotations),
    );
    const stack = group && model.stackOf(group, lookupsIn(services.value));
    return stack && buildOf(stack, { compaction: { phase: "on", adopted: {} } }).spec;
  };
  const albs = albsOf(built);

  const members = groups.flatMap((group) => group.members);
  const served = new Set(groups.flatMap(model.ingressesOf));
  const others = ingresses.filter((ingress) => !served.has(ingress));
  const classOf = model.classifier(classes.value, settings);
  const adopted = new Set(gateways.groups.map(model.adoptedGroupOf));
  const diagnostics = [
    ...built.flatMap(diagnosticsOf),
    ...albs.flatMap((alb) => quotaWarnings(alb, () => compacted(alb.group))),
    ...nameConflicts(
      albs.filter(({ group }) => !adopted.has(group)),
      groups,
    ),
    ...members.flatMap((member) => missingParameters(member, classes.missing)),
    ...others.flatMap((ingress) => unclearClass(ingress, classOf(ingress))),
  ];
  const placed: Note[] = [
    ...manifests.problems,
    ...gateways.notes,
    ...diagnostics.map((each) => manifests.place(each)),
  ];
  const notes = sortBy(placed, [({ file = "" }) => file, ({ line = 0 }) => line]);
  return {
    albs,
    // Do not say that the files hold no Ingress after an error: the unreadable object may be one.
    notes:
      served.size + gateways.groups.length > 0 || hasErrors(notes)
        ? notes
        : [...notes, nothingChecked(others, gateways.ignored)],
    assumed: asked.flatMap(({ ingress, reason }) =>
      reason ? { ingress: model.keyOf(ingress), reason } : [],
    ),
    ignored: others.map((ingress) => ({
      ingress: model.keyOf(ingress),
      reason: whyIgnored(ingress, written),
    })),
    ...(gateways.assumed.length > 0 && { assumedObjects: gateways.assumed }),
    ...(gateways.ignored.length > 0 && { ignoredObjects: gateways.ignored }),
    missingServices: new Set([...services.missing, ...ofRoutes.missing]),
  };
}

/** The subject of a diagnostic about the class of the Ingress with this key. */
export function classFieldOf(key: string): Pick<model.Diagnostic, "ingress" | "object" | "field"> {
  return { ingress: key, object: `Ingress ${key}`, field: ["spec", "ingressClassName"] };
}

function missingParameters(
  { ingress, parameters }: model.IngressMember,
  missing: ReadonlySet<string>,
): model.Diagnostic[] {
  if (parameters === undefined || !missing.has(parameters.name)) return [];
  return [
    {
      severity: "warning",
      ...classFieldOf(model.keyOf(ingress)),
      code: "ParametersNotInFiles",
      message: `Its class has the IngressClassParams ${parameters.name}, which is not in the files.`,
      effect: "It is shown as if those parameters were empty.",
      fix: "Add that object to the files.",
    },
  ];
}

/** The files have several default classes, so no controller takes an Ingress that names none. */
function unclearClass(ingress: model.Ingress, found: model.Classification): model.Diagnostic[] {
  if (found.kind !== "unclear" || !model.hasAlbAnnotations(ingress) || ingress.deleting) return [];
  const subject = classFieldOf(model.keyOf(ingress));
  return [{ severity: "warning", ...subject, ...found.problem, effect: "It is not checked." }];
}
