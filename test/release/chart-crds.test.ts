// The API server drops a field that a CRD lacks, and Albedo ignores one that the model lacks. Both would be silent.
import { isPlainObject, mapValues } from "es-toolkit";
import { afterAll, expect, test, vi } from "vitest";
import { gatewayCrds } from "../support/crds.ts";

const SOURCES = "../../packages/model/src/sources";

// With these shapes, a reader returns the names of its fields in place of their values.
const namesIn = (shapes) => mapValues(shapes, (shape) => shape() ?? null);
const same = (shape) => shape;
const leaf = () => null;
vi.resetModules();
vi.doMock(`${SOURCES}/common/json.ts`, async (original) => ({
  ...(await original()),
  fields: (shapes) => () => namesIn(shapes),
  under: (name, shape) => () => namesIn({ [name]: shape }),
  variant: (tag, shapes) => () => Object.assign({ [tag]: null }, ...Object.values(namesIn(shapes))),
  convert: same,
  // A reader may give each entry as a list, to be able to leave it out.
  listOf: (item) => () => [item()].flat()[0],
  omissible: same,
  optional: same,
  mapOf: () => leaf,
  scalar: () => leaf,
  anyText: leaf,
  someText: leaf,
  textMap: leaf,
}));

afterAll(() => {
  vi.doUnmock(`${SOURCES}/common/json.ts`);
  vi.resetModules();
});

const namesOf = ({ items, properties }) =>
  items ? namesOf(items) : properties ? mapValues(properties, namesOf) : null;

function defaultsIn(schema, path) {
  if (!isPlainObject(schema)) return [];
  const inside = Object.entries(schema).flatMap(([key, each]) => defaultsIn(each, `${path}.${key}`));
  return "default" in schema ? [path.replaceAll(".properties", "")] : inside;
}

const versionsOf = (kind) => gatewayCrds.find(({ spec }) => spec.names.kind === kind).spec.versions;
const specOf = (version) => version.schema.openAPIV3Schema.properties.spec;

test.for([
  ["LoadBalancerConfiguration", "load-balancer.ts", "readLoadBalancerConfiguration"],
  ["TargetGroupConfiguration", "target-group.ts", "readTargetGroupConfiguration"],
  ["ListenerRuleConfiguration", "rule.ts", "readRuleConfiguration"],
])("the CRD of %s has the fields that the model reads", async ([kind, file, reader]) => {
  const module = await import(`${SOURCES}/gateway/configuration/${file}`);
  const { value: read } = module[reader]({ kind, namespace: "shop", name: "web", spec: {} });

  expect(versionsOf(kind).map(({ name }) => name)).toEqual(["v1", "v1beta1"]);
  for (const version of versionsOf(kind)) {
    expect(namesOf(specOf(version))).toEqual(read);
    expect(version.subresources).toEqual({ status: {} });
  }
});

test("no setting that merges has a default, which would outrank the other configuration's value", () => {
  const defaults = (kind) => defaultsIn(specOf(versionsOf(kind)[0]), "spec");

  expect(defaults("LoadBalancerConfiguration")).toEqual([]);
  expect(defaults("TargetGroupConfiguration")).toEqual([
    "spec.targetReference.group",
    "spec.targetReference.kind",
  ]);
});
