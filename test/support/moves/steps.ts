// The steps of moving the group `shop` to the Gateway `main`.
import { expect } from "../deployer/poll.ts";
import { ruleConfiguration } from "../gateways.ts";

export const ADOPTS = { "albedo.ingress/adopt": "shop" };
export const HAND_OVER = "albedo.ingress/hand-over-to";

export const approval = (token) => ({ metadata: { annotations: { "albedo.ingress/approve": token } } });

/** The ListenerRuleConfiguration that stands for the annotations of `oidc`. */
export function loginConfiguration() {
  const authenticateOIDCConfig = {
    issuer: "https://idp.example",
    authorizationEndpoint: "https://idp.example/authorize",
    tokenEndpoint: "https://idp.example/token",
    userInfoEndpoint: "https://idp.example/userinfo",
    secret: { name: "login" },
  };
  return ruleConfiguration("login", { actions: [{ type: "authenticate-oidc", authenticateOIDCConfig }] });
}

/** Waits until the Gateway's status matches, and gives its message. */
export async function says(gateways, pattern, name = "main") {
  const message = () => gateways.message("Gateway", name, "Programmed");
  await expect.poll(message).toMatch(pattern);
  return message();
}

export async function heldToken(gateways) {
  return /approve=(\w+)/.exec(await says(gateways, /approve=\w+/))[1];
}

export async function approve(gateways) {
  await gateways.site.patch("Gateway", "main", approval(await heldToken(gateways)));
}

/** What still shows that the ALB was a group's, or that a move is under way. */
export async function tracesOfGroup(site) {
  const bindings = await site.cluster.list("TargetGroupBinding");
  const ingresses = await site.cluster.list("Ingress");
  const records = (await site.records()).map(({ data }) => data);
  return [
    ...(JSON.stringify(site.aws.state()).match(/"ingress\.k8s\.aws\/\w+":"(?!secret:)[^"]*"/g) ?? []),
    ...bindings.flatMap(({ metadata }) =>
      Object.keys(metadata.labels).filter((it) => it.startsWith("ingress")),
    ),
    ...ingresses.flatMap(({ metadata }) => metadata.finalizers ?? []),
    ...records.flatMap(({ group, record }) => (group === "shop" || /"adoption"/.test(record) ? group : [])),
  ];
}

export function moved(site) {
  return expect.poll(() => tracesOfGroup(site)).toEqual([]);
}
