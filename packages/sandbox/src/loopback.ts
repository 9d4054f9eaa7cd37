import { randomInt } from "node:crypto";
import { once } from "node:events";
import type { Server as HttpServer } from "node:http";
import { type AddressInfo, createServer, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Options for an HTTP server. Closing an idle connection would race with a client that is about to reuse it. */
export const KEEP_IDLE = { keepAliveTimeout: 0 };

// Below the range that systems hand out on their own, so that no outgoing connection
// takes the API server's port while it restarts.
const LOWEST_PORT = 20_000;
const HIGHEST_PORT = 32_000;
const ATTEMPTS = 5;

export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

/** Resolves when the server's last connection has ended. */
export function closeServer(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}

export async function shutDown(server: HttpServer): Promise<void> {
  const closed = closeServer(server);
  server.closeAllConnections();
  await closed;
}

/** Calls `start` with a free port, and again with another if something else took that one first. */
export async function onFreePort<T>(start: (port: number) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      const probe = createServer();
      const port = await listen(probe, randomInt(LOWEST_PORT, HIGHEST_PORT));
      await closeServer(probe);
      return await start(port);
    } catch (error) {
      if (attempt === ATTEMPTS || !/address already in use/i.test(String(error))) throw error;
    }
  }
}
