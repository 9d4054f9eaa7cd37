// One host's certificate, from before the first issuance until after a renewal.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { landingOf, readManifests, type KubeObject, type Sandbox } from "@albedo/sandbox";
import { inProject } from "../support/project.ts";
import { heading } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import { getVerified, type Reply } from "./client.ts";
import type { Internet } from "./internet.ts";

export interface Scenario {
  /** The namespace, and the first label of the host. */
  readonly name: string;
  readonly annotations: Readonly<Record<string, string>>;
}

export const SCENARIOS: readonly Scenario[] = [
  { name: "default-solver", annotations: { "albedo.ingress/compact": "true" } },
  {
    name: "edit-in-place",
    annotations: {
      "acme.cert-manager.io/http01-edit-in-place": "true",
      "alb.ingress.kubernetes.io/target-type": "instance",
    },
  },
];

export interface Surroundings extends Pick<Sandbox, "aws" | "cluster"> {
  readonly internet: Internet;
  /** The ACME server's root certificate. */
  readonly root: string;
}

interface Ingress {
  readonly metadata: { readonly annotations: Readonly<Record<string, string>> };
  readonly status: { readonly loadBalancer: { readonly ingress?: readonly { readonly hostname: string }[] } };
}

const PATIENCE = { patienceMs: 180_000, pollMs: 250 };
const LOGIN = {
  "alb.ingress.kubernetes.io/auth-type": "cognito",
  "alb.ingress.kubernetes.io/auth-idp-cognito": JSON.stringify({
    userPoolARN: "arn:aws:cognito-idp:us-west-2:123456789012:userpool/us-west-2_shop",
    userPoolClientID: "shop",
    userPoolDomain: "shop",
  }),
};

/** The example, with a login, in a namespace and on a host of its own. */
async function manifestsOf({ name, annotations }: Scenario): Promise<KubeObject[]> {
  const example = JSON.stringify(await readManifests(inProject("examples/cert-manager/shop.yaml")));
  return (JSON.parse(example.replaceAll('"certified.', `"${name}.`)) as KubeObject[]).map((object) => {
    if (object.kind === "Namespace") return { ...object, metadata: { name } };
    const added = object.kind === "Ingress" && {
      annotations: { ...object.metadata.annotations, ...LOGIN, ...annotations },
    };
    const nodePort = object.kind === "Service" && { spec: { ...(object.spec as object), type: "NodePort" } };
    return { ...object, ...nodePort, metadata: { ...object.metadata, namespace: name, ...added } };
  });
}

/** Throws at the first thing that is wrong. */
export async function run(scenario: Scenario, { aws, cluster, internet, root }: Surroundings): Promise<void> {
  const { name } = scenario;
  const host = `${name}.example.com`;
  const waitFor = (what: string, isTrue: () => boolean | Promise<boolean>): Promise<void> =>
    until(`${what} (${name})`, isTrue, PATIENCE);
  const ingress = (): Promise<Ingress | undefined> => cluster.get<Ingress>("Ingress", `${name}/shop`);
  const state = async (): Promise<string | undefined> =>
    /"state":"(\w+)"/.exec((await ingress())?.metadata.annotations["albedo.ingress/status"] ?? "")?.[1];
  const serialInSecret = async (): Promise<string> => {
    const secret = await cluster.get<{ data: Record<string, string> }>("Secret", `${name}/shop-tls`);
    return new X509Certificate(atob(secret?.data["tls.crt"] ?? "")).serialNumber;
  };

  await cluster.apply(await manifestsOf(scenario));
  let hostname = "";
  await waitFor("a hostname", async () => {
    hostname = (await ingress())?.status.loadBalancer.ingress?.[0]?.hostname ?? "";
    return hostname !== "";
  });
  const plain = async (): Promise<number> => (await aws.request(hostname, { host })).status;
  assert.equal(
    aws.listenerUrl(hostname, 443),
    undefined,
    "There is an HTTPS listener before any certificate.",
  );
  assert.equal(await plain(), 301, "Port 80 does not redirect before the first certificate.");
  assert.equal(await state(), "Progressing");
  heading(`${name}: the ALB has a hostname and no certificate. DNS now points at it.`);

  const address = await internet.point(host, hostname);
  const secure = (cookie?: string): Promise<Reply> => getVerified({ address, host, cookie, ca: root });
  const arn = async (): Promise<string | undefined> =>
    (await aws.request(hostname, { host, port: 443 })).certificateArn;
  const isClean = (): boolean =>
    !aws
      .state()
      .targetGroups.some(({ tags }) =>
        new RegExp(`^${name}/.*cm-acme`).test(tags["ingress.k8s.aws/resource"] ?? ""),
      );
  await waitFor("the state Ready", async () => (await state()) === "Ready");
  const [first, firstArn] = [await secure(), await arn()];
  assert.equal(first.serialNumber, await serialInSecret());
  assert.equal(first.status, 302, "A client that has not logged in is not sent to the login.");
  assert.equal(landingOf(await secure(aws.sessionCookie())), "shop");
  await waitFor("the challenge's target group to go", isClean);
  heading(`${name}: issued. The chain verifies against the ACME server's root, and the login is in force.`);

  // This is how `cmctl renew` asks for a renewal.
  const issuing = { type: "Issuing", status: "True", reason: "ManuallyTriggered", message: "" };
  const status = { conditions: [issuing] };
  await cluster.patch("Certificate", `${name}/shop-tls`, { status }, { subresource: "status" });
  let [handshakes, afterRenewal] = [0, 0];
  const states = new Set<string | undefined>();
  const deadline = performance.now() + PATIENCE.patienceMs;
  while (afterRenewal < 20 || !isClean()) {
    assert.ok(performance.now() < deadline, `Gave up waiting for the renewal (${name}).`);
    const reply = await secure(aws.sessionCookie());
    assert.equal(landingOf(reply), "shop");
    assert.equal(await plain(), 301, "Port 80 stopped redirecting during the renewal.");
    handshakes++;
    states.add(await state());
    if (reply.serialNumber !== first.serialNumber) afterRenewal++;
    await sleep(50);
  }
  assert.equal((await secure()).serialNumber, await serialInSecret());
  assert.ok(firstArn);
  assert.equal(await arn(), firstArn, "The renewal has another ARN.");
  await waitFor("the state Ready", async () => (await state()) === "Ready");
  heading(
    `${name}: renewed into the same ARN. None of ${handshakes} handshakes failed meanwhile, and the Ingress was ${[...states].join(" or ")}.`,
  );
}
