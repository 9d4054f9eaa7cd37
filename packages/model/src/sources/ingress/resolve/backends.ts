// An Ingress's backends as answers, with one target group for each Service port.

import type { ForwardTarget } from "../../../spec/alb.ts";
import {
  answersOf,
  idOfTarget,
  unavailable,
  type Answer,
  type DeclaredTargetGroup,
} from "../../../spec/contribution.ts";
import type { Diagnostic, Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { annotationField, check, checkAnnotations } from "../annotations/read.ts";
import type { DeclaredAction, DeclaredForward, DeclaredTarget } from "../../common/actions.ts";
import type { IngressBackend } from "../objects.ts";
import { USE_ANNOTATION, type ServiceReference } from "../references.ts";
import { resolveAuthentication, warnOfIgnoredAuthentication } from "./authentication.ts";
import { findArn } from "../../common/lookups.ts";
import type { Subject } from "./subject.ts";
import { resolveTargetGroup } from "./target-group.ts";
import type { AnnotatedService } from "./values.ts";

type Field = Diagnostic["field"];

/** Where a Service port is named: the whole reference, and its two parts. */
interface Mention {
  readonly field: Field;
  readonly nameField: Field;
  readonly portField: Field;
}

const NO_SERVICE = unavailable("Backend service does not exist");
const NO_ACTION = unavailable("Backend action does not exist");
const NOT_A_SERVICE = {
  code: "InvalidBackend",
  message: "An ALB can forward only to a Service.",
  fix: "Set service in this backend.",
};
const ANSWERS_503 = "Its requests are answered with 503.";

export class Backends {
  readonly #subject: Subject;
  readonly #answers = new Map<string, Answer>();
  readonly #services = new Map<string, AnnotatedService | undefined>();
  readonly #groups = new Map<string, DeclaredTargetGroup>();

  constructor(subject: Subject) {
    this.#subject = subject;
  }

  /** The target groups that the answers given so far forward to. */
  get targetGroups(): DeclaredTargetGroup[] {
    return [...this.#groups.values()];
  }

  /** The Services that the answers given so far name. */
  get services(): AnnotatedService[] {
    return [...this.#services.values()].filter((service) => service !== undefined);
  }

  /** After an error, only the answer's authentication counts. */
  answerOf({ service }: IngressBackend, field: Field): Answer {
    if (service === undefined) {
      this.#subject.report.error({ ...NOT_A_SERVICE, field });
      return this.#authenticated(NO_SERVICE);
    }
    const key = `${service.name}:${service.port}`;
    const answer = this.#answers.get(key) ?? this.#resolve(service, field);
    this.#answers.set(key, answer);
    return answer;
  }

  #resolve({ name, port }: ServiceReference, field: Field): Answer {
    const nameField = [...field, "service", "name"];
    if (port !== USE_ANNOTATION) {
      const mention = { field, nameField, portField: [...field, "service", "port"] };
      return this.#toSole({ type: "forward", targets: [{ service: name, port }] }, name, mention);
    }
    const action = this.#declaredAction(name, nameField);
    if (action.type !== "forward") return this.#authenticated(action);
    const at = annotationField(`actions.${name}`);
    const mention = { field: at, nameField: at, portField: at };
    const [first, ...others] = action.targets;
    if (first && "service" in first && others.length === 0)
      return this.#toSole(action, first.service, mention);
    return this.#toSeveral(action, name, mention);
  }

  #declaredAction(name: string, field: Field): DeclaredAction {
    const { texts, context, report } = this.#subject;
    const key = `actions.${name}`;
    const text = texts[key];
    if (text !== undefined) return check("actions.*", { key, text }, report) ?? NO_ACTION;
    this.#missing(context.settings.tolerateNonExistentBackendAction ? ANSWERS_503 : undefined, {
      code: "ActionNotFound",
      field,
      message: `The port is ${USE_ANNOTATION}, but there is no annotation ${key}.`,
      fix: "Add that annotation, or name a port of a Service.",
    });
    return NO_ACTION;
  }

  #toSole(action: DeclaredForward, name: string, mention: Mention): Answer {
    const targets = action.targets.flatMap((target) => this.#targetOf(target, mention, true) ?? []);
    const service = this.#service(name);
    const answer = this.#authenticated(targets.length === 0 ? NO_SERVICE : { ...action, targets }, service);
    // A deleted Service takes its authentication annotations with it. Its kept target group must stay authenticated.
    const authentication = service === undefined && this.#recordedAuthentication(targets);
    return authentication ? { ...answer, authentication } : answer;
  }

  #toSeveral(action: DeclaredForward, name: string, mention: Mention): Answer {
    const targets = action.targets.flatMap((target) => this.#targetOf(target, mention, false) ?? []);
    for (const target of action.targets) {
      const service = "service" in target ? this.#service(target.service) : undefined;
      if (service) warnOfIgnoredAuthentication(service, name, this.#subject);
    }
    const flaw = this.#weightingProblem(targets, action);
    if (flaw) this.#subject.report.error({ code: "InvalidAnnotation", field: mention.field, ...flaw });
    return this.#authenticated({ ...action, targets });
  }

  #weightingProblem(
    targets: readonly ForwardTarget[],
    { stickiness }: DeclaredForward,
  ): Pick<Problem, "message" | "fix"> | undefined {
    if (targets.length < 2) return undefined;
    if (!this.#subject.context.settings.featureGates.WeightedTargetGroups) {
      return {
        message: "The action has several targets, but the feature gate WeightedTargetGroups is off.",
        fix: "Keep one target, or switch the gate on.",
      };
    }
    const ids = targets.map(idOfTarget);
    const repeated = ids.find((id, index) => ids.indexOf(id) !== index);
    if (repeated !== undefined) {
      return {
        message: `The action names ${repeated} twice.`,
        fix: "Name it once, with the sum of the weights.",
      };
    }
    const sticky = ids.find((id) => this.#groups.get(id)?.attributes["stickiness.enabled"] === "true");
    if (sticky === undefined || stickiness?.enabled) return undefined;
    return {
      message: `Target group ${sticky} is sticky, so AWS needs an action with several targets to be sticky too.`,
      fix: "Enable targetGroupStickinessConfig in the action.",
    };
  }

  #targetOf(target: DeclaredTarget, mention: Mention, isSole: boolean): ForwardTarget | undefined {
    const share = target.weight === undefined ? {} : { weight: target.weight };
    if ("service" in target) {
      const group = this.#groupOf({ name: target.service, port: target.port }, mention, isSole);
      if (group) this.#groups.set(group.id, group);
      return group && { targetGroup: group.id, ...share };
    }
    const { context, report } = this.#subject;
    const found = "arn" in target ? target : findArn("targetGroups", target.name, context.facts);
    if ("arn" in found) return { arn: found.arn, ...share };
    report.error({ ...found, field: mention.field, recheck: true });
    return undefined;
  }

  #groupOf(
    { name, port }: ServiceReference,
    mention: Mention,
    isSole: boolean,
  ): DeclaredTargetGroup | undefined {
    const { ingress, recorded, context } = this.#subject;
    const id = context.targetGroupIdOf(ingress, { name, port });
    const service = this.#service(name);
    const use = service && { ...service, ...mention, id, reference: port };
    if (use) return this.#groups.get(id) ?? resolveTargetGroup(use, this.#subject);
    // Keep the target group of a Service that is being recreated. A new group would have no healthy targets at first.
    const kept = recorded?.targetGroups.find((group) => group.id === id);
    const effect = kept ? "Its target group is kept." : isSole ? ANSWERS_503 : undefined;
    this.#missing(context.settings.tolerateNonExistentBackendService ? effect : undefined, {
      code: "ServiceNotFound",
      field: mention.nameField,
      message: `Service ${keyOf({ namespace: ingress.namespace, name })} does not exist.`,
      fix: "Create it, or correct the name.",
    });
    return kept;
  }

  /** Reports a warning if there is a tolerable `effect`, and otherwise an error. */
  #missing(effect: string | undefined, problem: Problem): void {
    if (effect === undefined) this.#subject.report.error(problem);
    else this.#subject.report.warn({ ...problem, effect });
  }

  #service(name: string): AnnotatedService | undefined {
    if (this.#services.has(name)) return this.#services.get(name);
    const { ingress, fromClass, context, report } = this.#subject;
    const service = context.service(ingress.namespace, name);
    const found = service && {
      service,
      texts: checkAnnotations("Service", service, fromClass.imposed, report),
    };
    this.#services.set(name, found);
    return found;
  }

  #authenticated(action: Answer["action"], sole?: AnnotatedService): Answer {
    const authentication = resolveAuthentication(sole, this.#subject);
    return authentication === undefined ? { action } : { action, authentication };
  }

  #recordedAuthentication(targets: readonly ForwardTarget[]): Answer["authentication"] {
    const { recorded } = this.#subject;
    const wanted = targets.map(idOfTarget).join();
    return (recorded ? answersOf(recorded) : []).find(
      ({ action }) => action.type === "forward" && action.targets.map(idOfTarget).join() === wanted,
    )?.authentication;
  }
}
