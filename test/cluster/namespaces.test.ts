import { expect } from "vitest";
import { test } from "../support/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const member = (name, routes) => ingress(name, routes, { "group.name": "shared" });

test("a namespace finishes terminating while another namespace's member is broken", async ({ site }) => {
  await site.deploy(app("web"), member("broken", { "/broken": "web" }));
  const doomed = [...app("shop"), member("shop", { "/shop": "shop" })].map((it) => ({
    ...it,
    metadata: { ...it.metadata, namespace: "doomed" },
  }));
  await site.cluster.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "doomed" } },
    ...doomed,
  ]);
  await expect.poll(() => site.lands("broken", "/shop")).toBe("shop");
  await site.annotate("broken", { "listen-ports": "nonsense" });
  await site.reaches("broken", "Invalid");

  await site.cluster.delete("Namespace", "doomed");
  await expect.poll(() => site.cluster.get("Namespace", "doomed"), { timeout: 60_000 }).toBeUndefined();
  expect(JSON.stringify(site.aws.state())).not.toContain("doomed");
  expect(await site.lands("broken", "/broken")).toBe("web");
});
