// A view of a site through the Gateway API.
//
//   const gateways = await withGateways(site);
//   await gateways.deploy(app("web"), gateway("main"), httpRoute("web", { "/": "web" }));
//   expect(await gateways.lands("/")).toBe("web");
import { landingOf } from "@albedo/sandbox";
import { gatewayClass, summary } from "./gateway-manifests.ts";

export * from "./gateway-manifests.ts";

export const GATEWAYS_ON = { "feature-gates": "ALBGatewayAPI=true", "default-target-type": "ip" };

/** Applies the class, and starts a controller with Gateways on unless one runs. */
export async function withGateways(site, flags) {
  site.hasGateways = true;
  await site.cluster.apply(gatewayClass());
  if (!site.controller) await site.start({ ...GATEWAYS_ON, ...flags });
  return new Gateways(site);
}

export class Gateways {
  constructor(site) {
    this.site = site;
  }

  /** Applies, and waits until every Gateway, ListenerSet and route among the objects is programmed. */
  async deploy(...objects) {
    await this.site.apply(...objects);
    for (const { kind, metadata } of objects.flat())
      if (/^(Gateway|ListenerSet|\w+Route)$/.test(kind))
        await this.reaches(kind, metadata.name, { Programmed: "True" });
  }

  /** Those of a route's first parent. None until the status is about the current generation. */
  async conditions(kind, name) {
    const { metadata, status } = (await this.site.get(kind, name)) ?? {};
    const { conditions = [] } = status?.parents?.[0] ?? status ?? {};
    return conditions.some((it) => it.observedGeneration === metadata.generation) ? conditions : [];
  }

  reaches(kind, name, expected) {
    return this.site.poll(async () => summary(await this.conditions(kind, name))).toMatchObject(expected);
  }

  async message(kind, name, type) {
    return (await this.conditions(kind, name)).find((it) => it.type === type)?.message;
  }

  async hostname(name = "main") {
    return (await this.site.get("Gateway", name))?.status?.addresses?.[0]?.value;
  }

  /** The app whose pod answered, or the status if none did. */
  async lands(path = "/", { gateway: name, ...options } = {}) {
    return landingOf(await this.site.aws.request(await this.hostname(name), { path, ...options }));
  }
}
