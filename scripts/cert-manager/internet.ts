// Stands in for public DNS and for the way to each ALB. A host gets a loopback address of its own, whose ports 80 and 443
// lead to the sandbox's listeners.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { LOOPBACK, type Sandbox } from "@albedo/sandbox";

const DNS_PORT = 8053;
export const DNS_SERVER = `${LOOPBACK}:${DNS_PORT}`;

const HEADER_BYTES = 12;
const TYPE_A = 1;
const FLAGS = { found: 0x8580, noSuchName: 0x8583 };

export class Internet {
  readonly #aws: Sandbox["aws"];
  readonly #addresses = new Map<string, string>();
  readonly #udp = createSocket("udp4");
  readonly #servers: Server[] = [];

  constructor(aws: Sandbox["aws"]) {
    this.#aws = aws;
  }

  /** cert-manager asks over UDP, and Pebble over TCP, where each message has its length in front. */
  async start(): Promise<void> {
    this.#udp.on("message", (query, from) => this.#udp.send(this.#answer(query), from.port, from.address));
    await once(this.#udp.bind(DNS_PORT, LOOPBACK), "listening");
    await this.#listen(LOOPBACK, DNS_PORT, (socket) =>
      socket.on("data", (framed: Buffer) => {
        const answer = this.#answer(framed.subarray(2));
        socket.write(Buffer.concat([Buffer.from([0, answer.length]), answer]));
      }),
    );
  }

  /** What a user or ExternalDNS does once the Ingress has a hostname. Gives the host's address. */
  async point(host: string, albHostname: string): Promise<string> {
    const address = `127.0.1.${this.#addresses.size + 1}`;
    this.#addresses.set(host, address);
    for (const port of [80, 443]) {
      await this.#listen(address, port, (client) => {
        const url = this.#aws.listenerUrl(albHostname, port);
        if (!url) return void client.destroy();
        const listener = connect(Number(new URL(url).port), LOOPBACK).on("error", () => client.destroy());
        client.on("close", () => listener.destroy());
        client.pipe(listener).pipe(client);
      });
    }
    return address;
  }

  close(): void {
    this.#udp.close();
    for (const server of this.#servers) server.close();
  }

  async #listen(address: string, port: number, serve: (socket: Socket) => void): Promise<void> {
    const server = createServer((socket) => serve(socket.on("error", () => socket.destroy())));
    this.#servers.push(server);
    await once(server.listen(port, address), "listening");
  }

  /** Repeats the question, and adds an A record if that is what it asks for. RFC 1035, section 4.1, has the format. */
  #answer(query: Buffer): Buffer {
    const labels: string[] = [];
    let at = HEADER_BYTES;
    for (let length = query.readUInt8(at); length > 0; length = query.readUInt8(at)) {
      labels.push(query.toString("ascii", at + 1, at + 1 + length));
      at += 1 + length;
    }
    const address = this.#addresses.get(labels.join(".").toLowerCase());
    const octets = query.readUInt16BE(at + 1) === TYPE_A ? address?.split(".").map(Number) : undefined;
    const reply = Buffer.from(query.subarray(0, at + 5)).fill(0, 6, HEADER_BYTES);
    reply.writeUInt16BE(address ? FLAGS.found : FLAGS.noSuchName, 2);
    if (!octets) return reply;
    reply.writeUInt16BE(1, 6);
    const [sameName, internetClass, noCaching] = [
      [0xc0, HEADER_BYTES],
      [0, 1],
      [0, 0, 0, 0],
    ];
    const record = [...sameName, 0, TYPE_A, ...internetClass, ...noCaching, 0, octets.length, ...octets];
    return Buffer.concat([reply, Buffer.from(record)]);
  }
}
