import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const member = (name, routes, annotations = {}) =>
  ingress(name, routes, { "group.name": "shared", ...annotations });
const recordText = async (site) => (await site.records())[0].data.record;

async function rewriteRecord(site, change) {
  const [{ metadata, data }] = await site.records();
  const record = change(data.record);
  await site.cluster.patch("ConfigMap", `${metadata.namespace}/${metadata.name}`, { data: { record } });
  return record;
}

test("an unreadable entry costs no sibling its last accepted version, and is kept until it is replaced", async ({
  site,
}) => {
  const one = (routes) => member("one", routes, { "ssl-policy": "ELBSecurityPolicy-2016-08" });
  await site.deploy(app("web"), one({ "/a": "web" }), member("two", { "/b": "web" }));
  await site.stop();
  for (const name of ["one", "two"]) await site.annotate(name, { scheme: "sideways" });
  const damaged = await rewriteRecord(site, (text) => text.replace('"ssl-policy"', '"no-longer-known"'));
  const { "test/one": entry, "test/two": sibling } = JSON.parse(damaged).accepted;
  site.mark();
  await site.start();
  await site.swept();
  expect(site.written()).toEqual([]);

  await site.deploy(member("three", { "/c": "web" }));
  const saved = JSON.parse(await recordText(site));
  expect(saved.accepted).toEqual({ "test/two": sibling, "test/three": expect.anything() });
  expect(JSON.parse(saved.unreadable.accepted["test/one"])).toEqual(entry);
  expect(await site.lands("one", "/a")).toBe("web");

  await site.annotate("one", { scheme: null });
  await expect.poll(() => recordText(site)).not.toContain("unreadable");
});

const DAMAGES = [
  {
    damage: "of a later release",
    restart: true,
    change: (text) => text.replace('"version":1', '"version":2'),
  },
  { damage: "that is cut short", restart: false, change: (text) => text.slice(0, 100) },
];

test.for(DAMAGES)(
  "a record $damage stops all but targets until it is deleted (restart: $restart)",
  async ({ change, restart }, { site }) => {
    const multiCluster = { "multi-cluster-target-group": "true" };
    await site.deploy(
      app("a"),
      app("b"),
      app("c"),
      member("one", { "/a": "a" }, multiCluster),
      member("two", { "/b": "b" }),
      member("three", { "/c": "c" }),
    );
    if (restart) await site.stop();
    const text = await rewriteRecord(site, change);
    site.mark();
    if (restart) await site.start();
    for (const name of ["one", "two"]) await site.hasEvent(name, /^Warning RecordUnreadable/);

    await site.apply(member("two", { "/b": "b", "/new": "a" }));
    await site.delete("Ingress", "three");
    await site.swept();
    for (const name of ["a", "b", "c"]) await site.apply(app(name, { replicas: 2 }));
    await site.swept();
    expect(site.written()).toEqual(["RegisterTargets", "RegisterTargets", "RegisterTargets"]);
    expect(await recordText(site)).toBe(text);

    const { state, problems } = await site.status("one");
    expect(state).toBe("Held");
    const [, namespace, name] = /kubectl -n (\S+) delete configmap (\S+)$/.exec(problems[0].message);
    await site.cluster.delete("ConfigMap", `${namespace}/${name}`);
    await site.isGone("three");
    await site.reaches("two", "Ready");
    expect(await site.lands("two", "/new")).toBe("a");
  },
);
