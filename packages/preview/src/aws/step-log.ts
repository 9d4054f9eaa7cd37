import {
  targetGroupNamesIn,
  toPlannedStep,
  type Observer,
  type OperationName,
  type OtherCluster,
  type PlannedStep,
  type PlanSubject,
  type StackPlan,
} from "@albedo/deployer";
import type { Around, Outcome, Step } from "@albedo/engine";
import {
  describeObject,
  gatewayDiagnostics,
  keyOf,
  type Diagnostic,
  type GatewayGroup,
  type Group,
  type Hold,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import { currentCalls } from "./simulated-aws.ts";

/** A group of Ingresses or a Gateway, a standalone target group, an imported TLS Secret, or the resources that the whole cluster shares. */
export type Subject =
  | { readonly type: "group" | "targetGroup" | "secret"; readonly id: string }
  | { readonly type: "cluster"; readonly id?: undefined };

/** Steps that follow each other with no wait between them. */
export interface Stage {
  /** What must happen before the steps start. Empty for the steps that start at once. */
  readonly waitsFor: readonly string[];
  readonly steps: readonly PlannedStep[];
}

/** What would be done for one group, one standalone target group, or the resources that the cluster shares. */
export type Section = Subject & {
  readonly ingresses: readonly string[];
  /** Present for a Gateway, as `namespace/name`. */
  readonly gateway?: string;
  /** The routes that name that Gateway, each such as `HTTPRoute shop/web`. */
  readonly routes?: readonly string[];
  readonly stages: readonly Stage[];
  /** The steps that are needed but would not be taken. */
  readonly held: readonly PlannedStep[];
  readonly holds: readonly Hold[];
  readonly diagnostics: readonly Diagnostic[];
  readonly warnings: readonly string[];
};

/** By id, the groups and the Gateways as they were before the plan. */
export interface Planned {
  readonly groups: ReadonlyMap<string, Group>;
  readonly gateways: ReadonlyMap<string, GatewayGroup>;
}

interface SubjectLog {
  readonly subject: Subject;
  readonly stages: { readonly waitsFor: readonly string[]; readonly steps: Step[] }[];
  /** A group's plans, in order. */
  readonly plans: StackPlan[];
  /** Why the steps of an import's last plan wait. */
  waits?: readonly string[];
}

/** Records the plans and the steps of a deployer, by subject and stage. */
export class StepLog implements Observer {
  /** How many steps have been taken. */
  revision = 0;
  /** The writes that each step would have sent. */
  readonly #calls = new WeakMap<Step, OperationName[]>();
  readonly #logs = new Map<string, SubjectLog>();
  readonly #targetSteps = new Set<Step>();

  readonly around: Around = (step, verb) => {
    const calls: OperationName[] = [];
    this.#calls.set(step, calls);
    return currentCalls.run(calls, verb);
  };

  planned(plan: StackPlan): void {
    this.#logOf(plan).plans.push(plan);
  }

  applied(subject: PlanSubject, outcomes: readonly Outcome[]): void {
    const done = outcomes.flatMap(({ status, step }) => (status === "done" ? [step] : []));
    const log = this.#logOf(subject);
    if (subject.secret !== undefined)
      log.waits = outcomes.flatMap((it) => (it.status === "waiting" ? it.reason : []));
    log.stages.at(-1)?.steps.push(...done);
    if (subject.targetGroupArn !== undefined) for (const step of done) this.#targetSteps.add(step);
    this.revision += done.length;
  }

  startStage(): void {
    for (const { stages, plans, waits } of this.#logs.values()) {
      const waitsFor = waits ?? waitsIn(plans.at(-1));
      // A wait that led to no step becomes part of the next wait.
      const idle = stages.at(-1)?.steps.length === 0 ? stages.pop() : undefined;
      const otherwise = idle?.waitsFor ?? ["The steps that it follows take effect."];
      stages.push({ waitsFor: waitsFor.length > 0 ? waitsFor : otherwise, steps: [] });
    }
  }

  sections({ groups, gateways }: Planned): Section[] {
    return [...this.#logs.values()].map(({ subject, stages, plans }) => {
      const names = targetGroupNamesIn(plans);
      const present = (step: Step): PlannedStep => toPlannedStep(step, this.#calls.get(step) ?? [], names);
      const members = subject.type === "group" ? (groups.get(subject.id)?.members ?? []) : [];
      const gateway = subject.type === "group" ? gateways.get(subject.id) : undefined;
      const diagnostics = plans[0]?.build.diagnostics ?? [];
      return {
        ...subject,
        ingresses: members.map(({ ingress }) => keyOf(ingress)),
        ...(gateway && {
          gateway: keyOf(gateway.gateway),
          routes: gateway.routes.map(({ route }) => describeObject(route)),
        }),
        stages: stages.flatMap(({ waitsFor, steps }) =>
          steps.length > 0 ? [{ waitsFor, steps: this.#inStableOrder(steps, present) }] : [],
        ),
        held: (plans.at(-1)?.plan.steps ?? []).map((step) => ({
          ...present(step),
          calls: [],
          held: step.held ?? "It follows a step that cannot be made.",
        })),
        holds: plans.at(-1)?.build.holds ?? [],
        diagnostics: gateway ? gatewayDiagnostics(gateway, diagnostics) : diagnostics,
        warnings: uniq(plans.flatMap(({ warnings }) => warnings.map(({ message }) => message))),
      };
    });
  }

  otherClusters(): OtherCluster[] {
    return [...this.#logs.values()].flatMap(({ plans }) => plans[0]?.otherCluster ?? []);
  }

  #logOf({ stackId, targetGroupArn, secret }: PlanSubject): SubjectLog {
    const id = stackId ?? targetGroupArn ?? secret;
    const type = stackId === undefined ? (secret === undefined ? "targetGroup" : "secret") : "group";
    const subject: Subject = id === undefined ? { type: "cluster" } : { type, id };
    const key = JSON.stringify(subject);
    const log = this.#logs.get(key) ?? { subject, stages: [{ waitsFor: [], steps: [] }], plans: [] };
    this.#logs.set(key, log);
    return log;
  }

  /** The passes of target groups run concurrently and end in any order, so each run of their steps is sorted. */
  #inStableOrder(steps: readonly Step[], present: (step: Step) => PlannedStep): PlannedStep[] {
    const runs: PlannedStep[][] = [];
    for (const [at, step] of steps.entries()) {
      const continuesRun = [steps[at - 1], step].every((it) => it && this.#targetSteps.has(it));
      if (continuesRun) runs.at(-1)?.push(present(step));
      else runs.push([present(step)]);
    }
    return runs.flatMap((run) => run.toSorted((a, b) => Number(a.id > b.id) - Number(a.id < b.id)));
  }
}

function waitsIn(planned: StackPlan | undefined): string[] {
  const { notices = [], plan } = planned ?? {};
  const staged = notices.filter(({ code }) => code === "Staged").map(({ message }) => message);
  if (staged.length > 0) return uniq(staged);
  // The notice's own message names a time, and the preview's times are invented.
  if (notices.some(({ code }) => code === "Retiring"))
    return ["The new hostname is published, and clients get the retirement grace to move to it."];
  const waiting = (plan?.steps ?? []).flatMap(({ kind, id, held, until }) =>
    until === undefined ? [] : [`${kind === id ? kind : `${kind} ${id}`}: ${held}`],
  );
  return uniq(waiting);
}
