// What some files ask for, with no cluster and no AWS to ask.
import * as model from "@albedo/model";
import type { Manifests } from "../input/manifests.ts";
import type { Note } from "../output/notes.ts";
import { albsOf, type Desired } from "./alb.ts";
import { classesFor, servicesFor } from "./assumptions.ts";
import { quotaWarnings } from "./quotas.ts";

export interface DesiredByFiles extends Desired {
  /** The keys of the Services that Ingresses name and the files lack. */
  readonly missingServices: ReadonlySet<string>;
}

export function desiredByFiles(manifests: Manifests, settings: model.Settings): DesiredByFiles {
  // What a controller once wrote on an exported Ingress is no part of what it asks for.
  const ingresses = manifests.of("Ingress").map((ingress) => ({ ...ingress, finalizers: [] }));
  const classes = classesFor(ingresses, manifests, settings);
  const services = servicesFor(ingresses, manifests);
  const secrets = new Map(manifests.of("Secret").map((secret) => [model.keyOf(secret), secret]));

  const groups = [...model.assignGroups({ ingresses, ...classes.value }, settings).values()];
  const built = groups.map((group) => ({
    group,
    build: model.build({
      group,
      settings,
      service: (namespace, name) => services.value.get(model.keyOf({ namespace, name })),
      secret: (namespace, name) =>
        model.summariseSecret(secrets.get(model.keyOf({ namespace, name }))) ?? model.assumedSecret,
      facts: {},
      live: [],
      accepted: {},
    }),
  }));
  const albs = albsOf(built);

  const members = groups.flatMap((group) => group.members);
  const served = new Set(members.map(({ ingress }) => ingress));
  const others = ingresses.filter((ingress) => !served.has(ingress));
  const classOf = model.classifier(classes.value, settings);
  const diagnostics = [
    ...built.flatMap(({ build }) => build.diagnostics),
    ...albs.flatMap(quotaWarnings),
    ...members.flatMap((member) => unseenParameters(member, classes.missing)),
    ...others.flatMap((ingress) => unclearClass(ingress, classOf(ingress))),
  ];
  return {
    albs,
    notes: inFileOrder([...manifests.problems, ...diagnostics.map((each) => manifests.place(each))]),
    ignored: others.map((ingress) => ({
      ingress: model.keyOf(ingress),
      reason: whyIgnored(ingress, manifests),
    })),
    missingServices: services.missing,
  };
}

function warningOn(
  ingress: model.Ingress,
  problem: Pick<model.Diagnostic, "code" | "message" | "fix" | "effect">,
): model.Diagnostic {
  const key = model.keyOf(ingress);
  const field = ["spec", "ingressClassName"];
  return { severity: "warning", ingress: key, object: `Ingress ${key}`, field, ...problem };
}

function unseenParameters(
  { ingress, parameters }: model.Member,
  missing: ReadonlySet<string>,
): model.Diagnostic[] {
  if (parameters === undefined || !missing.has(parameters.name)) return [];
  return [
    warningOn(ingress, {
      code: "ParametersNotInFiles",
      message: `Its class has the IngressClassParams ${parameters.name}, which is not in the files.`,
      effect: "It is shown as if those parameters were empty.",
      fix: "Give that object too.",
    }),
  ];
}

/** An Ingress that is written for an ALB but names no class would otherwise pass unchecked. */
function unclearClass(ingress: model.Ingress, found: model.Classification): model.Diagnostic[] {
  const isMeant = Object.keys(ingress.annotations).some((key) => key.startsWith(model.LBC_PREFIX));
  if (found.kind !== "unclear" || ingress.className !== undefined || !isMeant) return [];
  const effect = "It is not checked. In the cluster, a default class that is not in the files may take it.";
  return [warningOn(ingress, { ...found.problem, effect })];
}

function whyIgnored({ deleting, annotations, className }: model.Ingress, manifests: Manifests): string {
  if (deleting) return "It is being deleted.";
  const legacy = annotations[model.CLASS_ANNOTATION];
  const name = legacy ?? className;
  if (name === undefined) return "It names no class, and Albedo's is not the one default in the files.";
  const written = manifests.of("IngressClass").find((each) => each.name === name);
  return written && legacy === undefined
    ? `Its class, ${name}, belongs to ${written.controller}.`
    : `Its class is ${model.quote(name)}. If that is Albedo's, give it as --ingress-class.`;
}

function inFileOrder(notes: readonly Note[]): Note[] {
  return notes.toSorted((a, b) => model.compare(a.file ?? "", b.file ?? "") || (a.line ?? 0) - (b.line ?? 0));
}
