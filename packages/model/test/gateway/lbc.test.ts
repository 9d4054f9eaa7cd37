// What LBC 3.5.0 was seen to build in `npm run compare`. Any difference here would hold a takeover.
import { describe, expect, test } from "vitest";
import { outputSpec } from "../../src/index.ts";
import {
  backendRef,
  built,
  configuredBy,
  errors,
  gateway,
  grant,
  httpRoute,
  inNamespace,
  lands,
  loadBalancerConfiguration,
  objectsOf,
  ruleConfiguration,
  service,
  warnings,
  withMetadata,
} from "./fixtures.ts";

const ip = { settings: { defaultTargetType: "ip" } };
const servicesOf = ({ spec }) => spec.targetGroups.map(({ backend }) => backend.service);
const closed = ruleConfiguration("closed", {
  actions: [{ type: "fixed-response", fixedResponseConfig: { statusCode: 410 } }],
});
const closing = (...backendRefs) => ({ backendRefs, filters: [configuredBy("closed")] });

describe("a rule that forwards nothing", () => {
  test.each([
    ["whose weights are all 0", { backendRefs: [backendRef("web", { weight: 0 })] }, 500, ["web"]],
    ["with a fixed response", closing(backendRef("web")), 410, ["web"]],
    [
      "whose configuration is missing",
      { backendRefs: [backendRef("web")], filters: [configuredBy("x")] },
      500,
      [],
    ],
  ])("%s has LBC's target groups", (_, rule, status, expected) => {
    const result = built([gateway(), service("web"), closed, httpRoute("web", { "/": rule })], ip);
    expect([lands(result), servicesOf(result)]).toEqual([status, expected]);
  });

  test("gives its fixed response even if no target group can be built", () => {
    const route = httpRoute("web", { "/": closing(backendRef("web"), backendRef("gone")) });
    const result = built([gateway(), service("web"), closed, route], {
      settings: { defaultTargetType: "instance" },
    });
    expect([lands(result), servicesOf(result), errors(result), warnings(result)]).toEqual([410, [], [], []]);
  });

  test("keeps its target group while the route is paused, but not without the grant", () => {
    const route = httpRoute("web", { "/": closing(backendRef("web", { namespace: "other" })) });
    const paused = withMetadata(route, { annotations: { "albedo.ingress/paused": "true" } });
    const common = [gateway(), closed, inNamespace("other", service("web"))];
    const granted = inNamespace("other", grant("HTTPRoute", "ns"));
    const after = built([...common, granted, route], ip);
    expect(servicesOf(built([...common, granted, paused], { ...ip, after }))).toEqual(["web"]);
    expect(servicesOf(built([...common, paused], { ...ip, after }))).toEqual([]);
  });
});

test("empty sourceRanges give a security group with no rule", () => {
  const configuration = loadBalancerConfiguration("none", { sourceRanges: [], enableICMP: true });
  const { spec } = built([gateway("main", undefined, { configuration: "none" }), configuration]);
  expect(spec.securityGroup).toMatchObject({ inbound: [], icmpSources: [] });
});

test.each([
  ["ns/Gateway/main", 8080, [8080]],
  ["ns/Gateway/main", 8081, [8080, 8081]],
  ["ns/shop", 8080, [8080, 8080]],
])("a binding of %s with health checks on %i lists the ports %j", (stackId, healthPort, expected) => {
  const [{ backend }] = built([gateway(), service("web"), httpRoute("web", { "/": "web" })], ip).spec
    .targetGroups;
  const inboundRules = ["traffic", healthPort].map((port) => ({ source: "sg-1", protocol: "tcp", port }));
  const { networking } = outputSpec(
    { stackId, backend, inboundRules },
    objectsOf([service("web")]).services[0],
  );
  expect(networking.ingress.map(({ ports }) => ports[0].port)).toEqual(expected);
});
