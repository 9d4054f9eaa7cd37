import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";

interface Request {
  readonly address: string;
  readonly port?: number;
  readonly host: string;
  readonly path?: string;
  readonly cookie?: string;
  /** The only root that the client trusts. */
  readonly ca: string;
}

export interface Reply {
  readonly status: number;
  readonly body: string;
  /** Of the server's certificate. */
  readonly serialNumber: string;
}

/** Makes a full handshake each time, and rejects unless the server's chain and name verify. */
export async function getVerified({ address, port, host, path, cookie, ca }: Request): Promise<Reply> {
  const headers = { host, ...(cookie && { cookie }) };
  const request = get({ host: address, port, servername: host, path, headers, ca, agent: false });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  const { serialNumber } = (response.socket as TLSSocket).getPeerCertificate();
  return { status: response.statusCode ?? 0, body: await text(response), serialNumber };
}
