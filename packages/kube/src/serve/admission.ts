// The admission protocol. A handler can patch or warn but never refuse, and a request whose handler fails is allowed.
import type { IncomingMessage } from "node:http";
import { createServer, type Server } from "node:https";
import type { Logger } from "../logger.ts";

/** An update carries two versions of an object, each of up to 3 MiB. */
const LONGEST_BODY_BYTES = 7 * 2 ** 20;
const REQUEST_TIMEOUT_MS = 10_000;

export interface AdmissionRequest<Raw> {
  readonly uid: string;
  readonly namespace: string;
  readonly object: Raw;
  readonly oldObject?: Raw | null;
}

/** A JSON Patch operation. `add` also replaces what is there. */
export interface Addition {
  readonly op: "add";
  readonly path: string;
  readonly value: unknown;
}

export interface Advice {
  readonly patch?: readonly Addition[];
  readonly warnings?: readonly string[];
  /** If present, the request is refused with this message. */
  readonly refusal?: string;
}

export type Handler = (request: AdmissionRequest<object>) => Promise<Advice>;

type Reply = readonly [status: number, body: object];

/** The server fails every handshake until `setSecureContext` gives it a certificate. */
export function admissionServer(
  handlers: ReadonlyMap<string, Handler>,
  { demandsClientCertificate }: { demandsClientCertificate: boolean },
  log: Logger,
): Server {
  const answer = async (message: IncomingMessage): Promise<Reply> => {
    const path = message.url?.split("?")[0] ?? "";
    const handler = handlers.get(path);
    if (!handler) return [404, { message: `Use one of: ${[...handlers.keys()].join(", ")}.` }];
    if (message.method !== "POST") return [405, { message: "Use POST." }];
    const body = await bodyOf(message);
    if (body === undefined) return [413, { message: `The body is over ${LONGEST_BODY_BYTES} bytes.` }];
    const request = requestIn(body);
    if (!request) return [400, { message: "The body is not an AdmissionReview of a namespaced object." }];

    const {
      patch = [],
      warnings,
      refusal,
    } = await handler(request).catch((error: Error): Advice => {
      log.error(`The webhook let a request through unchanged. ${error.message}`, { path });
      return {};
    });
    const response = {
      uid: request.uid,
      allowed: refusal === undefined,
      ...(refusal !== undefined && { status: { code: 403, message: refusal } }),
      warnings,
      ...(patch.length > 0 && {
        patchType: "JSONPatch",
        patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
      }),
    };
    return [200, { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response }];
  };

  const options = {
    requestCert: demandsClientCertificate,
    handshakeTimeout: REQUEST_TIMEOUT_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // Longer than the API server keeps an idle connection. A request on a closing connection would miss its patch.
    keepAliveTimeout: 120_000,
  };
  return createServer(options, (message, response) => {
    answer(message).then(
      ([status, body]) =>
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
      () => response.destroy(),
    );
  });
}

/** Undefined if the body is too long. The excess is read and dropped, so that the client gets to see the answer. */
async function bodyOf(message: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of message as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length <= LONGEST_BODY_BYTES) chunks.push(chunk);
  }
  return length <= LONGEST_BODY_BYTES ? Buffer.concat(chunks).toString() : undefined;
}

function requestIn(body: string): AdmissionRequest<object> | undefined {
  try {
    const { request } = JSON.parse(body) as { request: AdmissionRequest<object | null> };
    const { uid, namespace, object } = request;
    const isWhole =
      typeof uid === "string" && typeof namespace === "string" && /^[a-z0-9-]+$/.test(namespace);
    return isWhole && object ? { ...request, object } : undefined;
  } catch {
    return undefined;
  }
}
