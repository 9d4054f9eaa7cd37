// What the controller makes of a real API server's restarts, refusals and namespace deletions.
import { startApiProxy } from "@albedo/sandbox";
import { expect, onTestFinished } from "vitest";
import { test } from "../support/fixture.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";

const member = (name, routes) => ingress(name, routes, { "group.name": "shared" });

test("edits made across an API server restart and a compacted history arrive", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/a": "web" }));
  site.mark();
  await site.cluster.compact();
  await site.deploy(ingress("main", { "/a": "web", "/b": "web" }));
  expect(site.written()).toEqual(["CreateRule"]);
});

test("an Ingress that is replaced during a watch gap keeps the newer object's routes", async ({ site }) => {
  const proxy = await startApiProxy(site.cluster.kubeconfig);
  onTestFinished(() => proxy.close());
  await site.start({ kubeconfig: proxy.kubeconfig });
  const group = { "group.name": "shared" };
  await site.deploy(
    app("old"),
    app("new"),
    ingress("main", { "/": "old" }, group),
    ingress("gone", { "gone.example.com/": "old" }, { ...group, "group.order": "-1" }),
  );

  proxy.cut();
  for (const name of ["main", "gone"]) {
    await site.patch("Ingress", name, { metadata: { finalizers: null } });
    await site.delete("Ingress", name);
  }
  await site.apply(ingress("main", { "/": "new" }, group));
  await site.cluster.compact();
  site.mark();
  proxy.restore();

  await site.reaches("main", "Ready");
  await site.swept();
  expect(await site.lands("main", "/", { host: "gone.example.com" })).toBe("new");
  expect(site.written()).not.toContain("DeleteLoadBalancer");
  await site.stop();
});

test("a Secret that may not be read is its Ingress's problem, until RBAC allows it by name", async ({
  site,
}) => {
  const { cluster, namespace } = site;
  const rbac = (kind, name, rest) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind,
    metadata: { name },
    ...rest,
  });
  const grant = (kind, name, rules) => [
    rbac(kind, name, { rules }),
    rbac(`${kind}Binding`, name, {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name },
      subjects: [{ kind: "ServiceAccount", name: "default", namespace }],
    }),
  ];
  const core = ["configmaps", "events", "namespaces", "nodes", "pods", "services"];
  await cluster.apply(
    grant("ClusterRole", "all-but-secrets", [
      { apiGroups: [""], resources: core, verbs: ["*"] },
      {
        apiGroups: ["networking.k8s.io", "discovery.k8s.io", "elbv2.k8s.aws"],
        resources: ["*"],
        verbs: ["*"],
      },
    ]),
  );
  await site.apply(secret("hunter"), app("web"));
  await site.start({ kubeconfig: await cluster.kubeconfigFor(namespace, "default") });
  const group = { "group.name": "shared" };
  await site.apply(ingress("locked", { "/locked": "web" }, { ...group, ...oidc(site) }));
  await site.deploy(ingress("open", { "/open": "web" }, group));
  await site.hasEvent("locked", new RegExp(`Add "${namespace}/login" to the Helm value oidcSecrets`));

  const rule = {
    apiGroups: [""],
    resources: ["secrets"],
    resourceNames: ["login"],
    verbs: ["list", "watch"],
  };
  await site.apply(grant("Role", "login", [rule]));
  await site.reaches("locked", "Ready");
  expect(await site.lands("locked", "/locked", { tls: true })).toBe(302);
});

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
