import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { isIPv6, type Socket } from "node:net";
import type { ForwardActionConfig } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { Clock } from "@albedo/clock";
import type { Target, TargetGroup } from "../aws/elb/store.ts";
import type { World } from "../aws/world.ts";
import { isGrpc } from "../grpc.ts";
import { asksForWebSocket } from "../http-server.ts";
import { Balancer } from "./balance.ts";
import { dial, SWITCHING_PROTOCOLS } from "./dial.ts";
import type { Answer } from "./dial.ts";
import { listenerHeaders, respond, serverHeader, SOURCE_ADDRESS_HEADER } from "./exchange.ts";
import type { Exchange } from "./exchange.ts";
import { withoutPort } from "./match.ts";
import { timeoutMs } from "./reach.ts";
import type { ReachTarget } from "./reach.ts";
import { Stickiness } from "./stickiness.ts";
import { tlsHeaders } from "./tls.ts";
import type { Tokens } from "./tokens.ts";

const CONNECT_TIMEOUT_SECONDS = 10;
const WEBSOCKET_HEADERS = { connection: "upgrade", upgrade: "websocket" };
const NOT_FORWARDED = new Set([
  "connection",
  "keep-alive",
  "proxy-connection",
  "te",
  "upgrade",
  "http2-settings",
  "expect",
  "host",
  SOURCE_ADDRESS_HEADER,
]);

function endToEnd(headers: IncomingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_FORWARDED.has(name)));
}

function hostForTarget({ listener: { loadBalancer, settings }, host }: Exchange): string {
  if (loadBalancer.attributes.get("routing.http.preserve_host_header.enabled") === "true") return host;
  const name = withoutPort(host);
  const port =
    settings.port === 80 || settings.port === 443 ? "" : host.slice(name.length) || `:${settings.port}`;
  return name.toLowerCase().replace(/\.$/, "") + port;
}

function forwardedFor({ listener, request, headers, sourceAddress }: Exchange): string | undefined {
  const { attributes } = listener.loadBalancer;
  const given = headers["x-forwarded-for"]?.toString();
  const mode = attributes.get("routing.http.xff_header_processing.mode");
  if (mode !== "append") return mode === "preserve" ? given : undefined;
  const withPort = `${isIPv6(sourceAddress) ? `[${sourceAddress}]` : sourceAddress}:${request.socket.remotePort}`;
  const peer = attributes.get("routing.http.xff_client_port.enabled") === "true" ? withPort : sourceAddress;
  return given ? `${given}, ${peer}` : peer;
}

function traceId({ headers }: Exchange, clock: Clock): string {
  const id = `1-${Math.floor(clock.now() / 1000).toString(16)}-${randomBytes(12).toString("hex")}`;
  const given = headers["x-amzn-trace-id"]?.toString();
  return given?.includes("Root=") ? `Self=${id};${given.replace(/Self=[^;]*;/, "")}` : `Root=${id}`;
}

function headersForTarget(exchange: Exchange, clock: Clock): OutgoingHttpHeaders {
  const { protocol, port } = exchange.listener.settings;
  const headers: OutgoingHttpHeaders = {
    ...endToEnd(exchange.headers),
    ...tlsHeaders(exchange),
    ...(isGrpc(exchange.headers) && { te: "trailers" }),
    ...(asksForWebSocket(exchange.request) && WEBSOCKET_HEADERS),
    "x-forwarded-for": forwardedFor(exchange),
    "x-forwarded-proto": protocol.toLowerCase(),
    "x-forwarded-port": String(port),
    "x-amzn-trace-id": traceId(exchange, clock),
  };
  if (headers["x-forwarded-for"] === undefined) delete headers["x-forwarded-for"];
  return headers;
}

/** HTTP/1.1 is never upgraded, and gRPC never downgraded. */
function canCarry({ settings: { protocolVersion } }: TargetGroup, { request, headers }: Exchange): boolean {
  const http2 = request.httpVersionMajor === 2;
  if (protocolVersion === "HTTP1") return !(http2 && isGrpc(headers));
  return http2 && (protocolVersion === "HTTP2" || request.method === "POST");
}

/** From here on, the client's connection and the target's are one WebSocket connection. */
function joinSockets({ request, response }: Exchange, headers: OutgoingHttpHeaders, target: Socket): void {
  if (!asksForWebSocket(request)) throw new Error("The target switched protocols unasked.");
  (response as ServerResponse)
    .writeHead(SWITCHING_PROTOCOLS, { ...headers, ...WEBSOCKET_HEADERS })
    .flushHeaders();
  request.socket.pipe(target).pipe(request.socket);
}

function passOn(exchange: Exchange, answer: Answer, cookies: readonly string[], target: Socket): void {
  const { listener, request, response } = exchange;
  // A gRPC status that came with the headers goes on as a trailer, since headers alone do not end the reply.
  const { "grpc-status": status, "grpc-message": message, ...given } = answer.headers;
  const early = { ...(status && { "grpc-status": status }), ...(message && { "grpc-message": message }) };
  const headers = { ...serverHeader(listener), ...endToEnd(given), ...listenerHeaders(listener) };
  if (cookies.length > 0) headers["set-cookie"] = [...cookies, ...(given["set-cookie"] ?? [])];
  if (answer.status === SWITCHING_PROTOCOLS) return joinSockets(exchange, headers, target);
  if (request.httpVersionMajor === 2) delete headers["transfer-encoding"];
  answer.body.pipe(response.writeHead(answer.status, headers), { end: false });
  answer.body.once("end", () => {
    if (response.destroyed) return;
    response.addTrailers({ ...early, ...answer.trailers() });
    response.end();
  });
}

/** Carries requests to targets. */
export class Forwarder {
  readonly #world: World;
  readonly #reach: ReachTarget;
  readonly #tokens: Tokens;
  readonly #balancer: Balancer;
  readonly #inFlight = new WeakMap<Target, Set<() => void>>();

  constructor(world: World, reach: ReachTarget, tokens: Tokens) {
    this.#tokens = tokens;
    this.#world = world;
    this.#reach = reach;
    this.#balancer = new Balancer(world);
  }

  /** Fails the requests that are still in flight to a target. */
  cutOff(target: Target): void {
    for (const cut of this.#inFlight.get(target) ?? []) cut();
  }

  forward(exchange: Exchange, config: ForwardActionConfig): void {
    const { loadBalancer } = exchange.listener;
    const stickiness = new Stickiness(this.#tokens, exchange, config);
    const group = this.#balancer.chooseGroup(config.TargetGroups ?? [], stickiness);
    if (group && !canCarry(group, exchange)) return respond(exchange, 464);
    const target = group && this.#balancer.chooseTarget(loadBalancer, group, stickiness);
    if (!target) return respond(exchange, 503);
    const reach = this.#reach(loadBalancer, target, target.port);
    if (reach === "refused") return respond(exchange, 502);
    if (reach === "dropped") {
      const { timers, timings } = this.#world;
      return void timers.after(CONNECT_TIMEOUT_SECONDS * timings.secondMs, () => respond(exchange, 504));
    }
    try {
      this.#relay(exchange, target, reach, stickiness);
    } catch (error) {
      // Node's refusal of a path or header that the client's HTTP version can carry and the target's cannot.
      if (!(error instanceof TypeError)) throw error;
      respond(exchange, 400);
    }
  }

  #relay(exchange: Exchange, target: Target, port: number, stickiness: Stickiness): void {
    const { listener, request, response } = exchange;
    const { protocol, protocolVersion } = target.group.settings;
    const upstream = dial({
      port,
      tls: protocol === "HTTPS" ? {} : undefined,
      http2: protocolVersion !== "HTTP1",
      method: request.method ?? "GET",
      path: exchange.path,
      host: hostForTarget(exchange),
      headers: headersForTarget(exchange, this.#world.clock),
    });
    const abandon = (status: number): void => {
      if (!response.headersSent) respond(exchange, status);
      else if (!response.writableEnded) response.destroy(new Error("The target's reply was cut short."));
      upstream.close();
    };
    const cut = (): void => abandon(502);
    const inFlight = this.#inFlight.get(target) ?? new Set();
    this.#inFlight.set(target, inFlight.add(cut));
    response.on("close", () => {
      inFlight.delete(cut);
      upstream.close();
    });
    const idleSeconds = Number(listener.loadBalancer.attributes.get("idle_timeout.timeout_seconds"));
    const timed = asksForWebSocket(request) ? upstream.socket : upstream.body;
    timed.setTimeout(timeoutMs(this.#world, idleSeconds), () => abandon(504));
    upstream.answer
      .then((answer) => {
        answer.body.on("error", cut);
        const cookies = stickiness.cookiesFor(target, answer.headers["set-cookie"] ?? []);
        passOn(exchange, answer, cookies, upstream.socket);
      })
      .catch(cut);
    request.pipe(upstream.body);
  }
}
