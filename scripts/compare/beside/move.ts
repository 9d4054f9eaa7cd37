// A group that LBC built moves to Albedo, is edited there, and moves back, under requests.
import type { ApiWrite, KubeObject, Sandbox } from "@albedo/sandbox";
import { difference } from "es-toolkit";
import { untilNone } from "../controllers.ts";
import type { Findings } from "../findings.ts";
import { recordsOf } from "./new-ingress.ts";
import { Requests, type Route } from "./requests.ts";
import { untilAdmitted, type Rig } from "./rig.ts";
import {
  deleteWorkload,
  ingress,
  ready,
  roll,
  rolled,
  served,
  stackOf,
  untilDeleted,
  workload,
} from "./shop.ts";
import { waitFor } from "./wait.ts";

const GROUP = "store";
const MEMBERS = ["account", "site"];
const STAGES = { albedo: ["proving", "adopting", "ended"], lbc: ["renumbering", "releasing", "ended"] };

const OPEN: Route = { path: "/" };
const ANONYMOUS: Route = { path: "/account" };
const LOGGED_IN: Route = { path: "/account", isLoggedIn: true };
const NEW_PATH: Route = { path: "/orders", isLoggedIn: true };

const LOGIN = {
  "auth-type": "oidc",
  "auth-idp-oidc": JSON.stringify({
    issuer: "https://id.example.com",
    authorizationEndpoint: "https://id.example.com/authorize",
    tokenEndpoint: "https://id.example.com/token",
    userInfoEndpoint: "https://id.example.com/user",
    secretName: "oidc",
  }),
};

/** With `hasCrashes`, Albedo is killed at each write, and LBC at each stage of a move. */
export async function testMove(rig: Rig, findings: Findings, hasCrashes: boolean): Promise<void> {
  await rig.startAlbedo();
  const { sandbox, crashes, awsWrites, nlb } = rig;
  const { aws, cluster } = sandbox;
  const shared = { "group.name": GROUP, "certificate-arn": aws.network.addCertificate() };
  /** The OIDC paths, which come before the open path that would match them too. */
  const account = (routes: Record<string, string>, className?: string): KubeObject =>
    ingress("account", routes, { className, annotations: { ...shared, ...LOGIN, "group.order": "1" } });
  const site = (className?: string): KubeObject =>
    ingress("site", { "/": "web" }, { className, annotations: { ...shared, "group.order": "2" } });

  await cluster.apply([...workload("web", 8080), ...workload("api", 7070), ...workload("next", 2000)]);
  await cluster.apply([account({ "/account": "api" }), site()]);
  await served(sandbox, "account");
  await waitFor("both target groups", () => stackOf(sandbox, GROUP).targetGroups.length === 2);
  const hostname = await served(sandbox, "site");
  const early = await cluster.dryRun(site("albedo")).then(
    () => "",
    ({ message }: Error) => message,
  );
  findings.expect("the admission policy refuses class albedo before the move", early.includes("albedo move"));

  const requests = new Requests(sandbox, hostname, [
    [OPEN, "web"],
    [ANONYMOUS, 302],
    [LOGGED_IN, "api"],
    [NEW_PATH, "web"],
  ]);
  const firstKill = crashes.kills.length;
  const step = async (work: () => Promise<void>): Promise<void> => {
    await (hasCrashes ? crashes.during(work) : work());
    await rig.albedo.untilLeading();
  };
  const edit = async (...objects: KubeObject[]): Promise<void> => {
    await cluster.apply(objects);
    await ready(sandbox, ...MEMBERS);
  };
  const move = async (to: keyof typeof STAGES, apps: readonly string[]): Promise<void> => {
    const [before, first] = [await identitiesOf(sandbox), awsWrites.length];
    const [begun, disturbed] = [new Set<string>(), new Set<string>()];
    const onStage = async (write: ApiWrite): Promise<void> => {
      const stage = stageIn(write);
      if (!stage || begun.has(stage)) return;
      begun.add(stage);
      if (hasCrashes) {
        await rig.lbc.untilLeading();
        rig.lbc.kill();
      }
      await Promise.all([nlb.edit(), ...apps.map((name) => roll(sandbox, name))]);
      disturbed.add(stage);
    };
    rig.afterClusterWrite.add(onStage);
    await step(async () => {
      await rig.move([GROUP], to);
      await (to === "albedo" ? ready(sandbox, ...MEMBERS) : untilNone(() => tracesOfAlbedo(sandbox)));
    });
    rig.afterClusterWrite.delete(onStage);
    await nlb.untilApplied();
    for (const name of apps) await rolled(sandbox, name);
    await untilAdmitted(sandbox);

    const made = awsWrites
      .slice(first)
      .filter(
        ({ stack, call }) => stack === GROUP && call.fault !== "hang" && !call.operation.endsWith("Targets"),
      );
    findings.note(
      `--to ${to}: writes to the group, other than of targets`,
      made.map(({ call }) => `${call.operation} by ${call.accessKeyId}`),
    );
    findings.expectNone(
      `--to ${to}: stages with no roll of pods and no edit of the NLB`,
      difference(STAGES[to], [...disturbed]),
    );
    findings.expectNone(
      `--to ${to}: ARNs and DNS names that changed`,
      changed(before, await identitiesOf(sandbox)),
    );
  };

  try {
    const original = await identitiesOf(sandbox);
    await move("albedo", ["web", "api"]);

    // A longer prefix gets an earlier rule, so the OIDC rule of /account is no longer the first.
    const routesTo = (app: string): Record<string, string> => ({
      "/account": app,
      "/account/settings": app,
      "/orders": app,
    });
    await requests.change([NEW_PATH], "api", () => step(() => edit(account(routesTo("api")))));
    const routes = routesTo("next");
    await requests.change([NEW_PATH, LOGGED_IN], "next", () =>
      step(async () => {
        await edit(account(routes));
        await waitFor(
          "the deletion of the old target group",
          () => stackOf(sandbox, GROUP).targetGroups.length === 2,
        );
      }),
    );
    await step(() => edit(account(routes, "albedo"), site("albedo")));
    await step(() => edit(account(routes), site()));
    const priorities = prioritiesOf(sandbox);
    findings.expect(
      `Albedo's edits leave sparse priorities (${priorities.join(", ")})`,
      priorities.some((it, index) => it !== index + 1),
    );

    await move("lbc", ["web", "next"]);
    const lasting = original.filter((it) => !/:(listener-rule|targetgroup)\//.test(it));
    findings.expectNone(
      "ARNs and DNS names of the ALB and its listener that changed",
      difference(lasting, await identitiesOf(sandbox)),
    );
  } finally {
    await requests.stop();
    findings.expectNone(
      `requests that went astray, of ${requests.sent} sent and those worked out after ${requests.judgedWrites} writes`,
      requests.astray,
    );
  }
  const kills = crashes.kills.slice(firstKill).map((it) => it.split(" ").slice(0, 2).join(" a write to "));
  if (hasCrashes) findings.note("kills of Albedo", kills);

  for (const name of MEMBERS) await cluster.delete("Ingress", `shop/${name}`);
  await untilDeleted(sandbox, GROUP);
  for (const name of ["web", "api", "next"]) await deleteWorkload(sandbox, name);
}

/** The stage that a write to a move's request records. */
function stageIn({ method, path, body }: ApiWrite): string | undefined {
  if (!path.endsWith("-move")) return undefined;
  return method === "DELETE" ? "ended" : /\\"stage\\":\\"(\w+)/.exec(body)?.[1];
}

async function identitiesOf(sandbox: Sandbox): Promise<string[]> {
  const { loadBalancers, targetGroups } = stackOf(sandbox, GROUP);
  const listeners = loadBalancers.flatMap((it) => it.listeners);
  const members = await membersOf(sandbox);
  return [
    ...loadBalancers.flatMap((it) => [it.LoadBalancerArn, it.DNSName]),
    ...listeners.flatMap((it) => [it.ListenerArn, ...it.rules.map(({ RuleArn }) => RuleArn)]),
    ...targetGroups.map((it) => it.TargetGroupArn),
    ...members.map(({ metadata, status }) => `${metadata.name} ${JSON.stringify(status)}`),
  ].map(String);
}

function changed(before: readonly string[], after: readonly string[]): string[] {
  return [
    ...difference(before, after).map((it) => `gone: ${it}`),
    ...difference(after, before).map((it) => `new: ${it}`),
  ];
}

function prioritiesOf(sandbox: Sandbox): number[] {
  const rules = stackOf(sandbox, GROUP).loadBalancers[0]?.listeners[0]?.rules ?? [];
  return rules.flatMap(({ IsDefault, Priority }) => (IsDefault ? [] : Number(Priority)));
}

async function membersOf({ cluster }: Sandbox): Promise<KubeObject[]> {
  return (await cluster.list("Ingress")).filter(({ metadata }) => MEMBERS.includes(metadata.name));
}

async function tracesOfAlbedo(sandbox: Sandbox): Promise<string[]> {
  const marked = (await membersOf(sandbox)).filter(({ metadata }) =>
    JSON.stringify([metadata.annotations, metadata["finalizers"]]).includes("albedo.ingress"),
  );
  return [
    ...marked.map(({ metadata }) => `the removal of Albedo's finalizer and status from ${metadata.name}`),
    ...(await recordsOf(sandbox)),
  ];
}
