import { describe, expect, test } from "vitest";
import { buildStack, decodeVersions } from "../src/index.ts";
import { alb, built, errors, facts, member, settings } from "./fixtures.ts";
import { siteSource, siteStack } from "./sites.ts";

describe("a source that is not Ingress", () => {
  const build = (sites, after, live = []) => {
    const accepted = decodeVersions(siteSource, JSON.parse(JSON.stringify(after?.accepted ?? {})));
    return buildStack(siteStack(sites), settings, { facts, live, accepted });
  };
  const blog = { name: "blog", pages: { "/*": "blog" }, settings: { tags: { team: "blog" }, shield: true } };
  const docs = { name: "docs", order: -1, pages: { "/docs": "docs" }, settings: { tags: { tier: "web" } } };
  const pagesIn = ({ spec }) => spec.listeners[0].rules.map(({ actions }) => actions[0].body);

  test("has its members' settings merged, and their routes put in its own order", () => {
    const result = build([blog, docs]);
    expect(result.spec.loadBalancer).toMatchObject({ tags: { team: "blog", tier: "web" }, shield: true });
    expect(pagesIn(result)).toEqual(["docs", "blog"]);
  });

  test.each([
    {
      edit: { settings: { shield: false } },
      says: 'Site web/docs, shield: shield is "false" on Site web/docs but "true" on Site web/blog. Give both the same value, or move this Site',
    },
    { edit: { settings: { sslRedirect: 443 } }, says: "Add port 443, or remove sslRedirect." },
    { edit: { ports: [{ port: 443, protocol: "HTTPS" }] }, says: "no Site there names a certificate" },
    { edit: { settings: { tags: { "sites.example.com/stack": "x" } } }, says: "is reserved" },
  ])("keeps the recorded version of a bad edit, and says in its own words: $says", ({ edit, says }) => {
    const result = build([blog, { ...docs, ...edit, pages: { "/docs": "edited" } }], build([blog, docs]));
    expect(Object.fromEntries(result.results)).toEqual({
      "web/Site/blog": "accepted",
      "web/Site/docs": "retained",
    });
    expect(pagesIn(result)).toEqual(["docs", "blog"]);
    expect(errors(result)).toEqual([expect.stringContaining(says)]);
    expect(JSON.stringify(result.diagnostics.map(({ ingress: _, ...rest }) => rest))).not.toMatch(
      /ingress|annotation/i,
    );
  });

  test("has a change of scheme held until its own command approves it", () => {
    const site = { ...blog, settings: { scheme: "internet-facing" } };
    const held = build([site], build([blog]), [alb()]);
    const [{ token, message }] = held.holds;
    expect(message).toContain(`sitectl approve web/Site/blog ${token}`);
    const approved = build([{ ...site, approvals: [token] }], held, [alb()]);
    expect([held, approved].map(({ spec }) => spec.loadBalancer.scheme)).toEqual([
      "internal",
      "internet-facing",
    ]);
  });
});

// A record holds the hash of this text for a version that AWS refused. Another text would make an upgrade retry it.
test("an Ingress's version is stored with its keys in the released order, and its annotations as written", () => {
  const annotations = {
    "listener-attributes.HTTP-80": "routing.http.response.server.enabled=0",
    scheme: " internal",
  };
  const { accepted } = built([member("a", annotations, { rules: [] })]);
  expect(JSON.stringify(accepted["ns/a"])).toBe(
    `{"ingress":"ns/a","uid":"uid-a","order":0,"claims":${JSON.stringify(annotations)},` +
      '"ports":[{"port":80,"protocol":"HTTP"}],"rules":[],"targetGroups":[]}',
  );
});
