import { expect, test } from "vitest";
import { built, gateway, gatewayClass, httpRoute, service, withMetadata } from "./fixtures.ts";

function problemsWith(kind, annotations) {
  const manifests = [gatewayClass(), gateway(), service("web"), httpRoute("web", { "/": "web" })];
  const { diagnostics } = built(
    manifests.map((it) => (it.kind === kind ? withMetadata(it, { annotations }) : it)),
  );
  return diagnostics.map(
    ({ severity, code, object, field }) => `${severity} ${code} ${object} ${field.at(-1)}`,
  );
}

test.for([
  ["GatewayClass", "albedo.ingress/host-owners", "a.example.com=ns"],
  ["Gateway", "albedo.ingress/retire-grace", "1h"],
  ["HTTPRoute", "albedo.ingress/share-hosts", "other"],
])("a %s takes %s", ([kind, key, text]) => {
  expect(problemsWith(kind, { [key]: text })).toEqual([]);
});

test.for([
  ["GatewayClass alb", "albedo.ingress/max-rules-per-namespace", "warning UnusedAnnotation"],
  ["GatewayClass alb", "albedo.ingress/host-owner", "warning UnknownAnnotation"],
  ["GatewayClass alb", "albedo.ingress/host-owners", "error InvalidAnnotation"],
  ["Gateway ns/main", "albedo.ingress/share-hosts", "warning UnusedAnnotation"],
  ["HTTPRoute ns/web", "albedo.ingress/retire-grace", "warning UnusedAnnotation"],
  ["HTTPRoute ns/web", "alb.ingress.kubernetes.io/auth-type", "warning UnusedAnnotation"],
])("on %s, %s=5 gets the %s", ([object, key, problem]) => {
  expect(problemsWith(object.split(" ")[0], { [key]: "5" })).toEqual([`${problem} ${object} ${key}`]);
});
