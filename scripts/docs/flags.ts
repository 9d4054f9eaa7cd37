import { defaultSettings, type FeatureGates } from "@albedo/model";
import type { FlagTable } from "../../packages/cli/src/flags/table.ts";
import {
  awsFlags,
  clusterFlags,
  modelFlags,
  processFlags,
  webhookFlags,
} from "../../packages/cli/src/flags/controller.ts";
import { ignoredFlags, ignoredGates } from "../../packages/cli/src/flags/lbc.ts";
import { code, fenced, page, table } from "../support/markdown.ts";
import { chartValues } from "./values.ts";

const sections: Readonly<Record<string, FlagTable>> = {
  "Desired state": modelFlags,
  AWS: awsFlags,
  Kubernetes: clusterFlags,
  Process: processFlags,
  Webhook: webhookFlags,
};

const gateMeanings: Readonly<Record<keyof FeatureGates, string>> = {
  ListenerRulesTagging:
    "Albedo tags listeners and rules. When off, it neither reads nor writes their tags, unless [IAM demands the cluster tag](iam.md#untagged-listeners-and-rules).",
  WeightedTargetGroups: "A forward can have several target groups. Switch it off where AWS lacks that.",
  EndpointsFailOpen: "When no target is on a ready node, those on nodes of unknown state are used.",
  EnableIPTargetType: "The target type `ip` is allowed.",
  SubnetsClusterTagCheck: "Subnet discovery skips the subnets that only other clusters have tagged.",
  SubnetDiscoveryByReachability:
    "If no subnet has a role tag, Albedo uses route tables to tell public subnets from private ones.",
  LBCapacityReservation: "Albedo manages reserved capacity. When off, it neither reads nor writes it.",
  ALBSingleSubnet: "One subnet is enough, in accounts where AWS allows that.",
  EnhancedDefaultBehavior: "Mutual TLS that no Ingress asks for is switched off, whoever set it.",
  EnableDefaultTagsLowPriority: "An annotation's tag wins over the same key in `--default-tags`.",
  ALBGatewayAPI: "Albedo serves [Gateways](gateway.md) too. Beside LBC this has no effect.",
  EnableRGTAPI:
    "Albedo [reads tags in bulk](performance.md#tags) from the Resource Groups Tagging API. When off, it asks ELB for every tag.",
};

export function flagsPage(): string {
  const valueOf = new Map(chartValues().map(({ name, schema }) => [schema["x-flag"], name]));
  const rowsOf = (flags: FlagTable): string[][] =>
    Object.entries(flags).map(([name, flag]) => [
      code(`--${name}`),
      code(valueOf.get(name)),
      flag.required ? "required" : code(flag.default),
      flag.summary,
    ]);
  return page(
    "Flags",
    "packages/cli/src/flags/controller.ts",
    "These flags configure `albedo controller`. With the chart, set the [chart value](values.md) in the second column instead.",
    fenced(
      "sh",
      "albedo controller --cluster-name=prod --default-target-type=ip --default-tags=team=shop,env=prod",
    ),
    "Write booleans as `--flag=false`, lists as `a,b`, and maps as `k=v,k=v`. A flag has the same name and syntax as in " +
      "the AWS Load Balancer Controller (LBC) wherever it means the same. If a flag is unknown or has a bad value, the " +
      "controller stops with a one-line error.",
    ...Object.entries(sections).flatMap(([title, flags]) => [
      `## ${title}`,
      table(["Flag", "Chart value", "Default", "Meaning"], rowsOf(flags)),
    ]),
    "## Feature gates",
    "To change one, pass for example `--feature-gates=ALBSingleSubnet=true`.",
    table(
      ["Gate", "Default", "When on"],
      Object.entries(defaultSettings.featureGates).map(([name, isOn]) => [
        code(name),
        code(String(isOn)),
        gateMeanings[name as keyof FeatureGates],
      ]),
    ),
    "## LBC's other flags and gates",
    "Albedo accepts these, so that you can reuse LBC's arguments, but they have no effect. A warning at start-up lists the ones that you gave.",
    table(
      ["Flag or gate", "Why it has no effect"],
      [
        ...Object.entries(ignoredFlags).map(([name, reason]) => [code(`--${name}`), reason]),
        ...Object.entries(ignoredGates).map(([name, reason]) => [code(name), reason]),
      ],
    ),
  );
}
