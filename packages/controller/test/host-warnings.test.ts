import { expect, test } from "vitest";
import { albClass, built, member, path, service, settings } from "../../model/test/fixtures.ts";
import { warnAboutIngress } from "../src/sources/ingress/warnings.ts";

const HOST = "shop.example.com";

test("the webhook learns from the record which namespace had a host first", async () => {
  // The taker's name sorts first, so it would own the host if both asked at once.
  const [taker, owner] = ["a", "b"].map((namespace) => member("app", {}, { namespace, host: HOST }));
  const services = ["a", "b"].map((namespace) => service("web", {}, { namespace }));
  const { accepted, hosts } = built([taker, owner], { services, after: built([owner], { services }) });
  const warningsWith = async (record) => {
    const inputs = {
      settings,
      view: { service: (namespace) => services.find((it) => it.namespace === namespace) },
      ingresses: { all: () => [taker, owner], classSources: () => ({ ingressClasses: [albClass] }) },
      podBackends: { current: async () => ({ services: services.slice(0, 1), ingresses: [taker] }) },
      records: { peek: () => record },
    };
    const serving = (text) => ({
      metadata: { uid: taker.uid, namespace: "a", name: "app", annotations: taker.annotations },
      spec: { ingressClassName: "alb", rules: [{ host: HOST, http: { paths: [path(text)] } }] },
    });
    const request = { namespace: "a", object: serving("/new"), oldObject: serving("/app") };
    return (await warnAboutIngress(inputs, request)).warnings.join();
  };
  const told = "belongs to namespace b, which had it first";
  expect(await warningsWith({ accepted, unownedHosts: hosts.unownedHosts() })).toContain(told);
  expect(await warningsWith(undefined)).not.toContain(told);
});
