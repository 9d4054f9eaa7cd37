import type { Readable } from "node:stream";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { withDeadline } from "./deadline.ts";
import { checkEnvelope } from "./envelope.ts";

type Handle = NodeHttpHandler["handle"];

const CONNECT_DEADLINE_MS = 5000;
const REPLY_DEADLINE_MS = 30_000;

/**
 * The HTTP handler of all SDK clients, including those that the SDK makes to fetch credentials from STS.
 * The SDK's own request timeout ends when the headers arrive, so this one reads the body under the deadline too.
 */
export class Transport {
  readonly #http = new NodeHttpHandler({ connectionTimeout: CONNECT_DEADLINE_MS });

  readonly handle: Handle = (request, { abortSignal } = {}) =>
    withDeadline(
      REPLY_DEADLINE_MS,
      `AWS did not finish answering within ${REPLY_DEADLINE_MS / 1000} s.`,
      async (deadline) => {
        // A call whose credentials came after its own deadline has been reported as failed, and must not be sent.
        const signal = abortSignal?.aborted ? abortSignal : deadline;
        const { response } = await this.#http.handle(request, { abortSignal: signal });
        const chunks: Buffer[] = await (response.body as Readable).toArray();
        const whole = Object.assign(response, { body: Buffer.concat(chunks) });
        checkEnvelope(request, whole);
        return { response: whole };
      },
    );

  close(): void {
    this.#http.destroy();
  }
}
