import type { Contribution } from "../../../spec/contribution.ts";
import type { SecretLookup } from "../../../spec/secrets.ts";
import type { DiscoveryContext } from "../../../stack/certificates/discovery.ts";
import type { GatewayListener } from "../listeners.ts";
import type { Referenced } from "../routes/references.ts";
import type { GatewayVersion } from "../version.ts";

/** The objects that one Gateway's members are resolved from. */
export interface GatewayInputs extends Referenced {
  /** Undefined means that the Secret does not exist. With no cluster to ask, give `assumedSecret`. */
  readonly secret: (namespace: string, name: string) => SecretLookup;
}

/** What every step of resolving can read. */
export type GatewayContext = GatewayInputs & DiscoveryContext;

/** What a listener or a route needs to know of the members above it. Each is the valid version, or else the recorded one. */
export interface ChildContext extends GatewayContext {
  readonly parent: GatewayVersion | undefined;
  readonly versionOf: (listener: GatewayListener) => GatewayVersion | undefined;
}

export const NO_ROUTES: Pick<Contribution, "rules" | "targetGroups"> = { rules: [], targetGroups: [] };
