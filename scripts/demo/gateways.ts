// The demo's steps for Gateways. They run only if the manifests hold one.
import { CONFIGURATION_API, GATEWAY_API, keyOf } from "@albedo/model";
import { installGatewayCrds, readManifests, type KubeObject, type Sandbox } from "@albedo/sandbox";
import { uniq } from "es-toolkit";
import { inProject } from "../support/project.ts";
import { heading, say } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import { showingCalls } from "./calls.ts";
import type { Sample } from "./ingresses.ts";
import { podsAreReady } from "./steps.ts";

export const GATEWAY_FLAGS = {
  "feature-gates": "ALBGatewayAPI=true",
  "import-tls-secrets": "true",
  // The simulated ALBs apply a rule at once, and the default would only make the demo wait.
  "propagation-delay": "1s",
};

const KINDS = ["Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"];

interface Conditions {
  readonly conditions?: readonly Readonly<Record<"type" | "status" | "reason" | "message", string>>[];
}

interface GatewayObject {
  readonly metadata: { readonly namespace: string; readonly name: string };
  readonly spec?: {
    readonly hostnames?: readonly string[];
    readonly listeners?: readonly { readonly hostname?: string }[];
  };
  readonly status?: Conditions & {
    readonly parents?: readonly Conditions[];
    readonly addresses?: readonly { readonly value: string }[];
  };
}

/** Whether the object is of the Gateway API, or configures it. */
export function isForGateways({ apiVersion }: KubeObject): boolean {
  return [GATEWAY_API, CONFIGURATION_API].some((group) => apiVersion.startsWith(`${group}/`));
}

export async function installGateways({ cluster }: Sandbox): Promise<void> {
  await installGatewayCrds(cluster);
  await cluster.apply(await readManifests(inProject("examples/gateway/class.yaml")));
}

/** `isPending` is also true of an object that has no status yet. */
async function listStates({
  cluster,
}: Sandbox): Promise<{ line: string; isPending: boolean; problems: string[] }[]> {
  const lists = KINDS.map(async (kind) =>
    (await cluster.list<GatewayObject>(kind)).map(({ metadata, status = {} }) => {
      const conditions = (status.parents ?? [status]).flatMap((it) => it.conditions ?? []);
      const failing = conditions.filter((it) => it.status !== "True");
      const state = failing[0]?.reason ?? "Programmed";
      return {
        line: `${kind} ${keyOf(metadata)}  ${state}  ${status.addresses?.[0]?.value ?? ""}`.trimEnd(),
        isPending: conditions.length === 0 || state === "Pending",
        problems: uniq(failing.map(({ message }) => message)),
      };
    }),
  );
  return (await Promise.all(lists)).flat();
}

/** The apps must have been applied. Returns whether every object is programmed. */
export async function deployGateways(sandbox: Sandbox, objects: readonly KubeObject[]): Promise<boolean> {
  const { aws, cluster } = sandbox;
  const names = (objects as readonly GatewayObject[]).flatMap(({ spec }) => [
    ...(spec?.hostnames ?? []),
    ...(spec?.listeners ?? []).flatMap(({ hostname }) => hostname ?? []),
  ]);
  if (names.length > 0) aws.network.addCertificate({ names: uniq(names) });
  await showingCalls(sandbox, async () => {
    await until("the pods", () => podsAreReady(sandbox));
    await cluster.apply(objects);
    await until(
      "the Gateways and routes. Albedo gives a status only to the Gateways of its classes, such as alb, and to their routes",
      async () => !(await listStates(sandbox)).some(({ isPending }) => isPending),
    );
  });

  say();
  const states = await listStates(sandbox);
  for (const { line, problems } of states) {
    say(`  ${line}`);
    for (const message of problems) say(`    ${message}`);
  }
  return states.every(({ problems }) => problems.length === 0);
}

/** One request for each rule of the Gateways' ALBs that matches only on plain hosts, paths and headers. */
export function samplesOfGateways({ aws }: Pick<Sandbox, "aws">): Sample[] {
  const { loadBalancers, targetGroups } = aws.state();
  const grpc = targetGroups.filter((it) => it.ProtocolVersion === "GRPC").map((it) => it.TargetGroupArn);
  const rules = loadBalancers
    .filter(({ tags }) => "gateway.k8s.aws.alb/stack" in tags)
    .flatMap(({ DNSName = "", listeners }) =>
      listeners.flatMap(({ Port = 0, rules: own }) => own.map((rule) => ({ ...rule, DNSName, Port }))),
    );
  return rules.flatMap(({ DNSName, Port: port, Conditions: conditions = [], Actions = [] }): Sample[] => {
    const [host] = conditions.flatMap((it) => it.HostHeaderConfig?.Values ?? []);
    const [path] = conditions.flatMap((it) => it.PathPatternConfig?.Values ?? []);
    const headers = conditions.flatMap(({ HttpHeaderConfig: it }) =>
      it?.HttpHeaderName && it.Values?.[0] ? [[it.HttpHeaderName, it.Values[0]] as const] : [],
    );
    if (!path || conditions.length > headers.length + (host ? 2 : 1)) return [];
    const isGrpc = grpc.includes(Actions.at(-1)?.ForwardConfig?.TargetGroups?.[0]?.TargetGroupArn);
    return [
      {
        hostname: DNSName.toLowerCase(),
        port,
        host: host?.replace("*", "x"),
        // The sandbox's pods have the method Echo in every gRPC service.
        path: path.replace(/\*$/, isGrpc ? "Echo" : ""),
        protocol: isGrpc ? "GRPC" : undefined,
        headers: Object.fromEntries(headers),
      },
    ];
  });
}

export async function deleteGateways(sandbox: Sandbox): Promise<void> {
  const list = (): Promise<GatewayObject[]> => sandbox.cluster.list<GatewayObject>("Gateway");
  const isHeld = ({ status }: GatewayObject): boolean =>
    status?.conditions?.some(({ reason }) => reason === "Held") ?? false;
  heading("Deleting the Gateways");
  await showingCalls(sandbox, async () => {
    for (const { metadata } of await list()) await sandbox.cluster.delete("Gateway", keyOf(metadata));
    await until("the deletion", async () => (await list()).every(isHeld));
  });
  for (const { metadata } of await list())
    say(`  ${keyOf(metadata)} stays, because its ALB has deletion protection.`);
}
