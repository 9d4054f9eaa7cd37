// LBC's flags and feature gates that have no effect here. Albedo accepts them, so that LBC's arguments can be reused.
import { defaultSettings, type FeatureGates } from "@albedo/model";
import { Option, type Command } from "commander";
import { boolean, map, type Parser } from "./parsers.ts";

const NO_NLB = "Albedo makes no Network Load Balancers.";
const NO_ACCELERATOR = "Albedo makes no Global Accelerators.";
const NO_ISSUING = "Albedo issues no certificates.";
const PACED = "Work is paced by AWS's call rates; see --aws-api-throttle.";
const RETRIED = "Failed work is retried without limit, at least once a minute.";

/** Why each flag has no effect, by the flag's name. */
export const ignoredFlags: Readonly<Record<string, string>> = {
  "enable-endpoint-slices": "Albedo always reads EndpointSlices.",
  "enable-waf": "Albedo leaves WAF Classic alone.",
  "default-pca-arn": NO_ISSUING,
  "ingress-max-concurrent-reconciles": PACED,
  "targetgroupbinding-max-concurrent-reconciles": PACED,
  "targetgroupbinding-max-exponential-backoff-delay": RETRIED,
  "targetgroupbinding-requeue-duration": "Target health is polled on a schedule of its own.",
  "lb-stabilization-monitor-interval": "A new ALB is polled until it is active.",
  "sync-period": "Use --drift-interval.",
  "aws-max-retries": RETRIED,
  "aws-vpc-tag-key": "LBC ignores it too; use --aws-vpc-tags.",
  "load-balancer-class": NO_NLB,
  "quic-environment-variable-name": NO_NLB,
  "service-max-concurrent-reconciles": NO_NLB,
  "gateway-class-max-concurrent-reconciles": PACED,
  "alb-gateway-max-concurrent-reconciles": PACED,
  "nlb-gateway-max-concurrent-reconciles": NO_NLB,
  "globalaccelerator-max-concurrent-reconciles": NO_ACCELERATOR,
  "globalaccelerator-max-exponential-backoff-delay": NO_ACCELERATOR,
};

export const ignoredGates: Readonly<Record<string, string>> = {
  EnableCertificateManagement: NO_ISSUING,
  IngressPlanAnnotation: "Albedo writes no plan on the Ingress.",
  ALBTargetControlAgent: "Albedo injects no sidecar. Add the agent to the pod yourself.",
  EnableServiceController: NO_NLB,
  ServiceTypeLoadBalancerOnly: NO_NLB,
  NLBHealthCheckAdvancedConfig: NO_NLB,
  NLBSecurityGroup: NO_NLB,
  EnableTCPUDPListener: NO_NLB,
  NLBGatewayAPI: NO_NLB,
  GatewayListenerSet: "With ALBGatewayAPI, ListenerSets are served if their CRD is installed.",
  GlobalAcceleratorController: NO_ACCELERATOR,
};

export interface Gates {
  readonly honoured: FeatureGates;
  /** The names of the other gates that were given. */
  readonly ignored: readonly string[];
}

export const gates: Parser<Gates> = (value) => {
  const defaults = defaultSettings.featureGates;
  const given = Object.entries(map(value)).map(([name, text]) => [name, boolean(text)] as const);
  const ignored = given.map(([name]) => name).filter((name) => !Object.hasOwn(defaults, name));
  const unknown = ignored.find((name) => !Object.hasOwn(ignoredGates, name));
  if (unknown)
    throw new Error(`There is no gate ${unknown}. Use one of: ${Object.keys(defaults).join(", ")}.`);
  const honoured = Object.fromEntries(given.filter(([name]) => !ignored.includes(name)));
  return { honoured: { ...defaults, ...honoured }, ignored };
};

/** Adds the flags, hidden from `--help`. Returns a function that builds one warning about those that were given. */
export function acceptIgnoredFlags(command: Command): (given: Gates) => string | undefined {
  const options = Object.keys(ignoredFlags).map((name) => new Option(`--${name} [value]`).hideHelp());
  for (const option of options) command.addOption(option);
  return ({ ignored }) => {
    const flags = options.filter((option) => command.getOptionValue(option.attributeName()) !== undefined);
    const notes = [
      ...flags.map((option) => `--${option.name()}: ${ignoredFlags[option.name()]}`),
      ...ignored.map((name) => `${name}: ${ignoredGates[name]}`),
    ];
    if (notes.length === 0) return undefined;
    return `These flags and feature gates of LBC have no effect. ${notes.join(" ")}`;
  };
}
