import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { KEEP_IDLE } from "../loopback.ts";
import { denialError, resourcesNamedBy } from "./authorization.ts";
import type { Authorize } from "./authorization.ts";
import { AwsError, fail } from "./errors.ts";
import { FaultList } from "./faults.ts";
import type { Fault, FaultEffect, ProxyReply } from "./faults.ts";
import { Replica } from "./replica.ts";
import { Throttle } from "./throttle.ts";
import type { WireRequest } from "./wire/protocols.ts";
import { errorStatuses, MalformedInput, missingMember, operationShapes } from "./wire/schema.ts";
import type { Structure } from "./wire/schema.ts";
import type { Service } from "./wire/service.ts";
import type { World } from "./world.ts";

export interface Call {
  /** The prefix of the service's IAM actions, such as `elasticloadbalancing`, `ec2` or `wafv2`. */
  readonly service: string;
  readonly operation: string;
  input: Structure;
  readonly write: boolean;
  /** The wire code, which for ELBv2 lacks the SDK's `Exception` suffix. */
  error?: string;
  fault?: FaultEffect;
  readonly accessKeyId: string | undefined;
  /** Arrival, in milliseconds since the epoch. */
  readonly at: number;
}

/** The reply waits for a promise that the listener returns. */
export type CallListener = (call: Call) => unknown;

/** The reply's body, a refusal, a proxy's reply, or no reply at all. */
type Outcome = string | AwsError | ProxyReply | undefined;

const PROXY_PAGE = "<html><body><h1>Please sign in</h1></body></html>";

function injectedError({ error = { code: "InternalFailure", status: 500 } }: Fault): AwsError {
  return new AwsError(error.code, error.message ?? "Injected fault", error.status);
}

function asAwsError(error: unknown, service: Service): AwsError {
  if (error instanceof AwsError) return error;
  if (error instanceof MalformedInput) return new AwsError(service.codes.malformed, error.message);
  return new AwsError("InternalFailure", (error instanceof Error && error.stack) || String(error), 500);
}

function withPageSize({ quotas }: World, pageSize: number, respond: () => string): string {
  const usual = quotas.pageSize;
  quotas.pageSize = Math.min(usual, pageSize);
  try {
    return respond();
  } finally {
    quotas.pageSize = usual;
  }
}

/** All gateways share this, because finding the statuses takes a search of the SDK's thousands of exports. */
const statusesBySdk = new Map<object, Map<string, number>>();

/** The one endpoint of every service: it logs, throttles, authorizes, injects faults, and calls the handler. */
export class Gateway {
  readonly calls: Call[] = [];
  readonly faults = new FaultList();
  // A listener that throws becomes an unhandled rejection, and so fails the test that added it.
  readonly server = createServer(KEEP_IDLE, (request, response) => void this.#serve(request, response));
  readonly #listeners = new Set<CallListener>();
  readonly #world: World;
  readonly #replica: Replica;
  readonly #services: readonly Service[];
  #throttle: Throttle | undefined;
  readonly #authorize: Authorize | undefined;

  constructor(world: World, services: readonly Service[], throttle: boolean, authorize?: Authorize) {
    this.#authorize = authorize;
    this.#world = world;
    this.#replica = new Replica(world);
    this.#services = services;
    this.setThrottling(throttle);
  }

  setThrottling(isOn: boolean): void {
    this.#throttle = isOn ? new Throttle() : undefined;
  }

  onCall(listener: CallListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    for (const service of this.#services) {
      const operation = service.protocol.operationOf({ headers: request.headers, body });
      if (operation) return this.#answer(service, operation, { headers: request.headers, body }, response);
    }
    const names = this.#services.map(({ name }) => name).join(", ");
    response.writeHead(400, { "content-type": "application/json" });
    response.end(
      JSON.stringify({ __type: "UnknownOperationException", message: `The sandbox serves ${names}` }),
    );
  }

  async #answer(
    service: Service,
    operation: string,
    request: WireRequest,
    response: ServerResponse,
  ): Promise<void> {
    const call: Call = {
      service: service.name,
      operation,
      input: {},
      write: !/^(?:Describe|Get|List|AssumeRole)/.test(operation),
      accessKeyId: /Credential=([^/]+)/.exec(request.headers.authorization ?? "")?.[1],
      at: this.#world.clock.now(),
    };
    this.calls.push(call);
    const requestId = randomUUID();
    const outcome: Outcome = await this.#perform(service, call, request.body, requestId).catch(
      (error: unknown) => asAwsError(error, service),
    );
    if (outcome instanceof AwsError) call.error = outcome.code;
    try {
      for (const listener of this.#listeners) await listener(call);
    } finally {
      if (outcome !== undefined) this.#reply(service, outcome, call, requestId, response);
      else if (call.fault === "lose-reply") response.destroy();
    }
  }

  async #perform(service: Service, call: Call, body: string, requestId: string): Promise<Outcome> {
    const world = this.#world;
    const { operation } = call;
    const shapes = operationShapes(service.sdk, operation);
    if (!shapes) fail(service.codes.unknownOperation, `${service.name} has no operation ${operation}`);
    const input = service.protocol.readInput(shapes.input, body) as Structure;
    call.input = input;
    if (
      this.#throttle?.admit(
        this.#world.clock.monotonic(),
        service.name,
        service.buckets(operation, input, world),
      ) === false
    ) {
      return service.throttled(world);
    }
    if (world.timings.latencyMs > 0) {
      await new Promise<void>((resolve) => world.timers.after(world.timings.latencyMs, resolve));
    }

    // No policy can deny GetCallerIdentity.
    const authorize = operation === "GetCallerIdentity" ? undefined : this.#authorize;
    const dependent = service.dependentAction?.(operation, world, input);
    for (const judged of dependent ? [call, { ...call, ...dependent }] : [call]) {
      const denial = authorize && (await authorize(judged, resourcesNamedBy(input, world)));
      if (denial) return denialError(denial, service, call, world);
    }

    const fault = this.faults.take(call);
    if (fault) call.fault = fault.effect ?? "fail";
    if (fault && call.fault === "fail") return injectedError(fault);
    if (call.fault === "hang") return undefined;
    if (fault?.effect === "proxy-reply") return fault.reply ?? {};

    const respond = (): string => {
      if (world.notOffered.has(service.name))
        fail("SubscriptionRequiredException", "The AWS Access Key Id needs a subscription for the service");
      const handler = service.handlers[operation];
      if (!handler || world.notOffered.has(operation)) {
        fail(service.codes.unknownOperation, `The sandbox does not implement ${service.name}:${operation}`);
      }
      const missing = missingMember(shapes.input, input);
      if (missing) fail(service.codes.missing, `The request must contain the parameter ${missing}`);
      service.precheck?.(input);
      const output = world.asCaller(call.accessKeyId, () => handler(input as never, world));
      return service.protocol.writeOutput(operation, shapes.output, output, requestId);
    };
    const question = `${call.accessKeyId} ${operation} ${body}`;
    if (call.write) this.#replica.beforeWrite();
    else this.#replica.learn(question, respond);

    if (!fault || fault.effect === "stall-reply" || fault.effect === "cut-reply") return respond();
    if (fault.effect === "stale") return this.#replica.answer(question) ?? respond();
    if (fault.effect === "short-page") return withPageSize(world, fault.pageSize ?? 0, respond);
    try {
      respond();
    } catch (error) {
      call.error = asAwsError(error, service).code;
    }
    return fault.effect === "lose-reply" ? fault.error && injectedError(fault) : undefined;
  }

  #reply(
    service: Service,
    outcome: NonNullable<Outcome>,
    { fault }: Call,
    requestId: string,
    response: ServerResponse,
  ): void {
    const headers = { "content-type": service.protocol.contentType, "x-amzn-requestid": requestId };
    if (typeof outcome === "string") {
      response.writeHead(200, headers);
      const half = outcome.slice(0, outcome.length / 2);
      if (fault === "stall-reply") response.write(half);
      else if (fault === "cut-reply") response.write(half, () => response.destroy());
      else response.end(outcome);
      return;
    }
    if (!(outcome instanceof AwsError)) {
      const { status = 200, contentType = "text/html", body = PROXY_PAGE } = outcome;
      response.writeHead(status, { "content-type": contentType }).end(body);
      return;
    }
    const statuses = statusesBySdk.get(service.sdk) ?? errorStatuses(service.sdk);
    statusesBySdk.set(service.sdk, statuses);
    const { code, message, status = statuses.get(code) ?? 400 } = outcome;
    response
      .writeHead(status, headers)
      .end(service.protocol.writeError({ code, message, status }, requestId));
  }
}
