export interface Limit {
  /** Calls that share a name share a bucket. */
  readonly name: string;
  readonly burst: number;
  readonly perSecond: number;
}

const elbAccount: Limit = { name: "elb", burst: 40, perSecond: 10 };

/** AWS's published token buckets, for each class of operation. A call takes a token from each in its list. */
export const limits = {
  elbRead: () => [elbAccount],
  elbWrite: () => [elbAccount, { name: "elb/write", burst: 20, perSecond: 3 }],
  elbTargets: () => [elbAccount, { name: "elb/targets", burst: 20, perSecond: 4 }],
  elbIntensive: () => [elbAccount, { name: "elb/intensive", burst: 10, perSecond: 0.2 }],
  ec2Read: (operation) => [{ name: operation, burst: 100, perSecond: 20 }],
  ec2Write: (operation) => [{ name: operation, burst: 50, perSecond: 5 }],
  ec2Tags: (operation) => [{ name: operation, burst: 100, perSecond: 10 }],
  acmRead: (operation) => [{ name: operation, burst: 8, perSecond: 8 }],
  acmImport: (operation) => [{ name: operation, burst: 1, perSecond: 1 }],
  wafList: (operation) => [{ name: operation, burst: 5, perSecond: 5 }],
  wafLookUp: (operation) => [{ name: operation, burst: 1, perSecond: 1 }],
  wafWrite: (operation) => [{ name: operation, burst: 1, perSecond: 0.5 }],
  quotaRead: (operation) => [{ name: operation, burst: 5, perSecond: 5 }],
  taggingRead: (operation) => [{ name: operation, burst: 15, perSecond: 15 }],
  // Shield publishes no rates.
  shield: () => [{ name: "shield", burst: 5, perSecond: 2 }],
} satisfies Record<string, (operation: string) => readonly Limit[]>;

/** Replaces the published buckets of the operations that it matches. */
export interface LimitOverride extends Omit<Limit, "name"> {
  /** The SDK's service id, such as `EC2`. */
  readonly serviceId: string;
  readonly operations: RegExp;
}
