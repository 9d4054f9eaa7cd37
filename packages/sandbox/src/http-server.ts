import { createServer as createHttp1Server, ServerResponse } from "node:http";
import type { IncomingMessage, OutgoingHttpHeaders, Server as Http1Server } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import type { Http2Server, Http2ServerRequest, Http2Session } from "node:http2";
import { createServer } from "node:net";
import type { AddressInfo, Socket } from "node:net";
import type { Writable } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import type { TlsOptions, TLSSocket } from "node:tls";
import { closeServer, KEEP_IDLE, listen } from "./loopback.ts";

export const TLS_HANDSHAKE = 0x16;
const HTTP2_PREFACE = "PRI ";
const MAX_HEADERS_BYTES = 64 * 1024;

export type Request = IncomingMessage | Http2ServerRequest;

/** What the responses of both HTTP versions share. */
export interface Response extends Writable {
  readonly headersSent: boolean;
  writeHead(status: number, headers: OutgoingHttpHeaders): this;
  addTrailers(trailers: OutgoingHttpHeaders): void;
}

/** The values of each header, one for each line that had it. Names keep their case. */
export function headerLinesOf({ rawHeaders }: Request): Record<string, string[]> {
  const lines = new Map<string, string[]>();
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const [name = "", value = ""] = rawHeaders.slice(at, at + 2);
    lines.set(name, [...(lines.get(name) ?? []), value]);
  }
  return Object.fromEntries(lines);
}

/** The handler of such a request may answer it as any other, or take over its socket. */
export function asksForWebSocket(request: Request): request is IncomingMessage {
  const { upgrade = "", connection = "" } = request.headers;
  return /^websocket$/i.test(upgrade) && /\bupgrade\b/i.test(connection);
}

/** The request's line and headers as they came, less its offer of an upgrade. */
function headWithoutUpgrade(request: Request): Buffer {
  const headers = Object.entries(headerLinesOf(request))
    .filter(([name]) => name.toLowerCase() !== "upgrade")
    .flatMap(([name, values]) => values.map((value) => `${name}: ${value}`));
  const line = `${request.method} ${request.url} HTTP/${request.httpVersion}`;
  return Buffer.from([line, ...headers, "", ""].join("\r\n"), "latin1");
}

export interface Handshake extends TlsOptions {
  /** Decides whether to accept the client, once the handshake is over. */
  readonly admits?: (socket: TLSSocket) => boolean;
}

interface Behaviour {
  readonly handle: (request: Request, response: Response) => void;
  /** Asked for each TLS connection, with the client's first message. Without an answer, the connection is closed. */
  readonly handshake: (hello: Buffer) => Promise<Handshake | undefined>;
  readonly speaksCleartextHttp2: boolean;
}

/** HTTP/1.1, HTTP/2 and TLS on one loopback port, told apart by a connection's first bytes. */
export class HttpServer {
  readonly #behaviour: Behaviour;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  readonly #sockets = new Set<Socket>();
  /** HTTP/1.1 connections that are between two requests. */
  readonly #idle = new Set<Socket>();
  readonly #sessions = new Set<Http2Session>();
  // A large cluster has thousands of these servers, and most never get a request.
  #http1: Http1Server | undefined;
  #http2: Http2Server | undefined;
  #closed: Promise<void> | undefined;

  constructor(behaviour: Behaviour) {
    this.#behaviour = behaviour;
  }

  /** Absent unless it is listening. */
  get port(): number | undefined {
    return (this.#server.address() as AddressInfo | null)?.port;
  }

  async listen(): Promise<void> {
    await listen(this.#server);
  }

  /** Refuses new connections, and resolves when the requests in flight have been answered. */
  drain(): Promise<void> {
    this.#closed ??= closeServer(this.#server);
    for (const socket of this.#idle) socket.destroy();
    for (const session of this.#sessions) session.close();
    return this.#closed;
  }

  /** Cuts the requests in flight. */
  kill(): Promise<void> {
    for (const session of this.#sessions) session.destroy(new Error("The server was killed."));
    for (const socket of this.#sockets) socket.destroy();
    return this.drain();
  }

  #accept(socket: Socket): void {
    this.#sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    socket.once("readable", () => {
      const first = socket.read() as Buffer | null;
      if (!first) return void socket.destroy();
      socket.unshift(first);
      if (first[0] === TLS_HANDSHAKE) return void this.#decrypt(socket, first);
      const isHttp2 = first.toString("latin1", 0, HTTP2_PREFACE.length) === HTTP2_PREFACE;
      this.#serve(socket, isHttp2 && this.#behaviour.speaksCleartextHttp2);
    });
  }

  async #decrypt(socket: Socket, hello: Buffer): Promise<void> {
    const handshake = await this.#behaviour.handshake(hello);
    if (!handshake || socket.destroyed) return void socket.destroy();
    createTlsServer(handshake, (secure) => {
      if (handshake.admits?.(secure) === false) secure.destroy();
      else this.#serve(secure, secure.alpnProtocol === "h2");
    })
      .on("tlsClientError", () => socket.destroy())
      .emit("connection", socket);
  }

  #serve(socket: Socket, isHttp2: boolean): void {
    socket.once("close", () => this.#idle.delete(socket));
    const server = isHttp2 ? (this.#http2 ??= this.#makeHttp2()) : (this.#http1 ??= this.#makeHttp1());
    server.emit("connection", socket);
  }

  #makeHttp1(): Http1Server {
    return createHttp1Server({ ...KEEP_IDLE, maxHeaderSize: MAX_HEADERS_BYTES }, (request, response) => {
      const { socket } = request;
      this.#idle.delete(socket);
      response.once("finish", () => {
        if (this.#closed) socket.end();
        else if (!socket.destroyed) this.#idle.add(socket);
      });
      this.#behaviour.handle(request, response);
    }).on("upgrade", (request, _, rest) => this.#upgrade(request, rest));
  }

  /** Node stops reading HTTP from the socket at any offer of an upgrade, and makes no response. */
  #upgrade(request: IncomingMessage, rest: Buffer): void {
    const { socket } = request;
    socket.on("error", () => socket.destroy()).unshift(rest);
    if (!asksForWebSocket(request)) {
      socket.unshift(headWithoutUpgrade(request));
      return this.#serve(socket, false);
    }
    this.#idle.delete(socket);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    socket.on("drain", () => response.emit("drain"));
    response.once("finish", () => socket.destroySoon());
    this.#behaviour.handle(request, response);
  }

  #makeHttp2(): Http2Server {
    return createHttp2Server(this.#behaviour.handle).on("session", (session) => {
      this.#sessions.add(session);
      session.once("close", () => this.#sessions.delete(session));
    });
  }
}
