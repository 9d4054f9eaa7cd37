import { expect, test } from "vitest";
import { parse, nameOf } from "../src/sources/ingress/annotations/read.ts";
import { annotationReference, assignGroups, projectIngressClassParams } from "../src/index.ts";
import { built, ingress, ingressClass, member, results, settings, warnings } from "./fixtures.ts";

const NOTE = { "albedo.ingress/approve": "abc" };
const parameters = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "shop" };
const ofShop = projectIngressClassParams({ metadata: { name: "shop" }, spec: { group: { name: "shop" } } });

function governing(ingresses, ingressClasses) {
  const groups = assignGroups({ ingresses, ingressClasses, ingressClassParams: [ofShop] }, settings);
  return groups.get("shop").classes?.map(({ name }) => name);
}

test.each(annotationReference.filter(({ scope }) => scope === "class"))(
  "$name has a valid example",
  (row) => {
    expect(parse(nameOf(row.name), row.example)).toHaveProperty("value");
  },
);

test("a class that names a group governs it, even with no member of its own", () => {
  const classes = [
    ingressClass("alb", { annotations: NOTE }),
    ingressClass("shared", { parameters, annotations: NOTE }),
  ];
  expect(governing([member("a")], classes)).toEqual(["shared"]);
  expect(governing([member("a")], [classes[0], ingressClass("shared", { parameters })])).toBeUndefined();
});

test("the members' classes govern a group that no class names, also by the legacy annotation", () => {
  const classes = ["other", "alb", "unused"].map((name) => ingressClass(name, { annotations: NOTE }));
  const members = [
    member("a", {}, { className: "other" }),
    member("b", { "kubernetes.io/ingress.class": "alb" }, { className: undefined }),
  ];
  expect(governing(members, classes)).toEqual(["alb", "other"]);
});

test.each([
  ["albedo.ingress/allowed-hosts", "the class does not have albedo.ingress/attach"],
  ["albedo.ingress/aprove", "Did you mean albedo.ingress/approve?"],
  ["albedo.ingres/approve", "Did you mean albedo.ingress/approve?"],
  ["alb.ingress.kubernetes.io/scheme", "it is on an IngressClass"],
])("%s on a class is a warning that names the class", (name, text) => {
  const result = built([ingress("a")], { classes: [ingressClass("alb", { annotations: { [name]: "*" } })] });
  expect(results(result)).toEqual({ a: "accepted" });
  expect(warnings(result)).toEqual([expect.stringMatching(/^IngressClass alb, /)]);
  expect(warnings(result)[0]).toContain(text);
});

test("a class's annotation on an Ingress is a warning", () => {
  const result = built([ingress("a", { "albedo.ingress/allowed-hosts": "a.test" })]);
  expect(warnings(result)).toEqual([expect.stringContaining("Move it to the IngressClass.")]);
});
