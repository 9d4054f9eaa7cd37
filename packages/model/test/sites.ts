// A second source, which proves that the model and the deployer need no Ingress.
// A site is a plain object: `{ name, settings, ports, order, pages }`. `pages` maps a path to a text or a `{ service }`.
import type { Source, Stack } from "../src/index.ts";

export const siteSource: Source = {
  ownership: {
    stackTag: "sites.example.com/stack",
    resourceTag: "sites.example.com/resource",
    isTargetGroupId: (id) => id.includes("/Site/"),
  },
  recordLabel: "sites.example.com/record",
  words: {
    kind: "Site",
    invalidCode: "InvalidSite",
    conflictCode: "SiteConflict",
    nameOf: (topic) => topic,
    fieldOf: (topic) => [topic],
    member: "Site",
    members: "members",
    useAnotherAlb: "move this Site to another group",
    addCertificate: "add certificates",
    nameSubnets: "list the subnets",
    addHttpsPort: (port) => `add port ${port}`,
    inherited: { declarer: "site", attributes: "its attributes", keepStickiness: "make it sticky" },
  },
  decode: (stored) => stored,
  settingOf: (_key, value) => ({ value }),
};

const idOf = ({ name }) => `web/Site/${name}`;

function targetGroupOf(site, service) {
  return {
    id: `${idOf(site)}-${service}`,
    name: `site-${site.name}-${service}`,
    port: 8080,
    protocol: "HTTP",
    protocolVersion: "HTTP1",
    backend: { namespace: "web", service, port: 80, targetType: "ip", ipAddressType: "ipv4", nodeLabels: {} },
    healthCheck: {
      protocol: "HTTP",
      port: "traffic-port",
      path: "/",
      successCodes: "200",
      intervalSeconds: 15,
      timeoutSeconds: 5,
      healthyThreshold: 2,
      unhealthyThreshold: 2,
    },
    attributes: {},
    tags: {},
  };
}

function resolve(site) {
  const { settings = {}, ports = [{ port: 80, protocol: "HTTP" }], order = 0, pages } = site;
  const draft = {
    member: idOf(site),
    uid: site.name,
    order,
    settings: Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, { value }])),
    ports,
    rules: Object.entries(pages).map(([path, page]) => ({
      field: ["pages", path],
      conditions: [{ field: "path-pattern", values: [path] }],
      action: page.service
        ? { type: "forward", targets: [{ targetGroup: targetGroupOf(site, page.service).id }] }
        : { type: "fixed-response", statusCode: "200", contentType: "text/plain", body: page },
    })),
    targetGroups: Object.values(pages).flatMap(({ service }) =>
      service ? targetGroupOf(site, service) : [],
    ),
  };
  return { draft, candidate: draft, diagnostics: [] };
}

export function siteStack(sites): Stack {
  const byId = new Map(sites.map((site) => [idOf(site), site]));
  return {
    source: siteSource,
    id: "Sites",
    members: sites.map((site) => ({
      id: idOf(site),
      uid: site.name,
      namespace: "web",
      state: site.isDeleted ? "deleted" : "active",
      joined: [],
      hostnames: [],
      setsTags: false,
      requests: { pause: false, approvals: site.approvals ?? [], retireGrace: 0 },
    })),
    operatorApprovals: [],
    size: sites.length,
    approvalCommand: (id, token) => `sitectl approve ${id} ${token}`,
    operatorApprovalCommand: (_id, token) => `sitectl approve --all ${token}`,
    possibleOwnersOf: () => [],
    backendOf: () => undefined,
    resolver: () => ({
      resolve: (id) => resolve(byId.get(id)),
      expects: () => false,
      valuesGivenBy: (ids, key) => ids.flatMap((id) => [byId.get(id).settings?.[key]].filter(Boolean)),
      howToUnprotect: () => "edit the Site.",
    }),
  };
}
