import {
  assignGroups,
  build,
  decodeVersions,
  defaultSettings,
  emptyGroup,
  formatDiagnostic,
  ingressSource,
  projectIngress,
  projectIngressClass,
  projectService,
  route,
  type Build,
  type Ingress,
} from "../src/index.ts";

export const settings = { ...defaultSettings, clusterName: "prod", defaultTargetType: "ip" };
export const albClass = ingressClass("alb");
export const FINALIZER = "group.ingress.k8s.aws/shop";

export function ingressClass(
  name,
  { controller = "ingress.k8s.aws/alb", isDefault = false, parameters, annotations: own } = {},
) {
  const annotations = { "ingressclass.kubernetes.io/is-default-class": String(isDefault), ...own };
  return projectIngressClass({ metadata: { name, annotations }, spec: { controller, parameters } });
}

function prefixed(annotations) {
  return Object.fromEntries(
    Object.entries(annotations).map(([key, text]) => [
      key.includes("/") ? key : `alb.ingress.kubernetes.io/${key}`,
      text,
    ]),
  );
}

export function backend(name, port = 80) {
  return { service: { name, port: typeof port === "number" ? { number: port } : { name: port } } };
}

export function path(text, service = "web", pathType = "Prefix", port = 80) {
  return { path: text, pathType, backend: backend(service, port) };
}

/** By default it sends `/<name>` to Service `web`. `set` overrides fields of the projection. */
export function ingress(name, annotations = {}, options = {}): Ingress {
  const { namespace = "ns", host, paths = [path(`/${name}`)], rules, defaultBackend, ...set } = options;
  const projected = projectIngress({
    metadata: { uid: `uid-${name}`, namespace, name, annotations: prefixed(annotations) },
    spec: { ingressClassName: "alb", defaultBackend, rules: rules ?? [{ host, http: { paths } }] },
  });
  return { ...projected, ...set };
}

/** An Ingress of group `shop`. */
export function member(name, annotations = {}, options = {}): Ingress {
  return ingress(name, { "group.name": "shop", ...annotations }, options);
}

export function service(name, annotations = {}, { namespace = "ns", ...spec } = {}) {
  return projectService({
    metadata: { namespace, name, annotations: prefixed(annotations) },
    spec: { ports: [{ name: "http", port: 80, targetPort: 8080 }], ...spec },
  });
}

export function subnet(id, zone, tags = {}, set = {}) {
  return { id, zone, locale: "availability-zone", freeAddresses: 200, hasIpv6: true, tags, ...set };
}

export const PRIVATE = { "kubernetes.io/role/internal-elb": "1" };
const PUBLIC = { "kubernetes.io/role/elb": "1" };

export const certificate = (name) => `arn:aws:acm:eu-west-1:111122223333:certificate/${name}`;
export const HTTPS = { "certificate-arn": certificate("main") };
export const BOTH = { ...HTTPS, "listen-ports": '[{"HTTP": 80}, {"HTTPS": 443}]' };

/** Settings with these feature gates changed. */
export function gates(set) {
  return { featureGates: { ...defaultSettings.featureGates, ...set } };
}

/** A path whose backend is the annotation `actions.<name>`. */
export function actionPath(text, name, pathType = "Prefix") {
  return path(text, name, pathType, "use-annotation");
}

export const facts = {
  quotas: { value: {} },
  subnets: {
    value: [
      subnet("subnet-a", "a", { ...PRIVATE, Name: "private" }),
      subnet("subnet-b", "b", { ...PRIVATE, Name: "private" }),
      subnet("subnet-pa", "a", { ...PUBLIC, Name: "public-a" }),
      subnet("subnet-pb", "b", { ...PUBLIC, Name: "public-b" }),
    ],
  },
  publicSubnets: { value: ["subnet-pa", "subnet-pb"] },
  securityGroups: {
    value: [
      { id: "sg-1", tags: { Name: "edge" } },
      { id: "sg-2", tags: { Name: "edge" } },
      { id: "sg-3", tags: {} },
    ],
  },
};

/** The status of an Ingress that `alb()` serves. */
export const PUBLISHED = [{ hostname: "old.elb.test", ports: [80] }];

export function alb(set = {}) {
  const subnets = ["subnet-x", "subnet-y"];
  return {
    arn: "arn:alb/1",
    createdAt: 1,
    hostname: "old.elb.test",
    scheme: "internal",
    subnets,
    deletionProtected: false,
    ...set,
  };
}

/** The versions as they come back from the record. */
export function reread(accepted) {
  const decoded = decodeVersions(ingressSource, JSON.parse(JSON.stringify(accepted)));
  if (!decoded) throw new Error("The accepted versions cannot be read back.");
  return decoded;
}

/** Builds one group, by default the first. The record of `after` goes through JSON, as it does in a cluster. */
export function built(ingresses, options = {}): Build {
  const { services = [service("web")], classes = [albClass], after, live = [], id } = options;
  const flags = { ...settings, ...options.settings };
  const { parameters: ingressClassParams, namespaces, secrets = {} } = options;
  const groups = assignGroups({ ingresses, ingressClasses: classes, ingressClassParams, namespaces }, flags);
  return build({
    group: id === undefined ? [...groups.values()][0] : (groups.get(id) ?? emptyGroup(id)),
    service: (namespace, name) => services.find((each) => each.namespace === namespace && each.name === name),
    secret: (namespace, name) => secrets[`${namespace}/${name}`],
    settings: flags,
    facts: options.facts ?? facts,
    live,
    liveTargetGroups: options.liveTargetGroups,
    ...options.state,
    guards: after?.guards,
    hosts: { unownedHosts: after?.hosts?.unownedHosts(), ...options.hosts },
    compaction: after?.compaction,
    owners: options.owners,
    imports: options.imports,
    versionsOf: options.others && ((group) => options.others[group]?.accepted),
    accepted: after ? reread(after.accepted) : {},
  });
}

/** The Service that a request reaches, the status that the ALB answers with, or the type of its first action. */
export function lands({ spec }: Build, requestPath, request = {}) {
  const action = route(spec, { host: "shop.test", port: 80, path: requestPath, ...request })?.actions[0];
  if (action === undefined) return "refused";
  if (action.type === "fixed-response") return Number(action.statusCode);
  if (action.type !== "forward") return action.type;
  return spec.targetGroups.find(({ id }) => id === action.targets[0].targetGroup).backend.service;
}

export function results(result: Build) {
  return Object.fromEntries([...result.results].map(([key, verdict]) => [key.split("/")[1], verdict]));
}

export function errors({ diagnostics }: Build) {
  return diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic);
}

export function warnings({ diagnostics }: Build) {
  return diagnostics.filter(({ severity }) => severity === "warning").map(formatDiagnostic);
}

export function codes({ diagnostics }: Build) {
  return diagnostics.map(({ code }) => code);
}
