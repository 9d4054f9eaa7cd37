// The Kubernetes REST API over the in-memory store.
import { gatewayTypes, lbcTypes } from "@albedo/controller";
import { types } from "@albedo/kube";
import { ApiError } from "../../../packages/sandbox/src/cluster/api.ts";
import { mergePatch, strategicPatch } from "./patches.ts";
import { isSelected } from "./store.ts";

const PATH =
  /^\/(?:api\/v1|apis\/[^/]+\/([^/]+))(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const VERBS = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };

/** Gives `{ verb, kind, version, namespace, name, subresource, query, body, contentType }`, with RBAC's verbs. */
export function parseRequest(method, url, { body, contentType }) {
  const { pathname, searchParams } = new URL(url, "https://cluster.invalid");
  const [, version = "v1", namespace, plural, name, subresource] =
    PATH.exec(decodeURIComponent(pathname)) ?? [];
  const kind = Object.values({ ...types, ...lbcTypes, ...gatewayTypes }).find(
    (type) => type.plural === plural,
  )?.kind;
  if (!kind) throw new ApiError(404, "the server could not find the requested resource");
  const query = Object.fromEntries(searchParams);
  const verb = VERBS[method] ?? (name ? "get" : query.watch ? "watch" : "list");
  return { verb, kind, version, namespace, name, subresource, query, body, contentType };
}

/** Answers every verb except watch. A list is always one page. */
export function answer(store, { verb, kind, namespace, name, subresource, query, body, contentType }) {
  const ref = { namespace, name };
  if (verb === "get") return store.get(kind, ref);
  if (verb === "delete") return store.delete(kind, ref, body);
  if (verb === "update") return store.update(kind, ref, () => body, subresource);
  if (verb === "list") {
    const items = store.list(kind, { ...query, namespace });
    return { metadata: { resourceVersion: String(store.version) }, items };
  }
  if (verb === "patch") {
    const merge = contentType.includes("strategic") ? strategicPatch : mergePatch;
    return store.update(kind, ref, (object) => merge(object, body), subresource);
  }
  if (subresource === "binding") return store.patch(kind, ref, { spec: { nodeName: body.target.name } });
  return store.create({ ...body, kind, metadata: { ...body.metadata, namespace } });
}

/** Writes a line to the stream for each change, until the stream closes. */
export function watch(store, { kind, namespace, query }, stream) {
  const send = (type, object) =>
    stream.writable && !stream.writableEnded && stream.write(`${JSON.stringify({ type, object })}\n`);
  const selection = { ...query, namespace };
  const onChange = (change) => {
    if (change.kind !== kind) return;
    const [was, is] = [change.before, change.after].map((object) => object && isSelected(object, selection));
    if (is) send(was ? "MODIFIED" : "ADDED", change.after);
    else if (was)
      send("DELETED", mergePatch(change.before, { metadata: { resourceVersion: change.version } }));
  };
  const since = Number(query.resourceVersion) || undefined;
  if (!since) for (const object of store.list(kind, selection)) send("ADDED", object);
  stream.once("close", store.onChange(onChange, since));
}
