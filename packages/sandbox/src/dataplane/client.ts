import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { buffer } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import type { KeyPair } from "../aws/pki.ts";
import { frame, GRPC_HEADERS, grpcStatusOf, isGrpc, unframe } from "../grpc.ts";
import type { DataPlane } from "./data-plane.ts";
import { dial } from "./dial.ts";
import { SOURCE_ADDRESS_HEADER } from "./exchange.ts";
import { DEFAULT_SOURCE_ADDRESS, withoutPort } from "./match.ts";
import { peerCertificateOf } from "./tls.ts";

export interface RequestOptions {
  /** The listener's port. By default 80, or with `tls` 443. */
  readonly port?: number;
  /** By default, whether the listener is HTTPS. */
  readonly tls?: boolean;
  /** By default, HTTP1. GRPC makes a call to the method `path`, with `body` as its one message. */
  readonly protocol?: "HTTP1" | "HTTP2" | "GRPC";
  /** Sent as it is, and may end in a query. */
  readonly path?: string;
  readonly method?: string;
  /** The Host header and the SNI name. By default, the load balancer's name. */
  readonly host?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly clientCertificate?: KeyPair;
  /** The address that the load balancer sees the client at. By default, 203.0.113.10. */
  readonly sourceAddress?: string;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Of a gRPC reply, its one message. */
  readonly body: string;
  /** The certificate that the listener presented. */
  readonly certificateArn?: string;
  /** The presented leaf as PEM, which tells the versions of a re-imported certificate apart. */
  readonly certificate?: string;
  readonly grpcStatus?: number;
}

export async function send(dataPlane: DataPlane, dnsName: string, options: RequestOptions): Promise<Reply> {
  const { port = options.tls ? 443 : 80, protocol = "HTTP1", host = dnsName, body = "" } = options;
  const { sourceAddress = DEFAULT_SOURCE_ADDRESS } = options;
  if (!isIP(sourceAddress)) throw new Error(`sourceAddress "${sourceAddress}" is not an IP address.`);
  const served = dataPlane.find(dnsName, port);
  if (!served) throw new Error(`No load balancer named "${dnsName}" has a listener on port ${port}.`);
  const tls = options.tls ?? served.secure;
  const grpc = protocol === "GRPC";
  const name = withoutPort(host);
  const given = Object.entries(options.headers ?? {}).map(
    ([key, value]) => [key.toLowerCase(), value] as const,
  );
  const { host: hostHeader = host, ...headers } = Object.fromEntries(given);
  const outgoing = dial({
    port: served.port,
    // SNI does not allow an IP address.
    tls: tls
      ? { ...options.clientCertificate, servername: isIP(name.replace(/^\[|\]$/g, "")) ? "" : name }
      : undefined,
    http2: protocol !== "HTTP1",
    method: options.method ?? (grpc ? "POST" : "GET"),
    path: options.path ?? "/",
    host: hostHeader,
    headers: {
      ...(grpc ? GRPC_HEADERS : body && { "content-length": Buffer.byteLength(body) }),
      ...headers,
      [SOURCE_ADDRESS_HEADER]: sourceAddress,
    },
  });
  const { socket } = outgoing;
  let certificateArn: string | undefined;
  let certificate: string | undefined;
  socket.once("secureConnect", () => {
    const presented = socket instanceof TLSSocket && peerCertificateOf(socket);
    if (!presented) return;
    certificateArn = dataPlane.tls.arnOf(presented);
    certificate = presented.toString();
  });
  outgoing.body.end(grpc ? frame(body) : body);
  try {
    const answer = await outgoing.answer.catch((cause: unknown) => {
      const closed = `${dnsName}:${port} closed the connection from ${sourceAddress}`;
      const hint = "It may be provisioning, or its security groups may not admit that address";
      const more =
        tls || protocol !== "HTTP1" ? ", or it may refuse this protocol or client certificate" : "";
      throw new Error(`${closed}. ${hint}${more}.`, { cause });
    });
    const received = await buffer(answer.body);
    return {
      status: answer.status,
      headers: answer.headers,
      body: isGrpc(answer.headers) ? unframe(received) : received.toString(),
      certificateArn,
      certificate,
      grpcStatus: grpcStatusOf(answer.headers, answer.trailers()),
    };
  } finally {
    outgoing.close();
  }
}
