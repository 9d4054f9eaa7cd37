// A build with the checks that hold for every input, and the manifests that many tests share.
import { expect } from "vitest";
import { formatDiagnostic } from "../../src/index.ts";
import {
  backendRef,
  built,
  certificate,
  configuredBy,
  gateway,
  HTTP,
  HTTPS,
  loadBalancerConfiguration,
  reread,
  ruleConfiguration,
  service,
} from "./fixtures.ts";

/** An Ingress's terms, and a member's id. A target group's id and the other uses of "group" are taken out first. */
const FOR_INGRESSES =
  /\bgroups?\b|\bIngress(es)?\b|compact|\bmembers?\b|alb\.ingress|\w\/(Gateway|ListenerSet|\w+Route)\//;
const OTHER_GROUPS = /(target|security|those) groups?('s)?|the group (?="|gateway)|\{group:|"[^"]*"/g;

export function messagesOf({ diagnostics, holds }) {
  return [...diagnostics.map(formatDiagnostic), ...holds.map(({ message }) => message)];
}

/** Like `built`. The record must read back unchanged, the next build must change nothing, and messages must suit a Gateway. */
export function checked(manifests, options = {}) {
  const result = built(manifests, options);
  expect(reread(result.accepted)).toEqual(result.accepted);
  const again = built(manifests, { ...options, after: result });
  expect(again.spec).toEqual(result.spec);
  expect(again.accepted).toEqual(result.accepted);
  const misworded = messagesOf(result).filter((it) => FOR_INGRESSES.test(it.replace(OTHER_GROUPS, "")));
  expect(misworded).toEqual([]);
  return result;
}

export const SERVICES = ["web", "api", "other"].map((name) => service(name));
export const to = (...names) => ({ backendRefs: names.map((name) => backendRef(name)) });
export const bornIn = (year, manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, creationTimestamp: `${year}-01-01T00:00:00Z` },
});

/** Gateway `main` with its LoadBalancerConfiguration, which gives port 443 a certificate unless `spec` says otherwise. */
export function configured(spec = {}, listeners = [HTTP, HTTPS], more = {}) {
  const listenerConfigurations = [{ protocolPort: "HTTPS:443", defaultCertificate: certificate("main") }];
  return [
    gateway("main", listeners, { configuration: "alb", ...more }),
    loadBalancerConfiguration("alb", { listenerConfigurations, ...spec }),
  ];
}

export const COGNITO = {
  userPoolArn: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/pool",
  userPoolClientId: "client",
  userPoolDomain: "login",
};
export const OIDC = {
  issuer: "https://id.test",
  authorizationEndpoint: "https://id.test/a",
  tokenEndpoint: "https://id.test/t",
  userInfoEndpoint: "https://id.test/u",
  secret: { name: "oidc" },
};
/** `login` works, and `broken` lacks its Secret. */
export const LOGINS = [
  ruleConfiguration("login", {
    actions: [{ type: "authenticate-cognito", authenticateCognitoConfig: COGNITO }],
  }),
  ruleConfiguration("broken", { actions: [{ type: "authenticate-oidc", authenticateOIDCConfig: OIDC }] }),
];
export const behind = (configuration, name = "web") => ({
  filters: [configuredBy(configuration)],
  ...to(name),
});
export const RETRY = { retry: { attempts: 2 } };
export const TLS = { port: 443 };
