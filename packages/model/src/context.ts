import type { Problem } from "./diagnostic.ts";
import type { FactReader, LiveLoadBalancer } from "./facts.ts";
import type { Group } from "./groups.ts";
import type { Ingress, Service } from "./objects.ts";
import type { TargetGroupIdOf } from "./resolve/target-group-ids.ts";
import type { SecretLookup } from "./secrets.ts";
import type { Settings } from "./settings.ts";
import type { IngressKey } from "./spec.ts";

/** What every step of one group's build may look at. */
export interface Context {
  readonly group: Group;
  readonly waiting: ReadonlySet<IngressKey>;
  readonly refused: ReadonlySet<IngressKey>;
  readonly newcomers: ReadonlySet<IngressKey>;
  readonly settings: Settings;
  readonly facts: FactReader;
  /** Oldest first. */
  readonly live: readonly LiveLoadBalancer[];
  /** The members that are too large to be read, and why. */
  readonly unread: ReadonlyMap<Ingress, Problem>;
  readonly targetGroupIdOf: TargetGroupIdOf;
  readonly service: (namespace: string, name: string) => Service | undefined;
  readonly secret: (namespace: string, name: string) => SecretLookup;
}
