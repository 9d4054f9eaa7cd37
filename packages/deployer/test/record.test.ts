// records/ holds what a controller wrote in each released format. Add a file for a new format, and never edit one.
import { readFileSync } from "node:fs";
import {
  assignGroups,
  build,
  defaultSettings,
  gatewaySource,
  ingressSource,
  projectIngress,
  route,
} from "@albedo/model";
import { expect, test } from "vitest";
import { decodeRecord, encodeRecord } from "../src/index.ts";

const sample = (name) => readFileSync(new URL(`records/${name}`, import.meta.url), "utf8");
const v1 = sample("v1.json");

test.for([
  "v1.json",
  "v1-optional-parts.json",
  "v1-compaction.json",
  "v1-discovery.json",
  "v1-hosts.json",
  "v1-imports.json",
])("%s opens whole", (name) => {
  expect(JSON.parse(encodeRecord(decodeRecord(sample(name), ingressSource)))).toEqual(
    JSON.parse(sample(name)),
  );
});

test("a Gateway's record opens whole", () => {
  const text = sample("v1-gateway.json");
  const record = decodeRecord(text, gatewaySource);
  expect(record.unreadable).toBeUndefined();
  expect(JSON.parse(encodeRecord(record))).toEqual(JSON.parse(text));
});

test("a version 1 record keeps the routes of members that have since become invalid", () => {
  const { accepted } = decodeRecord(v1, ingressSource);
  const annotations = {
    "kubernetes.io/ingress.class": "alb",
    "alb.ingress.kubernetes.io/group.name": "shop",
    "alb.ingress.kubernetes.io/scheme": "sideways",
  };
  const ingresses = Object.values(accepted).map(({ member, uid }) =>
    projectIngress({ metadata: { namespace: "shop", name: member.split("/")[1], uid, annotations } }),
  );
  const settings = { ...defaultSettings, clusterName: "sandbox" };
  const group = assignGroups({ ingresses, ingressClasses: [] }, settings).get("shop");
  const { spec } = build({ group, settings, accepted, facts: {}, live: [], service() {}, secret() {} });

  const actionsAt = (path) => route(spec, { host: "shop.example.com", port: 443, path }).actions;
  expect(actionsAt("/admin").map(({ type }) => type)).toEqual(["authenticate-oidc", "forward"]);
  expect(actionsAt("/cart")).toMatchObject([{ targets: [{ targetGroup: "shop/front-next:80" }] }]);
  expect(spec.loadBalancer.tags).toEqual({ team: "shop" });
});

test.for([
  { damage: "is cut short", text: v1.slice(0, 500) },
  { damage: "comes from a later release", text: v1.replace('"version": 1', '"version": 2') },
  { damage: "lacks the accepted versions", text: v1.replace('"accepted"', '"other"') },
])("a record that $damage is not trusted", ({ text }) => {
  expect(decodeRecord(text, ingressSource)).toBeUndefined();
});
