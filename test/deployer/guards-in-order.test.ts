// The order in which guards are added and removed, also when AWS refuses a call.
import { afterEachWrite, answer, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  BROKEN,
  certificate,
  deny,
  FROM_OFFICE,
  group,
  HTTPS,
  OFFICE,
  ownGroup,
  PATIENT,
  PRIVATE,
  PUBLIC,
  settle,
} from "../support/guards.ts";
import { app, backend, ingress, oidc, secret } from "../support/manifests.ts";

test("a deny rule is not deleted before the new CIDRs", async ({ bareSite: site }) => {
  await site.deploy(
    app("web"),
    ingress(
      "main",
      { "/admin": backend("deny", "use-annotation") },
      { "actions.deny": deny },
      { defaultBackend: backend("web") },
    ),
  );
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, { path: "/admin" }));
  site.aws.faults.inject({ operation: "RevokeSecurityGroupIngress" });
  await site.apply(ingress("main", {}, OFFICE, { defaultBackend: backend("web") }));
  await settle(site);
  expect(outcomes).toHaveLength(1);
});

test("a login is not dropped before the new security group", async ({ bareSite: site }) => {
  const tls = certificate(site);
  await site.deploy(app("web"), secret("hush"), ingress("main", { "/": "web" }, { ...oidc(site), ...tls }));
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, HTTPS));
  await site.apply(
    ingress("main", { "/": "web" }, { ...tls, ...ownGroup(group(site, "strict", 443, "192.0.2.0/24")) }),
  );
  site.aws.faults.inject({ operation: "SetSecurityGroups" });
  await settle(site);
  expect(outcomes).toHaveLength(1);
});

test("in a retry, a refused rule on a new port does not remake the listener", async ({ bareSite: site }) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  site.aws.faults.inject({
    operation: /^(Create|Modify)Rule$/,
    when: (input) => JSON.stringify(input).includes("/cursed"),
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  await site.apply(member("one", { "/cursed": "web" }, { "listen-ports": '[{"HTTP":81}]' }));
  await site.hasEvent("one", /RefusedByAws/);
  await site.clock.sleep(600_000);
  site.mark();
  await site.clock.sleep(600_000);
  expect(new Set(site.writes().map(({ operation, error }) => `${operation} ${error}`))).toEqual(
    new Set(["CreateRule ValidationError"]),
  );
});

test("in a retry, wider CIDRs are not granted without the deny rule that goes with them", async ({
  bareSite: site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, OFFICE));
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () =>
    answer(site, hostname, { path: "/admin", sourceAddress: "203.0.113.7" }),
  );
  const lift = site.aws.faults.inject({
    operation: "AuthorizeSecurityGroupIngress",
    error: { code: "RulesPerSecurityGroupLimitExceeded", message: "No.", status: 400 },
  });
  await site.apply(
    ingress(
      "main",
      { "/admin": backend("deny", "use-annotation"), "/": "web" },
      { "actions.deny": deny, "inbound-cidrs": "192.0.2.0/24,203.0.113.0/24" },
    ),
  );
  await site.hasEvent("main", /RefusedByAws/);
  await settle(site);
  lift();
  await site.reaches("main", "Ready");
  expect(outcomes).toEqual(["refused", 403]);
});

test("a redirect that AWS refuses is blamed on the member that sets it, although it does not use that port", async ({
  bareSite: site,
}) => {
  const tls = certificate(site);
  await site.deploy(app("web"), member("secure", { "/a": "web" }, tls), member("plain", { "/b": "web" }));
  site.aws.faults.inject({
    operation: "ModifyListener",
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  await site.annotate("secure", { "ssl-redirect": "443" });
  await site.hasEvent("secure", /^Warning RefusedByAws: /);
  await site.reaches("plain", "Ready");
});

const FROM_OFFICE_ONLY = {
  "conditions.vault": JSON.stringify([{ field: "source-ip", sourceIpConfig: { values: ["192.0.2.0/24"] } }]),
};

test.for([
  ["moves to another group", { "group.name": "other" }, "web"],
  ["is replaced", PRIVATE, "web"],
  ["has a staged backend", {}, "broken"],
])("a new source condition holds while the Ingress %s", async ([, change, rest], { bareSite: site }) => {
  await site.start({ "auto-approve": "true", ...PATIENT });
  const before = ingress("main", { "/admin": "vault", "/": "web" }, PUBLIC);
  await site.deploy(app("vault"), app("web"), before);
  const hostname = await site.hostname("main");
  const annotations = { ...PUBLIC, ...FROM_OFFICE_ONLY, ...change };
  await site.apply(app("broken", BROKEN), ingress("main", { "/admin": "vault", "/": rest }, annotations));
  await settle(site);
  expect(await answer(site, hostname, { path: "/admin" })).toBe("web");
  expect(await answer(site, hostname, { path: "/admin", ...FROM_OFFICE })).toBe("vault");
});

test("a deleted member's rules go before the CIDRs that it set", async ({ bareSite: site }) => {
  const bank = member("bank", { "/bank": "vault" }, OFFICE);
  await site.deploy(app("vault"), app("web"), bank, member("shop", { "/shop": "web" }));
  const hostname = await site.hostname("shop");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, { path: "/bank" }));
  await site.delete("Ingress", "bank");
  await expect.poll(() => answer(site, hostname, { path: "/shop" })).toBe("web");
  expect(outcomes).not.toContain("vault");
});

test("an edit made while the record is lost lands beside an invalid sibling", async ({ bareSite: site }) => {
  await site.deploy(app("old"), app("new"), member("one", { "/a": "old" }), member("two", { "/b": "new" }));
  await site.stop();
  await site.loseRecords();
  await site.apply(member("one", { "/a": "new" }), member("two", { "/b": "new" }, { scheme: "sideways" }));
  await site.start();
  await expect.poll(() => site.lands("one", "/a")).toBe("new");
  expect(await site.lands("one", "/b")).toBe("new");
});

test("a member whose redirect is refused on a sibling's port goes back to its previous version", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    member("one", { "/a": "web" }, certificate(site)),
    member("two", { "/b": "web" }),
  );
  const error = { code: "InvalidLoadBalancerAction", message: "No.", status: 400 };
  site.aws.faults.inject({ operation: "ModifyListener", error });
  await site.annotate("one", { "ssl-redirect": "443" });
  await site.reaches("one", "Invalid");
  await site.annotate("two", { "listen-ports": '[{"HTTP":8080}]' });
  await expect
    .poll(() =>
      site
        .loadBalancer()
        .listeners.map(({ Port }) => Port)
        .toSorted(),
    )
    .toEqual([443, 8080]);
});

test("CIDRs are not widened while the rules that must change first cannot be read", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/admin": "web" }, { "inbound-cidrs": "192.0.2.0/24" }));
  await site.stop();
  await site.apply(ingress("main", { "/public": "web" }, { "inbound-cidrs": "0.0.0.0/0" }));
  const lift = site.aws.faults.inject({ operation: "DescribeRules" });
  site.mark();
  await site.start();
  await site.clock.sleep(30_000);
  expect(site.written()).toEqual([]);
  lift();
  await site.reaches("main", "Ready");
  expect(site.written()).toContain("AuthorizeSecurityGroupIngress");
});
