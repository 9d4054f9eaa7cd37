import { channel } from "node:diagnostics_channel";
import { request } from "node:http";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { connect as connectHttp2, constants } from "node:http2";
import { connect } from "node:net";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { connect as connectTls } from "node:tls";
import type { ConnectionOptions } from "node:tls";
import { LOOPBACK } from "../loopback.ts";

export const SWITCHING_PROTOCOLS = 101;

interface Destination {
  /** On loopback. */
  readonly port: number;
  readonly tls: ConnectionOptions | undefined;
  readonly http2: boolean;
  readonly method: string;
  readonly path: string;
  readonly host: string;
  readonly headers: OutgoingHttpHeaders;
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
  /** Complete once the body has ended. */
  readonly trailers: () => IncomingHttpHeaders;
}

interface Outgoing {
  readonly socket: Socket;
  readonly body: Writable & { setTimeout(ms: number, onIdle: () => void): unknown };
  readonly answer: Promise<Answer>;
  readonly close: () => void;
}

export function withoutPseudoHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith(":")));
}

function overHttp1(socket: Socket, { method, path, host, headers }: Destination): Outgoing {
  const body = request({ createConnection: () => socket, method, path, headers: { ...headers, host } });
  const answer = new Promise<Answer>((resolve, reject) => {
    body.on("error", reject).on("response", (reply) => {
      resolve({
        status: reply.statusCode ?? 0,
        headers: reply.headers,
        body: reply,
        trailers: () => reply.trailers,
      });
    });
    body.on("upgrade", (reply, _, rest) => {
      socket.unshift(rest);
      resolve({ status: SWITCHING_PROTOCOLS, headers: reply.headers, body: socket, trailers: () => ({}) });
    });
  });
  const close = (): void => {
    body.destroy();
    // After an upgrade, the request no longer owns the socket.
    socket.destroy();
  };
  return { socket, body, answer, close };
}

/** The test clock listens here, and stands still while a session is open. */
const http2Sessions = channel("albedo.http2.session");

function overHttp2(socket: Socket, { tls, method, path, host, headers }: Destination): Outgoing {
  const session = connectHttp2(`${tls ? "https" : "http"}://${LOOPBACK}`, { createConnection: () => socket });
  http2Sessions.publish(session);
  const pseudo = { ":method": method, ":path": path, ":authority": host };
  const body = session.request({ ...headers, ...pseudo }, { endStream: false });
  let trailers: IncomingHttpHeaders = {};
  const answer = new Promise<Answer>((resolve, reject) => {
    session.on("error", reject);
    body
      .on("error", reject)
      .on("close", () => reject(new Error("The stream closed before its response.")))
      .on("trailers", (received: IncomingHttpHeaders) => (trailers = received))
      .on("response", (received) => {
        const status = Number(received[":status"]);
        resolve({ status, headers: withoutPseudoHeaders(received), body, trailers: () => trailers });
      })
      // Node ends a stream whose connection was lost as if its body were complete.
      .prependListener("end", () => {
        if (body.rstCode === constants.NGHTTP2_CANCEL) body.emit("error", new Error("The stream was cut."));
      });
  });
  return { socket, body, answer, close: () => session.destroy() };
}

/**
 * Opens one request on a connection of its own: a pooled one could outlive its pod, and turn into a 502 that
 * no change caused. Like an ALB, it does not verify the server's certificate.
 */
export function dial(destination: Destination): Outgoing {
  const { port, tls, http2 } = destination;
  const address = { host: LOOPBACK, port };
  const socket = tls
    ? connectTls({
        ...tls,
        ...address,
        rejectUnauthorized: false,
        ALPNProtocols: [http2 ? "h2" : "http/1.1"],
      })
    : connect(address);
  socket.setNoDelay().on("error", () => socket.destroy());
  try {
    return (http2 ? overHttp2 : overHttp1)(socket, destination);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
