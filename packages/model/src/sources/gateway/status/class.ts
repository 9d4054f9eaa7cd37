// The status of a GatewayClass and of a ListenerRuleConfiguration, and the finalizers of objects that Gateways use.

import type { Problem } from "../../../spec/diagnostic.ts";
import type { SecretNamed } from "../../../spec/secrets.ts";
import { parametersOf, readLoadBalancerConfiguration } from "../configuration/load-balancer.ts";
import { loginOf, readRuleConfiguration } from "../configuration/rule.ts";
import { INVALID_PARAMETERS } from "../fields.ts";
import { CONFIGURATION_API, idOf, type Configuration, type GatewayClass } from "../objects.ts";
import { condition, findCondition, messageOf, updated, type Condition } from "./conditions.ts";

export interface ClassStatus {
  readonly conditions?: readonly Condition[];
  readonly supportedFeatures?: readonly { readonly name: string }[];
}

export interface RuleConfigurationStatus {
  readonly accepted: boolean;
  readonly message: string;
  readonly observedGeneration: number;
}

/** The features whose tests in the API's conformance suite an ALB can pass, sorted by name as the API demands. */
const SUPPORTED_FEATURES = [
  "Gateway",
  "GatewayHTTPListenerIsolation",
  "GatewayPort8080",
  "HTTPRoute",
  "HTTPRouteBackendProtocolWebSocket",
  "HTTPRouteDestinationPortMatching",
  "HTTPRouteMethodMatching",
  "HTTPRouteNamedRouteRule",
  "HTTPRouteParentRefPort",
  "HTTPRoutePortRedirect",
  "HTTPRouteSchemeRedirect",
  "ListenerSet",
  "ReferenceGrant",
].map((name) => ({ name }));

const UNSEEN: Problem = {
  code: INVALID_PARAMETERS,
  field: ["spec", "parametersRef", "namespace"],
  message: "The controller cannot read this namespace, because it runs with --watch-namespace.",
  fix: "Move the LoadBalancerConfiguration to the namespace that it watches.",
};

/** Undefined if the status is to stay as it is. */
export function classStatusOf(
  gatewayClass: GatewayClass,
  configurations: readonly Configuration[],
  before: ClassStatus | undefined,
  now: string,
  watchNamespace?: string,
): ClassStatus | undefined {
  const { generation, parametersRef } = gatewayClass;
  const isUnseen = Boolean(watchNamespace) && (parametersRef?.namespace ?? watchNamespace) !== watchNamespace;
  // Another Albedo may watch the configuration's namespace, and the two would overwrite each other for ever.
  if (isUnseen && findCondition(before?.conditions, "Accepted")?.observedGeneration === generation)
    return undefined;
  const found = isUnseen ? UNSEEN : parametersOf(gatewayClass, { configurations });
  const problem = found && ("code" in found ? found : readLoadBalancerConfiguration(found).error);
  const accepted = problem
    ? condition("Accepted", false, INVALID_PARAMETERS, messageOf(idOf(gatewayClass), problem))
    : condition("Accepted", true, "Accepted", "Albedo serves the Gateways of this class.");
  return {
    conditions: updated(before?.conditions, [accepted], generation, now),
    supportedFeatures: SUPPORTED_FEATURES,
  };
}

/** After a rollback, LBC uses a configuration only if this says that it is accepted. */
export function ruleConfigurationStatusOf(
  configuration: Configuration,
  secret: SecretNamed,
): RuleConfigurationStatus {
  const { value, error } = readRuleConfiguration(configuration);
  const login = value && loginOf(configuration, value, secret);
  const problem: Problem | undefined = login && "code" in login ? login : error;
  const message = problem ? messageOf(idOf(configuration), problem) : "Accepted";
  return { accepted: !problem, message, observedGeneration: configuration.generation };
}

/** LBC's finalizer, which keeps the object for as long as a Gateway uses it. */
export function finalizerInUse({ kind }: GatewayClass | Configuration): string {
  return `${CONFIGURATION_API}/${kind.toLowerCase()}${kind === "GatewayClass" ? "" : "s"}`;
}
