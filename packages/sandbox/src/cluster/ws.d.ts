// The little that the sandbox uses of ws, which ships no types.
declare module "ws" {
  import type { EventEmitter } from "node:events";
  import type { IncomingMessage } from "node:http";
  import type { Duplex } from "node:stream";

  interface Client extends EventEmitter {
    send(data: Buffer, options: { binary: boolean }): void;
  }

  export class WebSocketServer {
    constructor(options: { noServer: true; clientTracking: boolean });
    handleUpgrade(
      request: IncomingMessage,
      socket: Duplex,
      head: Buffer,
      done: (client: Client) => void,
    ): void;
  }
}
