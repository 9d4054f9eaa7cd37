import { realClock, type Clock } from "@albedo/clock";
import type { Certificate } from "./acm/store.ts";
import { Ec2Store } from "./ec2/store.ts";
import { ElbStore } from "./elb/store.ts";
import type { TrustStore } from "./elb/tls.ts";
import { Random } from "./random.ts";
import { defaultAssumed, defaultQuotas, defaultTimings, defaultUnconfirmed } from "./settings.ts";
import type { Assumed, Quotas, Timings, Unconfirmed } from "./settings.ts";
import type { Role } from "./sts.ts";
import { TagIndex } from "./tagging/tag-index.ts";
import type { Tagged } from "./tagging/tag-index.ts";
import { Timers } from "./timers.ts";
import type { Span } from "./timers.ts";
import type { WebAcl } from "./waf.ts";

export interface WorldOptions {
  /** By default, the real clock. */
  readonly clock?: Clock;
  readonly timings?: Partial<Timings>;
  readonly quotas?: Partial<Quotas>;
  readonly unconfirmed?: Partial<Unconfirmed & Assumed>;
  /** Decides ids and the order of shuffled replies. */
  readonly seed?: number;
  /** By default, aws. */
  readonly partition?: string;
}

export interface Resource extends Tagged {
  /** Counts up across the account, and so orders listings. */
  readonly serial: number;
  readonly createdAt: number;
  readonly unseen: Span;
}

/** One account in one region: everything that the services and the data plane share. */
export class World {
  readonly region = "us-west-2";
  readonly accountId = "123456789012";
  readonly partition: string;
  readonly timings: Timings;
  readonly quotas: Quotas;
  readonly unconfirmed: Unconfirmed & Assumed;
  readonly random: Random;
  readonly clock: Clock;
  readonly timers: Timers;
  readonly tagIndex = new TagIndex(this);
  readonly ec2 = new Ec2Store(this);
  readonly elb = new ElbStore(this);

  readonly certificates = new Map<string, Certificate>();
  /** Each with whether listings still have it. */
  readonly deletedCertificates = new Map<Certificate, Span>();
  /** When each import that counts to the yearly quota was made. */
  readonly importTimes: number[] = [];
  readonly trustStores = new Map<string, TrustStore>();
  readonly webAcls = new Map<string, WebAcl>();
  readonly roles = new Map<string, Role>();
  /** The role behind each access key that STS has given out. */
  readonly sessions = new Map<string, Role>();
  hasShield = false;
  /** The services and operations that the region does not offer. */
  readonly notOffered = new Set<string>();

  // All that ELB knows of S3 and of IPAM.
  readonly logBuckets = new Set<string>();
  readonly ipamPools = new Set<string>();

  #callerAccountId: string = this.accountId;
  #serial = 0;

  constructor(options: WorldOptions) {
    this.clock = options.clock ?? realClock;
    this.timers = new Timers(this.clock);
    this.partition = options.partition ?? "aws";
    this.timings = { ...defaultTimings, ...options.timings };
    this.quotas = { ...defaultQuotas, ...options.quotas };
    this.unconfirmed = { ...defaultAssumed, ...defaultUnconfirmed, ...options.unconfirmed };
    this.random = new Random(options.seed ?? 1);
  }

  get callerAccountId(): string {
    return this.#callerAccountId;
  }

  arn(service: string, resource: string): string {
    return `arn:${this.partition}:${service}:${this.region}:${this.#callerAccountId}:${resource}`;
  }

  /** Runs a handler, which never yields, in the account that the access key belongs to. */
  asCaller<T>(accessKeyId: string | undefined, handle: () => T): T {
    this.#callerAccountId = this.sessions.get(accessKeyId ?? "")?.accountId ?? this.accountId;
    try {
      return handle();
    } finally {
      this.#callerAccountId = this.accountId;
    }
  }

  callerOwns({ owner }: Tagged): boolean {
    return owner === this.#callerAccountId;
  }

  begin(delay: keyof Timings & `${string}Ms`): Span {
    const startedAt = this.clock.monotonic();
    const lengthMs = this.timings[delay];
    let running = true;
    return () => (running &&= this.clock.monotonic() - startedAt < Math.min(lengthMs, this.timings[delay]));
  }

  newResource(arn: string): Resource {
    return {
      arn,
      owner: this.#callerAccountId,
      serial: ++this.#serial,
      createdAt: this.clock.now(),
      unseen: this.begin("readAfterWriteMs"),
      tags: new Map(),
    };
  }

  /** False while reads still miss a new resource. */
  isVisible({ unseen }: { readonly unseen: Span }): boolean {
    return !unseen();
  }

  /** For lists whose order AWS is not known to keep. */
  inAnyOrder<T>(items: Iterable<T>): T[] {
    return this.unconfirmed.shufflesValues ? this.random.shuffled(items) : [...items];
  }

  listTags({ tags }: Tagged): { Key: string; Value: string }[] {
    return this.inAnyOrder(tags).map(([Key, Value]) => ({ Key, Value }));
  }
}
