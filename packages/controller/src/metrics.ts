// No label holds the name of a Kubernetes object. Only the certificates have a series each.
import { realClock, type Clock } from "@albedo/clock";
import type { CallResult, Deployer } from "@albedo/deployer";
import type { PassOutcome, WorkQueue } from "@albedo/kube";
import { idOfGatewayObject, refusedIn, states } from "@albedo/model";
import { mapValues } from "es-toolkit";
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { GatewayObjects } from "./sources/gateway/objects.ts";
import type { PodBackends } from "./sources/pod-backends.ts";
import type { PassResults } from "./state/results.ts";

const SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
/** The library's 10 ms would wake an idle process a hundred times a second, which costs more than all else it does. */
const LAG_SAMPLE_MS = 100;
const OPERATION = ["service", "operation"];
const CALL = [...OPERATION, "status_code", "error_code"];
const TARGET_STATES = ["initial", "healthy", "unhealthy", "unused", "draining", "unavailable"];
const GATEWAY_KINDS = ["Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"];

type Row = [help: string, labelNames?: string[], buckets?: number[]];

const COUNTERS = {
  aws_api_calls_total: ["AWS calls, by their result after any retries.", CALL],
  aws_api_requests_total: ["Attempts at AWS calls, by result.", CALL],
  aws_api_call_throttled_errors_total: ["Attempts that AWS throttled, even if a retry then worked.", CALL],
  aws_api_call_permission_errors_total: ["AWS calls that IAM denied.", CALL],
  aws_api_call_service_limit_exceeded_errors_total: ["AWS calls that a quota stopped.", CALL],
  aws_api_call_validation_errors_total: ["AWS calls that failed with ValidationError.", CALL],
  albedo_passes_total: ["Passes, by queue and result.", ["name", "result"]],
  albedo_routing_checks_total: ["Checks of routing that could read every group."],
  albedo_drift_corrections_total: ["Writes that undid a change made in AWS."],
} satisfies Record<string, Row>;

const HISTOGRAMS = {
  aws_api_call_duration_seconds: ["How long AWS calls take, with their retries.", OPERATION],
  aws_api_request_duration_seconds: ["How long attempts at AWS calls take.", OPERATION],
  aws_api_call_retries: ["Retries for each AWS call.", OPERATION, [0, 1, 2, 3, 5, 7]],
  albedo_pass_duration_seconds: ["How long passes take.", ["name"]],
  albedo_convergence_seconds: ["From a change in the cluster until its ALB matches it."],
  albedo_sweep_duration_seconds: ["How long drift sweeps take."],
} satisfies Record<string, Row>;

/** What the gauges are read from. A standby has no term. */
interface Term {
  readonly queues: Readonly<Record<string, WorkQueue>>;
  readonly results: PassResults;
  readonly deployer: Deployer;
  readonly podBackends: PodBackends;
  readonly gateways: GatewayObjects;
}

export class Metrics {
  readonly registry = new Registry();
  readonly counters = mapValues(
    COUNTERS,
    ([help, labelNames = []]: Row, name) =>
      new Counter({ name, help, labelNames, registers: [this.registry] }),
  );
  readonly histograms = mapValues(
    HISTOGRAMS,
    ([help, labelNames = [], buckets = SECONDS]: Row, name) =>
      new Histogram({ name, help, labelNames, buckets, registers: [this.registry] }),
  );
  readonly #clock: Clock;
  readonly #changedAt = new Map<string, number>();
  #term: Term | undefined;
  #ledAt = 0;

  constructor(leaseName = "", clock = realClock) {
    this.#clock = clock;
    const perQueue = (name: string, help: string, field: "depth" | "running" | "oldestAgeSeconds"): void =>
      this.#gauge(name, help, "name", () => mapValues(this.#term?.queues ?? {}, (queue) => queue[field]));
    const total = (name: string, help: string, read: (term: Term) => number): void =>
      this.#gauge(name, help, undefined, () => ({ "": this.#term ? read(this.#term) : 0 }));

    perQueue("workqueue_depth", "Keys that wait for a pass.", "depth");
    perQueue("albedo_running_passes", "Passes that are under way.", "running");
    perQueue("albedo_queue_oldest_seconds", "How long the oldest key has waited.", "oldestAgeSeconds");
    this.#gauge("albedo_ingresses", "Ingresses, by state.", "state", () =>
      countByState(states, [...(this.#term?.results.ingressStates.values() ?? [])]),
    );
    this.#gauge("albedo_targets", "Registered targets, by health.", "state", () => {
      const targets = this.#term?.results
        .sources()
        .flatMap(({ arn }) => this.#term?.deployer.knownHealth(arn) ?? []);
      return countByState(TARGET_STATES, targets ?? []);
    });
    total(
      "albedo_orphans",
      "Groups and Gateways that have resources in AWS which nothing in the cluster uses.",
      ({ results }) => results.orphans.size,
    );
    total(
      "albedo_paused_groups",
      "Groups that an annotation or a tag has paused.",
      ({ results }) => [...results.groupReports.values()].filter(({ isPaused }) => isPaused).length,
    );
    total(
      "albedo_pods_without_readiness_gate",
      "Running pods of opted-in namespaces that lack a gate for an ip backend.",
      ({ podBackends }) => podBackends.countUngated(),
    );
    this.#gauge(
      "albedo_oldest_read_seconds",
      "The age of the oldest read of routing, targets or attributes. What is still unread counts from the leader's start.",
      "class",
      () => (this.#term ? this.#agesOfReads(this.#term) : {}),
    );
    this.#certificateGauge();
    this.#gatewayGauge();
    this.#gauge("leader_election_master_status", "1 on the leader, 0 on a standby.", "name", () => ({
      [leaseName]: this.#term ? 1 : 0,
    }));
  }

  /** Adds Node's own series. Call it once in a process: their samplers cannot be stopped, and keep the registry alive. */
  sampleProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: LAG_SAMPLE_MS });
  }

  lead(term: Term | undefined): void {
    this.#term = term;
    this.#ledAt = this.#clock.monotonic();
    this.#changedAt.clear();
  }

  call({ serviceId: service, operation, seconds, error, whole }: CallResult): void {
    const { counters, histograms } = this;
    const status = error ? (error.status ?? 0) : 200;
    const labels = { service, operation, status_code: status, error_code: error?.code ?? "" };
    counters.aws_api_requests_total.inc(labels);
    histograms.aws_api_request_duration_seconds.observe({ service, operation }, seconds);
    if (error?.throttled) counters.aws_api_call_throttled_errors_total.inc(labels);
    if (!whole) return;
    counters.aws_api_calls_total.inc(labels);
    histograms.aws_api_call_duration_seconds.observe({ service, operation }, whole.seconds);
    histograms.aws_api_call_retries.observe({ service, operation }, whole.retries);
    if (error?.denied) counters.aws_api_call_permission_errors_total.inc(labels);
    if (error?.refused && /^TooMany|LimitExceeded$/.test(error.code))
      counters.aws_api_call_service_limit_exceeded_errors_total.inc(labels);
    if (error?.code === "ValidationError") counters.aws_api_call_validation_errors_total.inc(labels);
  }

  async timePass(name: string, pass: () => Promise<PassOutcome>): Promise<PassOutcome> {
    const startedAt = this.#clock.monotonic();
    let outcome: PassOutcome = { retry: true };
    try {
      outcome = await pass();
      return outcome;
    } finally {
      this.histograms.albedo_pass_duration_seconds.observe({ name }, this.#secondsSince(startedAt));
      this.counters.albedo_passes_total.inc({ name, result: outcome.retry ? "error" : "success" });
    }
  }

  changed(groupId: string): void {
    if (!this.#changedAt.has(groupId)) this.#changedAt.set(groupId, this.#clock.monotonic());
  }

  /** Only a change that needed writes is timed: the many that need none would hide the rest. */
  converged(groupId: string, { tookWrites }: { tookWrites: boolean }): void {
    const since = this.#changedAt.get(groupId);
    this.#changedAt.delete(groupId);
    if (since !== undefined && tookWrites)
      this.histograms.albedo_convergence_seconds.observe(this.#secondsSince(since));
  }

  #agesOfReads({ results, deployer }: Term): Record<string, number> {
    const ofGroups = results.sources().filter(({ stackId }) => stackId !== undefined);
    const readAt = {
      routing: [results.routingReadAt],
      targets: results.arns().map((arn) => results.healthReadAt.get(arn)),
      attributes: ofGroups.map(({ arn }) => deployer.attributesReadAt(arn)),
    };
    return mapValues(readAt, (times) =>
      times.reduce((age: number, time = this.#ledAt) => Math.max(age, this.#secondsSince(time)), 0),
    );
  }

  #secondsSince(startedAt: number): number {
    return (this.#clock.monotonic() - startedAt) / 1000;
  }

  #certificateGauge(): void {
    const collect = (): void => {
      gauge.reset();
      for (const { certificates = [] } of this.#term?.results.groupReports.values() ?? []) {
        for (const {
          arn,
          names: [domain = ""],
          type = "",
          notAfter,
        } of certificates)
          if (notAfter !== undefined) gauge.set({ arn, domain, type }, (notAfter - this.#clock.now()) / 1000);
      }
    };
    const gauge = new Gauge({
      name: "albedo_certificate_remaining_seconds",
      help: "The time left on each ACM certificate that is on a listener. Negative once it has expired.",
      labelNames: ["arn", "domain", "type"],
      registers: [this.registry],
      collect,
    });
  }

  #gatewayGauge(): void {
    const collect = (): void => {
      gauge.reset();
      if (!this.#term?.gateways.isServed) return;
      const { results, gateways } = this.#term;
      const objects = new Map<string, { kind: string; state: string }>();
      for (const [id, { kind, status }] of results.gatewayStatuses)
        objects.set(id, { kind, state: status.state });
      for (const it of [...gateways.groups().values()].flatMap(refusedIn))
        objects.set(idOfGatewayObject(it), { kind: it.kind, state: "Invalid" });
      for (const kind of GATEWAY_KINDS) for (const state of states) gauge.set({ kind, state }, 0);
      for (const labels of objects.values()) gauge.inc(labels);
    };
    const gauge = new Gauge({
      name: "albedo_gateway_objects",
      help: "Gateways, ListenerSets and routes, by kind and state. Only a leader that serves Gateways has it.",
      labelNames: ["kind", "state"],
      registers: [this.registry],
      collect,
    });
  }

  /** `read` gives the amount for each value of the label. */
  #gauge(name: string, help: string, label: string | undefined, read: () => Record<string, number>): void {
    const collect = (): void => {
      gauge.reset();
      for (const [value, amount] of Object.entries(read()))
        gauge.set(label ? { [label]: value } : {}, amount);
    };
    const gauge = new Gauge({
      name,
      help,
      labelNames: label ? [label] : [],
      registers: [this.registry],
      collect,
    });
  }
}

function countByState(all: readonly string[], items: readonly { state: string }[]): Record<string, number> {
  return Object.fromEntries(all.map((state) => [state, items.filter((it) => it.state === state).length]));
}
