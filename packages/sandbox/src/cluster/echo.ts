import type { IncomingHttpHeaders } from "node:http";
import { TLSSocket } from "node:tls";
import { Authority } from "../aws/pki.ts";
import { frame, isGrpc } from "../grpc.ts";
import { asksForWebSocket, type Handshake, HttpServer, type Request, type Response } from "../http-server.ts";
import { echoBasicReply, echoMessages, runsEchoBasic } from "./echo-basic.ts";
import { declaredPorts, type Pod, POD_ANNOTATIONS } from "./pod.ts";

/** What a pod answers, as JSON, once it has read the whole request. */
interface Echo {
  readonly pod: string;
  readonly namespace: string;
  readonly port: number;
  readonly method: string;
  /** With the query string. */
  readonly path: string;
  /** Over HTTP/2, `host` holds the authority. */
  readonly headers: IncomingHttpHeaders;
  readonly httpVersion: string;
  readonly tls: boolean;
}

/** The Deployment or bare pod that answered a request, or the status if none did. */
export function landingOf({
  status,
  body,
}: {
  readonly status: number;
  readonly body: string;
}): string | number {
  const isEcho = status === 200 && body.startsWith("{");
  return isEcho ? (JSON.parse(body) as Echo).pod.replace(/(-[^-]+){2}$/, "") : status;
}

// Finding a target is synchronous and binding a port is not, so servers for undeclared ports are started ahead.
const SPARE_SERVERS = 4;

const GRPC_STATUS = { ok: 0, unimplemented: 12, unavailable: 14 };
/** A HealthCheckResponse whose status is SERVING. */
const SERVING = "\x08\x01";

const selfSigned = new Authority("pod").root;

async function handshake(): Promise<Handshake> {
  return { ...(await selfSigned()), ALPNProtocols: ["h2", "http/1.1"] };
}

/** A pod serves the standard health check, and `Echo` in any service. Every reply names it in `sandbox-pod`. */
function answerCall(echo: Echo, failing: boolean, response: Response): void {
  const health = echo.path === "/grpc.health.v1.Health/Check" ? SERVING : undefined;
  const message = echo.path.endsWith("/Echo") ? JSON.stringify(echo) : health;
  const status = failing ? "unavailable" : message === undefined ? "unimplemented" : "ok";
  response.writeHead(200, { "content-type": "application/grpc", "sandbox-pod": echo.pod });
  response.addTrailers({ "grpc-status": GRPC_STATUS[status] });
  response.end(status === "ok" ? frame(message ?? "") : "");
}

/** Stands for one pod's containers: a loopback server for each of its ports. */
export class EchoServers {
  /** The latest version of the pod, whose annotations steer the answers. */
  pod: Pod;
  readonly #portOf = new Map<HttpServer, number>();
  readonly #serverOf = new Map<number, HttpServer>();
  readonly #servers: HttpServer[] = [];
  #closed: Promise<unknown> | undefined;

  constructor(pod: Pod) {
    this.pod = pod;
  }

  async start(): Promise<void> {
    const count = declaredPorts(this.pod).length || SPARE_SERVERS;
    await Promise.all(Array.from({ length: count }, () => this.#addServer()));
  }

  /** The loopback port that stands for a container port. A pod that declares no port listens on all. */
  locate(port: number): number | undefined {
    if (this.#closed) return undefined;
    const server = this.#serverOf.get(port) ?? this.#assignServer(port);
    return server?.port;
  }

  /** Refuses new connections, and resolves when the requests in flight have been answered. */
  async drain(): Promise<void> {
    await (this.#closed ??= Promise.all(this.#servers.map((server) => server.drain())));
  }

  /** Cuts the requests in flight. */
  async kill(): Promise<void> {
    await Promise.all([this.drain(), ...this.#servers.map((server) => server.kill())]);
  }

  #assignServer(port: number): HttpServer | undefined {
    const declared = declaredPorts(this.pod);
    if (declared.length > 0 && !declared.includes(port)) return undefined;
    const server = this.#servers.find((spare) => spare.port && !this.#portOf.has(spare));
    if (!server) return undefined;
    this.#portOf.set(server, port);
    this.#serverOf.set(port, server);
    if (declared.length === 0) this.#addServer().catch((error: Error) => process.emitWarning(error));
    return server;
  }

  async #addServer(): Promise<void> {
    const server: HttpServer = new HttpServer({
      handle: (request, response) => {
        request.resume().once("end", () => this.#answer(this.#portOf.get(server) ?? 0, request, response));
      },
      handshake,
      speaksCleartextHttp2: true,
    });
    this.#servers.push(server);
    await server.listen();
  }

  #answer(port: number, request: Request, response: Response): void {
    const { name, namespace, annotations } = this.pod.metadata;
    const status = annotations?.[POD_ANNOTATIONS.status] ?? "200";
    const closing = this.#closed && request.httpVersionMajor === 1 ? { connection: "close" } : {};
    if (!/^[2-5]\d\d$/.test(status)) {
      response.writeHead(500, { ...closing, "content-type": "text/plain" });
      response.end(`${POD_ANNOTATIONS.status} is "${status}" on ${namespace}/${name}. Use 200 to 599.`);
      return;
    }
    const { method = "", url: path = "", httpVersion, socket } = request;
    const headers = { host: request.headers[":authority"]?.toString(), ...request.headers };
    const tls = socket instanceof TLSSocket;
    const echo: Echo = { pod: name, namespace, port, method, path, headers, httpVersion, tls };
    if (request.httpVersionMajor === 2 && isGrpc(headers))
      return answerCall(echo, status !== "200", response);
    const isEchoBasic = runsEchoBasic(this.pod);
    if (isEchoBasic && path === "/ws" && asksForWebSocket(request)) return echoMessages(request);
    response
      .writeHead(Number(status), { ...closing, "content-type": "application/json" })
      .end(JSON.stringify(isEchoBasic ? echoBasicReply(this.pod, request) : echo));
  }
}
