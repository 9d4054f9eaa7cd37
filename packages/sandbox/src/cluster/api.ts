import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { json, text } from "node:stream/consumers";
import { LOOPBACK } from "../loopback.ts";

export interface ApiAccess {
  readonly port: number;
  readonly certificate: string;
  readonly token: string;
}

interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly [field: string]: unknown;
}

export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
  readonly [field: string]: unknown;
}

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `catch`: turns "not found" into undefined. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

interface Call {
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal;
}

const CALL_TIMEOUT_MS = 60_000;
const MAX_CONNECTIONS = 32;

/** The sandbox's own way to its API server. It shares no code with the controller that it tests. */
export class Api {
  readonly #access: ApiAccess;
  readonly #agent: Agent;

  constructor(access: ApiAccess) {
    this.#access = access;
    this.#agent = new Agent({ keepAlive: true, maxSockets: MAX_CONNECTIONS, ca: access.certificate });
  }

  async call<T>(method: string, path: string, call: Call = {}): Promise<T> {
    return (await json(await this.open(method, path, call))) as T;
  }

  /** The response with its body unread. A status other than success is an ApiError. */
  async open(method: string, path: string, call: Call = {}): Promise<IncomingMessage> {
    const { contentType = "application/json", accept = "application/json" } = call;
    const body = call.body ? JSON.stringify(call.body) : "";
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = {
        accept,
        authorization: `Bearer ${this.#access.token}`,
        "content-type": contentType,
        "content-length": Buffer.byteLength(body),
      };
      const signal = call.signal ?? AbortSignal.timeout(CALL_TIMEOUT_MS);
      const { port } = this.#access;
      request({ host: LOOPBACK, port, method, path, headers, signal, agent: this.#agent }, resolve)
        .on("error", reject)
        .end(body);
    });
    const { statusCode = 0 } = response;
    if (statusCode < 300) return response;
    const isStatus = response.headers["content-type"] === "application/json";
    const message = isStatus ? ((await json(response)) as { message: string }).message : await text(response);
    throw new ApiError(statusCode, message.trim());
  }

  close(): void {
    this.#agent.destroy();
  }
}
