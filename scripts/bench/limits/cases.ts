// The most costly inputs that are known, within Albedo's limits and past them. Each is one group or one Gateway.
import type { RawIngress, Settings } from "@albedo/model";
import { chunk } from "es-toolkit";
import { gatewayCases, type Manifest } from "./gateway-cases.ts";

export interface Case {
  readonly name: string;
  /** The ALB's quota of rules. By default it is too high to matter. */
  readonly ruleQuota?: number;
  readonly losesRecord?: boolean;
  readonly classAnnotations?: Annotations;
  readonly settings?: Partial<Settings>;
  /** `edition` is 0 at first, and then 1 for an edit that changes every path. */
  readonly ingresses?: (edition: number, certificates: readonly string[]) => RawIngress[];
  /** In place of `ingresses`. */
  readonly gatewayObjects?: (edition: number) => Manifest[];
}

type Annotations = Readonly<Record<string, string>>;
interface Path {
  readonly path: string;
  readonly host?: string;
  readonly service?: string;
  readonly port?: number | string;
  readonly pathType?: string;
}

export const CERTIFICATES = 1000;
const WILDCARDS = { pathType: "ImplementationSpecific" };
const PAGE = { service: "page", port: "use-annotation" };

const compacted = (): Annotations => ({ "albedo.ingress/compact": "true" });

function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function ingress(name: string, annotations: Annotations, paths: readonly Path[]): RawIngress {
  const all = Object.entries({ "group.name": "shared", "target-type": "ip", ...annotations });
  const prefixed = all.map(([key, text]) => [
    key.includes("/") ? key : `alb.ingress.kubernetes.io/${key}`,
    text,
  ]);
  const rules = paths.map(({ host, path, service = "web", port = 80, pathType = "Prefix" }) => {
    const backend = {
      service: { name: service, port: typeof port === "number" ? { number: port } : { name: port } },
    };
    return { host, http: { paths: [{ path, pathType, backend }] } };
  });
  return {
    metadata: { uid: name, namespace: "shop", name, annotations: Object.fromEntries(prefixed) },
    spec: { ingressClassName: "alb", rules },
  };
}

function inTeam(index: number, raw: RawIngress, labels?: Annotations): RawIngress {
  return { ...raw, metadata: { ...raw.metadata, namespace: `team${index % 100}`, labels } };
}

/** So many members of one path each. */
function members(
  name: string,
  count: number,
  own: (index: number, certificates: readonly string[]) => Annotations,
): Case {
  return {
    name,
    ruleQuota: 200,
    ingresses: (edition, certificates) =>
      times(count, (at) => ingress(`m${at}`, own(at, certificates), [{ path: `/v${edition}/m${at}` }])),
  };
}

function large(
  name: string,
  [count, paths]: readonly [members: number, pathsOfEach: number],
  path: (id: string, index: number) => Path,
  annotations: (edition: number, certificate: string) => Annotations = () => ({}),
): Case {
  return {
    name,
    ingresses: (edition, [certificate = ""]) =>
      times(count, (member) =>
        ingress(
          `m${member}`,
          annotations(edition, certificate),
          times(paths, (at) => path(`${edition}x${member}x${at}`, at)),
        ),
      ),
  };
}

const ports = (count: number, protocol = "HTTP", from = 1000): Annotations => ({
  "listen-ports": JSON.stringify(times(count, (at) => ({ [protocol]: from + at }))),
});
const page = (messageBody: string): Annotations => ({
  "actions.page": JSON.stringify({
    type: "fixed-response",
    fixedResponseConfig: { statusCode: "200", contentType: "text/plain", messageBody },
  }),
});
const redirect = {
  "actions.page": '{"type":"redirect","redirectConfig":{"host":"a.test","statusCode":"HTTP_301"}}',
};
const noSecret = (certificate: string): Annotations => ({
  "certificate-arn": certificate,
  "auth-type": "oidc",
  "auth-idp-oidc": JSON.stringify({
    issuer: "https://id.test",
    authorizationEndpoint: "https://id.test/a",
    tokenEndpoint: "https://id.test/t",
    userInfoEndpoint: "https://id.test/u",
    secretName: "missing",
  }),
});
const list = (count: number, item: (index: number) => string): string => times(count, item).join();
/** The edit changes the scheme, which needs approval. */
const held = (edition: number): Annotations => ({
  ...page(""),
  scheme: edition === 0 ? "internal" : "internet-facing",
  "inbound-cidrs": list(900, (at) => `10.${at >> 8}.${at & 255}.0/${24 + edition}`),
});
const plain = (id: string): Path => ({ path: `/${id}` });
const slowGlob = (id: string): Path => ({ path: `/*${"a".repeat(112)}${id}*`, ...WILDCARDS });

/** Under host ownership: so many namespaces, each with hosts and then wide rules, behind another's rules with no host. */
function owners(
  name: string,
  [count, hosts, wide]: readonly [number, number, number],
  foreign: number,
): Case {
  const inNamespace = (namespace: string, paths: readonly Path[]): RawIngress => {
    const raw = ingress(
      "web",
      page(""),
      paths.map((path) => ({ ...path, ...PAGE })),
    );
    return { ...raw, metadata: { ...raw.metadata, uid: namespace, namespace } };
  };
  return {
    name: `host ownership: ${name}`,
    settings: { hostOwnership: "enforce" },
    ruleQuota: 200,
    ingresses: (edition) => [
      inNamespace(
        "a",
        times(foreign, (at) => ({ path: `/v${edition}/a${at}` })),
      ),
      ...times(count, (at) =>
        inNamespace(`team-${at}`, [
          ...times(wide, (each) => ({ path: `/v${edition}/t${at}/${each}` })),
          ...times(hosts, (each) => ({ host: `h${each}.team-${at}.example.com`, path: `/v${edition}` })),
        ]),
      ),
    ],
  };
}

export const cases: readonly Case[] = [
  { ...members("1,000 valid members", 1000, () => ({})), ruleQuota: undefined },
  members("1,000 valid members, of which 200 fit the quota", 1000, () => ({})),
  {
    name: "1,000 members with a fixed response, all served",
    ingresses: (edition) =>
      times(1000, (at) => ingress(`m${at}`, page(""), [{ path: `/${edition}x${at}`, ...PAGE }])),
  },
  {
    ...members("1,000 members under a class's limits", 1000, (at): Annotations =>
      at % 3 ? {} : { tags: "a=b" },
    ),
    classAnnotations: {
      "albedo.ingress/max-rules-per-namespace": "150",
      "albedo.ingress/max-target-groups-per-namespace": "150",
      "albedo.ingress/reserve-settings-for": "",
      "albedo.ingress/reserve-arn-forwarding-for": "",
    },
  },
  members("1,000 invalid members", 1000, (at): Annotations => (at > 0 ? { scheme: "oops" } : {})),
  members("1,000 conflicting members", 1000, (at) => ({ "load-balancer-name": `team-${at}` })),
  members("1,000 members that each add a tag", 1000, (at) => ({ tags: `key${at}=v` })),
  members("1,000 members that each add a port", 1000, (at) => ports(1, "HTTP", 1000 + at)),
  members("1,000 members that each add a certificate", 1000, (at, all) => ({
    "certificate-arn": all[at] ?? "",
  })),
  members("1,000 members that each add an attribute", 1000, (at) => ({
    "load-balancer-attributes": `key${at}=v`,
  })),
  members("1,000 members whose Secret is missing", 1000, (_, [certificate = ""]) => noSecret(certificate)),
  members("10,000 members", 10_000, () => ({})),
  large("1,000 long wildcard paths", [1, 1000], slowGlob),
  large("1,000 long wildcard hosts", [1, 1000], (id) => ({
    host: `*.${"a.".repeat(54)}h${id}.test`,
    path: "/",
  })),
  large("2,500 rules, all edited", [5, 500], (id) => ({ path: `/${id}`, pathType: "Exact" })),
  {
    ...large(
      "2,000 fixed responses, all edited at the quota",
      [2, 1000],
      (id) => ({ ...plain(id), ...PAGE }),
      () => page(""),
    ),
    ruleQuota: 2000,
  },
  large(
    "2,000 redirects",
    [2, 1000],
    (id) => ({ ...plain(id), ...PAGE }),
    () => redirect,
  ),
  large("100 ports with 20 paths", [1, 20], plain, () => ports(100)),
  large("1,000 ports with 1,000 paths", [1, 1000], plain, () => ports(1000)),
  large("300 backends, all edited", [1, 300], (id) => ({ ...plain(id), service: `s${id}` })),
  large(
    "10 members of 600 regular expressions",
    [10, 600],
    (id) => ({ path: `/${id}${"(a|b+)[c-z]?".repeat(9)}`, ...WILDCARDS }),
    () => ({
      "use-regex-path-match": "true",
    }),
  ),
  large("10 members with 60 KB of regular expressions", [10, 1], plain, () => ({
    "conditions.web": JSON.stringify([
      {
        field: "http-header",
        httpHeaderConfig: {
          httpHeaderName: "a",
          regexValues: times(480, (at) => `${at}${"(a|b+)[c-z]?".repeat(10)}`),
        },
      },
    ]),
  })),
  large("50 members whose paths split into 100 rules", [50, 10], plain, () => ({
    "conditions.web": JSON.stringify([
      {
        field: "source-ip",
        sourceIpConfig: { values: times(290, (at) => `10.${at >> 8}.${at & 255}.0/24`) },
      },
    ]),
  })),
  large("10 Ingresses of 12,000 paths, 1.5 MB each", [10, 12_000], plain),
  large("100 members of 1,000 invalid paths", [100, 1000], (id) => ({ path: `/ ${id}` })),
  large(
    "900 fixed responses of 1 KB",
    [1, 900],
    (id) => ({ ...plain(id), ...PAGE }),
    () => page("x".repeat(1024)),
  ),
  large("100 members with 250 KB of annotations", [100, 5], plain, () => ({
    "inbound-cidrs": list(4000, (at) => `10.${at >> 8}.${at & 255}.0/24`),
    "load-balancer-attributes": list(3000, (at) => `unknown.key.${at}=1`),
    "target-group-attributes": list(3000, (at) => `unknown.key.${at}=1`),
    "albedo.ingress/unmanaged-attributes": list(3000, (at) => `other.key.${at}.*`),
  })),
  large("100 unknown attributes beside 4,000 unmanaged keys", [4, 1], plain, () => ({
    "load-balancer-attributes": list(100, (at) => `k${at}=1`),
    "albedo.ingress/unmanaged-attributes": list(4000, (at) => `u${at}*`),
  })),
  large(
    "10 members with 2,000 misspelt annotations",
    [10, 500],
    (id) => ({ ...plain(id), service: `s${id.padEnd(40, "a")}`, port: "use-annotation" }),
    () =>
      Object.fromEntries(
        times(2000, (at) => [`${at % 2 ? "actions" : "actoins"}.${`${at}`.padEnd(50, "b")}`, "x"]),
      ),
  ),
  large("1,000 open paths, then 1,000 others with no Secret", [1, 1000], slowGlob, (edition, certificate) =>
    edition === 0 ? { "certificate-arn": certificate } : noSecret(certificate),
  ),
  {
    name: "5,000 paths with no Secret, before 1,000 wildcard paths",
    ingresses: (edition, [certificate = ""]) => [
      ingress(
        "z",
        { "certificate-arn": certificate },
        times(1000, (at) => slowGlob(`${at}`)),
      ),
      ...chunk(
        times(5000, (at) => ({ path: `/${"a".repeat(110)}${edition}x${at}` })),
        1000,
      ).map((paths, at) => ingress(`m${at}`, noSecret(certificate), paths)),
    ],
  },
  large(
    "1,000 paths whose edit is held, with 900 new CIDRs",
    [1, 1000],
    (id) => ({ ...plain(id.slice(2)), ...PAGE }),
    held,
  ),
  large(
    "1,000 wildcard paths whose edit is held",
    [1, 1000],
    (id) => ({ ...WILDCARDS, path: `/*${"a".repeat(50)}${id}*`, ...PAGE }),
    held,
  ),
  large("1,000 wildcard paths that move to a new backend", [1, 1000], (id) => ({
    ...slowGlob(id),
    service: `s${id[0]}`,
  })),
  large(
    "2,000 compacted paths on one host",
    [2, 1000],
    (id, at) => ({ ...plain(id), service: `s${at % 2}` }),
    compacted,
  ),
  large(
    "440 compacted wildcard paths that all overlap",
    [1, 440],
    (id, at) => ({ ...slowGlob(id), service: `s${at % 2}` }),
    compacted,
  ),
  {
    name: "700 compacted members, too many for the quota, that all change their backend",
    ruleQuota: 100,
    ingresses: (edition) =>
      times(700, (at) =>
        ingress(`m${at}`, compacted(), [{ host: `m${at}.example.com`, path: "/", service: `s${edition}` }]),
      ),
  },
  {
    name: "1,000 members, half of them invalid once the record is lost",
    losesRecord: true,
    ingresses: (edition) =>
      times(1000, (at) =>
        ingress(
          `m${at}`,
          {
            ...page(""),
            "load-balancer-name": at % 2 === 0 && edition > 0 ? `team-${at}` : "team-a",
            ...(edition > 0 && at % 2 === 0 && { scheme: "oops" }),
          },
          [{ path: `/${at}`, ...PAGE }],
        ),
      ),
  },
  {
    name: "1,000 members in 100 namespaces, and 2,000 solvers of which 10 fit the quota",
    ruleQuota: 1010,
    settings: { importTlsSecrets: true },
    ingresses: (edition) => [
      ...times(1000, (at) =>
        inTeam(
          at,
          ingress(`m${at}`, page(""), [{ host: `*.t${at % 100}.test`, path: `/${edition}/${at}`, ...PAGE }]),
        ),
      ),
      ...times(2000, (at) => {
        const path = `/.well-known/acme-challenge/${edition}x${at}`;
        const paths = [{ host: `h${at}.t${at % 100}.test`, path, pathType: "Exact", service: `s${at}` }];
        return inTeam(at, ingress(`solver${at}`, {}, paths), {
          "acme.cert-manager.io/http01-solver": "true",
        });
      }),
    ],
  },
  ...(["all", "best"] as const).map((certificateDiscovery): Case => ({
    name: `1,000 members that discover ${certificateDiscovery} certificates`,
    settings: { certificateDiscovery },
    ingresses: (edition) =>
      times(1000, (at) =>
        ingress(`m${at}`, { ...page(""), "listen-ports": '[{"HTTPS": 443}]' }, [
          { host: `m${at}.d${at % 25}.test`, path: `/${edition}`, ...PAGE },
        ]),
      ),
  })),
  {
    name: "1,000 namespaces that each import a certificate",
    settings: { importTlsSecrets: true },
    ingresses: (edition) =>
      times(CERTIFICATES, (at) => {
        const host = `m${at}.example.com`;
        const annotations = { ...page(""), "albedo.ingress/import-tls": "true" };
        const { metadata, spec } = ingress(`m${at}`, annotations, [{ host, path: `/${edition}`, ...PAGE }]);
        const tls = [{ hosts: [host], secretName: "tls" }];
        return { metadata: { ...metadata, namespace: `m${at}` }, spec: { ...spec, tls } };
      }),
  },
  members("1,000 invalid members that each have a guard", 1000, (at): Annotations =>
    at > 0
      ? { scheme: "oops", "inbound-cidrs": list(3, (net) => `10.${at >> 8}.${at & 255}.${net}/32`) }
      : {},
  ),
  owners("1,000 owners behind a rule with no host", [1000, 1, 0], 1),
  owners("500 hosts whose owner has 500 rules with no host", [1, 500, 500], 1000),
  owners("40 owners of 28 hosts and 28 rules with no host", [40, 28, 28], 1),
  ...gatewayCases,
];
