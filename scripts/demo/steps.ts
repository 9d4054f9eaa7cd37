import {
  assignGroups,
  defaultSettings,
  keyOf,
  projectIngress,
  projectIngressClass,
  servicesOf,
  type RawIngress,
  type RawIngressClass,
} from "@albedo/model";
import { runCommand, type KubeObject, type Sandbox } from "@albedo/sandbox";
import { hostsOf, listIngresses, type Sample, type Served } from "./ingresses.ts";
import { heading, say } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import { showingCalls } from "./calls.ts";
import { CONTROLLER_ENV } from "./install.ts";

const ATTRIBUTES = "alb.ingress.kubernetes.io/load-balancer-attributes";
const IDLE_TIMEOUT = "idle_timeout.timeout_seconds";

interface Deployment {
  readonly metadata: { readonly namespace: string; readonly name: string };
  readonly spec: {
    readonly replicas: number;
    readonly template: { readonly metadata: { readonly labels: Record<string, string> } };
  };
  readonly status: { readonly readyReplicas?: number };
}

export async function podsAreReady({ cluster }: Sandbox): Promise<boolean> {
  const deployments = await cluster.list<Deployment>("Deployment");
  return deployments.every(({ spec, status }) => (status.readyReplicas ?? 0) === spec.replicas);
}

/** Returns the Ingresses that Albedo serves. */
export async function deploy(sandbox: Sandbox, objects: readonly KubeObject[]): Promise<Served[]> {
  const { cluster, clusterName } = sandbox;
  const ours = new Set<string>();
  const served = async (): Promise<Served[]> =>
    (await listIngresses(sandbox)).filter(({ key }) => ours.has(key));
  const names = objects.flatMap((it) =>
    it.kind === "Ingress" ? hostsOf(projectIngress(it as RawIngress)) : [],
  );
  if (names.length > 0) sandbox.aws.network.addCertificate({ names: [...new Set(names)] });
  await showingCalls(sandbox, async () => {
    await cluster.apply(objects.filter(({ kind }) => kind !== "Ingress"));
    await until("the pods", () => podsAreReady(sandbox));
    await cluster.apply(objects.filter(({ kind }) => kind === "Ingress"));
    const ingresses = (await listIngresses(sandbox)).map(({ ingress }) => ingress);
    const ingressClasses = (await cluster.list<RawIngressClass>("IngressClass")).map(projectIngressClass);
    for (const { members } of assignGroups(
      { ingresses, ingressClasses },
      { ...defaultSettings, clusterName },
    ).values()) {
      for (const { ingress } of members) ours.add(keyOf(ingress));
    }
    await until("the Ingresses", async () =>
      (await served()).every(({ status }) => (status.state ?? "Progressing") !== "Progressing"),
    );
  });

  say();
  for (const { key, ingress, status } of await listIngresses(sandbox)) {
    const state = ours.has(key) ? status.state : "is not Albedo's: set ingressClassName to alb";
    say(`  ${key}  ${state}  ${ingress.published[0]?.hostname ?? ""}`.trimEnd());
    for (const { message } of status.problems ?? []) say(`    ${message}`);
  }
  if (ours.size === 0) throw new Error("The manifests hold no Ingress or Gateway for Albedo.");
  return served();
}

export async function sendRequests({ aws }: Sandbox, samples: readonly Sample[]): Promise<void> {
  heading("Sending requests through the ALBs");
  for (const { hostname, protocol, ...request } of samples) {
    const { host = hostname, port, path, headers = {} } = request;
    const isSecure = aws.listenerUrl(hostname, port)?.startsWith("https:") ?? false;
    // An ALB takes gRPC only over TLS.
    const spoken = isSecure ? protocol : undefined;
    const outcome = await aws.request(hostname, { ...request, protocol: spoken }).then(
      ({ status, body }) =>
        `${status} from ${/"pod":"([^"]+)"/.exec(body)?.[1]?.replace(/^/, "pod ") ?? "the ALB"}`,
      () => "refused by the ALB's security groups, which do not admit this client",
    );
    const origin = `${isSecure ? "https" : "http"}://${host}${port === (isSecure ? 443 : 80) ? "" : `:${port}`}`;
    const given = Object.entries(headers).map(([name, value]) => ` with ${name}: ${value}`);
    say(`  ${spoken ?? "GET"} ${origin}${path}${given.join("")}  ->  ${outcome}`);
  }
}

async function showPlan(sandbox: Sandbox, key: string, annotations: Record<string, string>): Promise<void> {
  const live = await sandbox.cluster.get<RawIngress>("Ingress", key);
  const metadata = { ...live?.metadata, annotations: { ...live?.metadata?.annotations, ...annotations } };
  const input = JSON.stringify({ ...live, metadata });
  const { stdout, stderr } = await runCommand(sandbox, ["plan", "-f", "-"], { input, env: CONTROLLER_ENV });
  if (!stdout) throw new Error(stderr);
  for (const line of stdout.trimEnd().split("\n")) say(line && `  ${line}`);
}

export async function changeAnAttribute(sandbox: Sandbox, { key, ingress }: Served): Promise<void> {
  const timeout = (): string | undefined =>
    sandbox.aws
      .state()
      .loadBalancers.find(({ DNSName }) => DNSName?.toLowerCase() === ingress.published[0]?.hostname)
      ?.attributes[IDLE_TIMEOUT];
  const annotate = (value: string | null, expected: string | undefined): Promise<void> =>
    showingCalls(sandbox, async () => {
      await sandbox.cluster.patch("Ingress", key, { metadata: { annotations: { [ATTRIBUTES]: value } } });
      await until("the attribute", () => timeout() === expected);
    });
  const [original, before] = [ingress.annotations[ATTRIBUTES], timeout()];
  const seconds = before === "120" ? "180" : "120";

  const edited = [original?.replace(/,\s*$/, ""), `${IDLE_TIMEOUT}=${seconds}`].filter(Boolean).join();

  heading(`Asking albedo plan what ${IDLE_TIMEOUT}=${seconds} on ${key} would do`);
  await showPlan(sandbox, key, { [ATTRIBUTES]: edited });
  heading("Applying it");
  await annotate(edited, seconds);
  heading("Removing it again");
  await annotate(original ?? null, before);
}

export async function scaleUp(sandbox: Sandbox, { key, ingress }: Served): Promise<void> {
  const { cluster } = sandbox;
  const [service = ""] = servicesOf(ingress);
  const selector =
    service &&
    (await cluster.get<{ spec: { selector?: Record<string, string> } }>("Service", service))?.spec.selector;
  const deployment = (await cluster.list<Deployment>("Deployment", { namespace: ingress.namespace })).find(
    ({ spec }) =>
      selector &&
      Object.entries(selector).every(([label, value]) => spec.template.metadata.labels[label] === value),
  );
  if (!deployment) return;
  const healthy = async (): Promise<number> => {
    const { backends = {} } = (await listIngresses(sandbox)).find((it) => it.key === key)?.status ?? {};
    return Object.values(backends).reduce((sum, backend) => sum + backend.healthy, 0);
  };
  const name = service.split("/")[1];
  const targetsArePods = sandbox.aws
    .state()
    .targetGroups.some(
      ({ tags, TargetType }) =>
        TargetType === "ip" && tags["ingress.k8s.aws/resource"]?.startsWith(`${key}-${name}:`),
    );
  const [before, replicas] = [await healthy(), deployment.spec.replicas + 2];

  heading(`Scaling ${keyOf(deployment.metadata)} to ${replicas} pods`);
  await showingCalls(sandbox, async () => {
    await cluster.patch("Deployment", keyOf(deployment.metadata), { spec: { replicas } });
    await until(
      "the new pods",
      async () => (await podsAreReady(sandbox)) && (!targetsArePods || (await healthy()) >= before + 2),
    );
  });
  say(
    targetsArePods
      ? `  healthy targets: ${before} -> ${await healthy()}`
      : "  The targets are nodes, so AWS need not be told.",
  );
}

export async function deleteIngresses(sandbox: Sandbox): Promise<void> {
  heading("Deleting the Ingresses");
  await showingCalls(sandbox, async () => {
    for (const { key } of await listIngresses(sandbox)) await sandbox.cluster.delete("Ingress", key);
    await until("the deletion", async () =>
      (await listIngresses(sandbox)).every(({ status }) => status.state === "Held"),
    );
  });
  for (const { key } of await listIngresses(sandbox))
    say(`  ${key} stays, because its ALB has deletion protection.`);
}

export function showWhatIsLeft({ aws }: Sandbox): void {
  const { loadBalancers, targetGroups, securityGroups } = aws.state();
  const groups = securityGroups.filter(({ tags }) => "elbv2.k8s.aws/cluster" in tags);
  say(
    `  left in AWS: ${loadBalancers.length} ALBs, ${targetGroups.length} target groups, ${groups.length} security groups`,
  );
}
