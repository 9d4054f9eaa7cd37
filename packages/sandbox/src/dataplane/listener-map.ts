import { createServer } from "node:http";
import { KEEP_IDLE, listen, LOOPBACK, shutDown } from "../loopback.ts";

interface ListenerMap {
  /** `GET url/NAME:PORT` gives the loopback address of that listener, such as `127.0.0.1:40000`, or 404. */
  readonly url: string;
  close(): Promise<void>;
}

/** Stands in for DNS, for a client in another process. */
export async function startListenerMap(aws: {
  listenerUrl(dnsName: string, port: number): string | undefined;
}): Promise<ListenerMap> {
  const server = createServer(KEEP_IDLE, ({ url = "" }, response) => {
    const [dnsName = "", port] = url.slice(1).split(":");
    const found = aws.listenerUrl(dnsName, Number(port));
    if (found) response.end(found.replace(/^\w+:\/\//, ""));
    else response.writeHead(404).end("No load balancer has that name and a listener on that port.");
  });
  return { url: `http://${LOOPBACK}:${await listen(server)}`, close: () => shutDown(server) };
}
