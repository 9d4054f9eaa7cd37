// What a pod answers if its image is echo-basic, the backend of the Gateway API's conformance suite.
import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { WebSocketServer } from "ws";
import { headerLinesOf, type Request } from "../http-server.ts";
import type { Pod } from "./pod.ts";

const webSockets = new WebSocketServer({ noServer: true, clientTracking: false });

export function runsEchoBasic({ spec }: Pod): boolean {
  return spec.containers.some(({ image }) => /(?:^|\/)echo-basic(?:[:@]|$)/.test(image));
}

export function echoBasicReply({ metadata }: Pod, request: Request): object {
  const { url, method, httpVersion, headers, socket } = request;
  return {
    path: url,
    host: headers[":authority"] ?? headers.host,
    method,
    proto: `HTTP/${httpVersion}`,
    headers: headerLinesOf(request),
    namespace: metadata.namespace,
    pod: metadata.name,
    tls: socket instanceof TLSSocket ? { version: socket.getProtocol() } : undefined,
  };
}

/** Accepts a WebSocket, and sends each of its messages back. */
export function echoMessages(request: IncomingMessage): void {
  webSockets.handleUpgrade(request, request.socket, Buffer.alloc(0), (client) => {
    client.on("error", () => request.socket.destroy());
    client.on("message", (data: Buffer, binary: boolean) => client.send(data, { binary }));
  });
}
