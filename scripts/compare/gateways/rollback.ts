// Albedo changes what LBC built, and then hands it back.
import type { Call, Sandbox } from "@albedo/sandbox";
import { heading } from "../../support/terminal.ts";
import { moveAllToLbc, type Handover } from "../relay.ts";
import { keyOf, type Probe } from "../traffic.ts";
import { built } from "./objects.ts";
import { DEPARTING, editRoutes, probesOf } from "./scenario.ts";
import { expectHitless, expectServed, keepState, operationsOf, type Stage } from "./stage.ts";

const STACK_TAG = "gateway.k8s.aws.alb/stack";

export async function undoLbcsWork({ sandbox, relay, findings }: Stage): Promise<void> {
  heading("Albedo undoes add-ons that LBC set, and deletes the Gateways that were held");
  const { cluster } = sandbox;
  const spec = { wafV2: null, shieldConfiguration: null };
  await cluster.patch("LoadBalancerConfiguration", "shop/public", { spec });
  for (const gateway of await cluster.list("Gateway", { namespace: DEPARTING }))
    await cluster.delete(gateway.kind, keyOf(gateway));
  relay.probes = probesOf(sandbox);
  await findings.expectNoneSoon("leftovers", () => leftovers(sandbox));
}

async function leftovers({ aws, cluster }: Sandbox): Promise<string[]> {
  const { loadBalancers, targetGroups, securityGroups } = aws.state();
  const { webAclArn, protection } = loadBalancers.find(({ tags }) => tags[STACK_TAG] === "shop/public") ?? {};
  const { annotations = {} } = (await cluster.get("Gateway", "shop/public"))?.metadata ?? {};
  const objects = await Promise.all(
    ["Gateway", "TargetGroupBinding"].map((kind) => cluster.list(kind, { namespace: DEPARTING })),
  );
  return [
    ...(webAclArn ? ["the web ACL"] : []),
    ...(protection ? ["Shield's protection"] : []),
    ...["wafv2", "shield"]
      .map((it) => `gateway.k8s.aws.addon.${it}`)
      .filter((key) => annotations[key] !== "false"),
    ...objects.flat().map((it) => `${it.kind} ${keyOf(it)}`),
    ...[...loadBalancers, ...targetGroups, ...securityGroups].flatMap(({ tags: { [STACK_TAG]: stack } }) =>
      stack?.startsWith(`${DEPARTING}/`) ? `an AWS resource of ${stack}` : [],
    ),
  ];
}

export async function rollBack(stage: Stage): Promise<void> {
  const { sandbox, relay, findings } = stage;
  heading("Albedo adds a rule to two routes, and LBC takes back with no renumbering");
  relay.probes.push(...(await editRoutes(sandbox, "search")));
  await expectServed(stage, "edit");
  const bare = await handBack(stage, "bare-rollback");
  findings.note(`requests that went astray, of ${bare.requests}`, bare.misses);

  heading("The same again, after `albedo move` has renumbered the rules");
  await relay.start(stage.albedo);
  relay.probes.push(...(await editRoutes(sandbox, "reviews")));
  await expectServed(stage, "second-edit");
  // Some of the scenario's routes have errors on purpose.
  await moveAllToLbc(sandbox, ["--accept-changes"]);
  findings.expectNone("listeners with gaps between their priorities", withGaps(sandbox));
  await relay.idle();
  expectHitless(findings, await handBack(stage, "rollback"));
}

function withGaps({ aws }: Sandbox): string[] {
  return aws
    .state()
    .loadBalancers.flatMap(({ LoadBalancerName, listeners }) =>
      listeners.flatMap(({ Port, rules }) =>
        rules.every(({ IsDefault, Priority }, at) => IsDefault || Priority === String(at + 1))
          ? []
          : `${LoadBalancerName}:${Port}`,
      ),
    );
}

async function handBack(stage: Stage, name: string): Promise<Handover> {
  const { sandbox, relay, findings } = stage;
  const { loadBalancers } = sandbox.aws.state();
  // A listener's or rule's ARN has the name of its ALB. A write that names no ALB may affect any.
  const mayAffect = ({ operation, input }: Call, { gateway }: Probe): boolean => {
    const text = JSON.stringify(input);
    const named = loadBalancers.find((it) => text.includes(`/${it.LoadBalancerName}/`));
    return !operation.endsWith("Tags") && (!named || named.tags[STACK_TAG] === gateway);
  };
  const handover = await relay.handOver(stage.lbc, built, mayAffect);
  findings.note("AWS writes", operationsOf(handover));
  await keepState(stage, name);
  return handover;
}
