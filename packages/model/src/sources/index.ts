import { trackingKeys, type Ownership } from "../spec/identity.ts";
import type { Settings } from "../spec/settings.ts";
import type { Source } from "../stack/source.ts";
import { servesGateways } from "./gateway/groups.ts";
import { isGatewayStack } from "./gateway/identity.ts";
import { gatewaySource } from "./gateway/source.ts";
import { ingressSource } from "./ingress/source.ts";

/** The sources that are switched on. The resources of any other are left alone, as another controller's. */
export function sourcesFor(settings: Pick<Settings, "featureGates" | "besideLbc">): readonly Source[] {
  return servesGateways(settings) ? [ingressSource, gatewaySource] : [ingressSource];
}

export function ownershipsFor(settings: Pick<Settings, "featureGates" | "besideLbc">): Ownership[] {
  return sourcesFor(settings).map(({ ownership }) => ownership);
}

export function sourceOfStack(id: string): Source {
  return isGatewayStack(id) ? gatewaySource : ingressSource;
}

/** The tags of the sources that are on by default. */
export const OWNERSHIPS: readonly Ownership[] = [ingressSource.ownership];

/** The tag keys that only Albedo may set. */
export const TRACKING_KEYS: readonly string[] = [ingressSource, gatewaySource].flatMap(({ ownership }) =>
  trackingKeys(ownership),
);
