// Builds a Gateway's stack from plain manifests, with no I/O.
//
//   const first = built([gateway(), service("web"), httpRoute("web", { "/": "web" })]);
//   expect(lands(first, "/")).toBe("web");
//   const second = built([gateway(), httpRoute("web", { "/": "gone" })], { after: first });
import { gatewayClass } from "../../../../test/support/gateway-manifests.ts";
import * as model from "../../src/index.ts";
import { facts, gates, lands as landsOnSpec, settings as ingressSettings } from "../fixtures.ts";

export * from "../../../../test/support/gateway-manifests.ts";
export { alb, certificate, codes, errors, warnings } from "../fixtures.ts";

/** Of every manifest that names none. */
const NAMESPACE = "ns";
const settings = { ...ingressSettings, ...gates({ ALBGatewayAPI: true }) };

export function service(name, spec = {}) {
  const ports = [{ name: "http", port: 80, targetPort: 8080 }];
  return { apiVersion: "v1", kind: "Service", metadata: { name }, spec: { ports, ...spec } };
}

export const secret = (name, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name },
  stringData,
});

export const withMetadata = (manifest, more) => ({
  ...manifest,
  metadata: { ...manifest.metadata, ...more },
});

export const inNamespace = (namespace, ...manifests) =>
  manifests.flat().map((it) => withMetadata(it, { namespace }));

/** Projects the manifests. Class `alb` is added unless they have a GatewayClass. Other kinds are ignored. */
export function objectsOf(manifests) {
  const given = manifests.flat();
  const all = given.some(({ kind }) => kind === "GatewayClass") ? given : [gatewayClass(), ...given];
  const completed = (raw) => {
    const isGlobal = /Class$|^Namespace$/.test(raw.kind);
    const { name, namespace = isGlobal ? undefined : NAMESPACE } = raw.metadata;
    return withMetadata(raw, { namespace, uid: raw.metadata.uid ?? `uid-${raw.kind}-${namespace}-${name}` });
  };
  const of = (kinds, project) =>
    all.filter(({ kind }) => kinds.test(kind)).map((it) => project(completed(it)));
  return {
    gatewayClasses: of(/^GatewayClass$/, model.projectGatewayClass),
    gateways: of(/^Gateway$/, model.projectGateway),
    listenerSets: of(/^ListenerSet$/, model.projectListenerSet),
    routes: of(/^(HTTP|GRPC)Route$/, (raw) => model.projectRoute(raw.kind, raw)),
    grants: of(/^ReferenceGrant$/, model.projectReferenceGrant),
    configurations: of(/Configuration$/, (raw) => model.projectConfiguration(raw.kind, raw)),
    namespaces: of(/^Namespace$/, model.projectNamespace),
    ingressClasses: of(/^IngressClass$/, model.projectIngressClass),
    services: of(/^Service$/, model.projectService),
    secrets: of(/^Secret$/, model.projectSecret),
  };
}

/** The versions as they come back from the record. */
export function reread(accepted) {
  const decoded = model.decodeVersions(model.gatewaySource, JSON.parse(JSON.stringify(accepted)));
  if (!decoded) throw new Error("The accepted versions cannot be read back.");
  return decoded;
}

/** `imported` gives each Secret, as `namespace/name`, its certificate's `arn` and `names`. */
function importsOf(imported) {
  const all = Object.entries(imported).map(([key, it]) => ({
    secret: key,
    fingerprints: [key, "root"],
    ...it,
  }));
  return {
    stateOf: (key) => ({ current: all.find((it) => it.secret === key), replaced: [] }),
    withArn: (arn) => all.find((it) => it.arn === arn),
  };
}

/**
 * Builds one Gateway: the first, or the one whose stack is `id`. Gives the `Build`, with its `group`, its `stack`, and the
 * `report` that the status functions take. `after` is an earlier result, whose record goes through JSON. `settings` and
 * `facts` add to the defaults, `imported` is for `importsOf`, and any other option is a field of `BuildState`.
 */
export function built(manifests, options = {}) {
  const { id, after, imported, settings: moreSettings, facts: moreFacts, hosts, ...state } = options;
  const flags = { ...settings, ...(imported && { importTlsSecrets: true }), ...moreSettings };
  const objects = objectsOf(manifests);
  const groups = model.assignGateways(objects);
  const group = id === undefined ? [...groups.values()][0] : groups.get(id);
  const byKey = (all) => new Map(all.map((it) => [`${it.namespace}/${it.name}`, it]));
  const [services, secrets] = [byKey(objects.services), byKey(objects.secrets)];
  const referenced = { group, service: (namespace, name) => services.get(`${namespace}/${name}`) };
  const accepted = after ? reread(after.accepted) : {};
  const recorded = after && { accepted, previous: {}, isAwaited: () => false };
  const stack = model.gatewayStackOf(group, { ...referenced, settings: flags, secrets, recorded });
  const build = model.buildStack(stack, flags, {
    facts: { ...facts, ...moreFacts },
    live: [],
    accepted,
    guards: after && reread(after.guards),
    hosts: { unownedHosts: after?.hosts?.unownedHosts(), ...hosts },
    imports: imported && importsOf(imported),
    ...state,
  });
  const loadBalancer = build.spec && { arn: "arn:alb/1", hostname: "main.elb.test", isActive: true };
  const report = {
    seen: new Map(),
    diagnostics: build.diagnostics,
    holds: build.holds,
    failures: [],
    delays: [],
    notices: [],
    pending: new Map(),
    convergedAt: 0,
    gateway: model.outcomeOf(referenced, secrets, { build, loadBalancer }),
  };
  return { ...build, group, stack, report };
}

/** The Service that a request reaches, the status that the ALB answers with, or the type of its first action. */
export const lands = (result, path = "/", request = {}) =>
  result.spec ? landsOnSpec(result, path, request) : "refused";

/** The listener, rule and actions that take a request, and the request as the backend sees it. */
export const routed = ({ spec }, path = "/", request = {}) =>
  model.route(spec, { host: "shop.test", port: 80, path, ...request });

/** By member without its namespace, such as `HTTPRoute/web` or `Gateway/main/http`. */
export function results(result) {
  return Object.fromEntries(
    [...result.results].map(([id, verdict]) => [id.replace(/^[^/]*\//, ""), verdict]),
  );
}
