import { realClock, type Clock } from "@albedo/clock";
import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { memoize } from "es-toolkit";
import { ownCredentials, type Credentials } from "./credentials.ts";
import { CredentialsError, required, toAwsError, type AwsError } from "./errors.ts";
import { HttpHandler } from "./http-handler.ts";
import { limits, type Limit, type LimitOverride } from "./limits.ts";
import { isWrite, operations, type Input, type OperationName, type Output } from "./operations.ts";
import { credentialsOf, type Role } from "./roles.ts";
import { priorities, Scheduler, type Priority } from "./scheduler.ts";
import { services, type ServiceName } from "./services.ts";
import type { Share } from "./tenant-queue.ts";

export interface AwsOptions {
  readonly region: string;
  readonly clock?: Clock;
  readonly transport?: AwsTransport;
  /** By the SDK's service id. */
  readonly endpoints?: Readonly<Record<string, string>>;
  readonly limitOverrides?: readonly LimitOverride[];
  /** Runs just before each write is sent. It stops the write by throwing. */
  beforeWrite?(): void;
  onCall?(call: CallResult): void;
  /** Overrides the priority of every call. */
  readonly priority?: Priority;
}

/** Sees each call first, and either answers it or passes it on to AWS with `send`. The preview supplies one. */
export interface AwsTransport {
  answer(operation: OperationName, input: () => object, send: SendToAws, role?: Role): Promise<object>;
}

export type SendToAws = (input: () => object) => Promise<object>;

/** On whose behalf a call is made. */
export interface Caller {
  readonly priority: Priority;
  readonly share?: Share;
  readonly role?: Role;
}

/** One attempt at a call. */
export interface CallResult {
  readonly serviceId: string;
  readonly operation: OperationName;
  readonly seconds: number;
  readonly error?: AwsError;
  /** Set on the last attempt: the totals since the first attempt was sent. */
  readonly whole?: { readonly seconds: number; readonly retries: number };
}

/** The controller's own account, or that of an assumed role. AWS limits the call rate of each account separately. */
interface Account {
  readonly scheduler: Scheduler;
  readonly client: (service: ServiceName) => STSClient;
  usedAt: number;
}

/** Longer than the default drift interval, so that a role which is still in use is not assumed again at each sweep. */
const UNUSED_ROLE_MS = 15 * 60_000;
const THROTTLED_ATTEMPTS = 8;
const ATTEMPTS = 3;
const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 3000;

/** Makes every AWS call. It paces and retries the calls, and gives their errors advice on the fix. */
export class Aws {
  readonly clock: Clock;
  readonly #options: AwsOptions;
  readonly #http: HttpHandler;
  readonly #sts: STSClient;
  readonly #own: Account;
  readonly #assumed = new Map<string, Account>();
  /** The calls that are waiting for their turn, for a reply or for a retry. */
  readonly #open = new Set<{ readonly account: Account; readonly priority: Priority }>();

  constructor(options: AwsOptions) {
    this.clock = options.clock ?? realClock;
    this.#options = options;
    this.#http = new HttpHandler(this.clock);
    const config = {
      region: options.region,
      endpoint: options.endpoints?.["STS"],
      requestHandler: this.#http,
    };
    const credentials = ownCredentials(this.clock, config);
    this.#own = this.#newAccount(credentials);
    this.#sts = new STSClient({ ...config, credentials });
  }

  /** The ARN of the controller's own role or user. IAM always allows this call, so `operations` does not list it. */
  async callerArn(): Promise<string> {
    const { Arn } = await this.#sts.send(new GetCallerIdentityCommand());
    return required(Arn, "the caller's ARN");
  }

  /** Whether any call at this priority or a more urgent one is still open, under any role. */
  hasOpenCalls(priority: Priority): boolean {
    return [...this.#open].some((call) => priorities.indexOf(call.priority) <= priorities.indexOf(priority));
  }

  /** `input` is not called until the call is about to be sent, so a batch can grow while it waits. */
  call<Name extends OperationName>(
    operation: Name,
    input: () => Input<Name>,
    caller: Caller,
  ): Promise<Output<Name>> {
    const send: SendToAws = (sent) => {
      const call = { account: this.#accountOf(caller.role), priority: caller.priority };
      this.#open.add(call);
      return this.#sendWithRetries(call.account, operation, sent, caller).finally(() => {
        this.#open.delete(call);
        call.account.usedAt = this.clock.monotonic();
      });
    };
    const reply = this.#options.transport?.answer(operation, input, send, caller.role) ?? send(input);
    return reply as Promise<Output<Name>>;
  }

  close(): void {
    for (const { scheduler } of [this.#own, ...this.#assumed.values()]) scheduler.close();
    this.#http.close();
  }

  #newAccount(credentials: Credentials): Account {
    const client = memoize((service: ServiceName) => this.#newClient(service, credentials));
    return { scheduler: new Scheduler(this.clock), client, usedAt: 0 };
  }

  #accountOf(role: Role | undefined): Account {
    if (!role) return this.#own;
    const key = JSON.stringify([role.arn, role.externalId]);
    const known = this.#assumed.get(key);
    if (known) return known;
    const busy = new Set(Array.from(this.#open, ({ account }) => account));
    for (const [other, it] of this.#assumed)
      if (!busy.has(it) && this.clock.monotonic() - it.usedAt > UNUSED_ROLE_MS) this.#assumed.delete(other);
    const account = this.#newAccount(credentialsOf(this.clock, role, this.#sts));
    this.#assumed.set(key, account);
    return account;
  }

  async #sendWithRetries(
    account: Account,
    operation: OperationName,
    input: () => object,
    caller: Caller,
  ): Promise<object> {
    const { service, Command } = operations[operation];
    const buckets = this.#limitsOf(operation);
    const secondsSince = (time: number): number => (this.clock.monotonic() - time) / 1000;
    let firstStartedAt: number | undefined;
    for (let attempt = 1; ; attempt++) {
      const priority = this.#options.priority ?? caller.priority;
      const endTurn = await account.scheduler.turn(service, buckets, priority, caller.share);
      const startedAt = this.clock.monotonic();
      const calledAt = (firstStartedAt ??= startedAt);
      const report = (error?: AwsError): void => {
        const isLast = !error || attempt >= attemptsAfter(error);
        const seconds = secondsSince(startedAt);
        const whole = isLast ? { seconds: secondsSince(calledAt), retries: attempt - 1 } : undefined;
        this.#options.onCall?.({ serviceId: services[service].id, operation, seconds, error, whole });
      };
      try {
        const command = new (Command as new (input: unknown) => object)(input());
        const output = await account.client(service).send(command as never);
        report();
        // Each parsed string is a view into the whole reply, so caching one string would keep the reply in memory.
        return structuredClone(output);
      } catch (cause) {
        const error = toAwsError(operation, cause as Error);
        report(error);
        if (error.throttled) account.scheduler.throttled(buckets);
        if (attempt >= attemptsAfter(error)) throw error;
      } finally {
        endTurn();
      }
      await this.clock.sleep(Math.random() * Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** attempt));
    }
  }

  #limitsOf(operation: OperationName): readonly Limit[] {
    const { service, limit } = operations[operation];
    const overrides = (this.#options.limitOverrides ?? [])
      .filter((it) => it.serviceId === services[service].id && it.operations.test(operation))
      .map((it) => ({ ...it, name: `${it.serviceId}:${it.operations.source}` }));
    return overrides.length > 0 ? overrides : limits[limit](operation);
  }

  /** The SDK's clients have no common type, but they all have the members of STS's client that are used here. */
  #newClient(service: ServiceName, credentials: Credentials): STSClient {
    const { id, Client } = services[service];
    const client = new Client({
      region: this.#options.region,
      endpoint: this.#options.endpoints?.[id],
      // The SDK's own retries would bypass the scheduler, and repeat writes that are not idempotent.
      maxAttempts: 1,
      // By default the SDK assembles its middleware again for each call.
      cacheMiddleware: true,
      requestHandler: this.#http,
      credentials,
    }) as unknown as STSClient;
    // This middleware runs last before the socket. Any earlier, fetching credentials could delay the write by seconds.
    client.middlewareStack.add(
      (next, { commandName = "" }) =>
        (args) => {
          if (isWrite(commandName)) this.#options.beforeWrite?.();
          return next(args);
        },
      { step: "deserialize", priority: "low" },
    );
    return client;
  }
}

function attemptsAfter(error: AwsError): number {
  if (error.throttled) return THROTTLED_ATTEMPTS;
  // Before the next attempt, the SDK drops expired credentials and corrects for clock skew.
  if (error instanceof CredentialsError) return ATTEMPTS;
  // A write that got no clear answer may have taken effect, so it is repeated only after a new read and plan.
  return error.refused || isWrite(error.operation) ? 1 : ATTEMPTS;
}
