// Finds where the controller keeps its records and its settings, when --record-namespace is not given.
import { SETTINGS_LABEL } from "@albedo/controller";
import { gatewaySource, ingressSource } from "@albedo/model";
import { hasStatus, types, type KubeClient } from "@albedo/kube";
import type { KubeObject } from "@albedo/preview";
import { flatMapAsync, uniq } from "es-toolkit";

const LABELS = {
  records: [ingressSource.recordLabel, gatewaySource.recordLabel],
  settings: [SETTINGS_LABEL],
};
const CHART_LABEL = "helm.sh/chart";
const RECORD_NAMESPACE_ANNOTATION = "albedo.ingress/record-namespace";
/** Bounds the search, because tenants can create any number of labelled ConfigMaps, of any size. */
const MAX_NAMESPACES_IN_WARNING = 3;

interface RoleBinding extends KubeObject {
  readonly subjects?: readonly { readonly namespace?: string; readonly name?: string }[];
}

/** One installation of the chart. */
export interface Installation {
  readonly recordNamespace: string;
  /** As `namespace/name`. */
  readonly serviceAccount: string;
}

/** Reads the chart's ClusterRoleBindings, which no tenant can create. Finds none if the caller may not list them. */
export async function findInstallations(client: KubeClient): Promise<Installation[]> {
  const bindings = await client
    .list<RoleBinding>(types.clusterRoleBinding, { labelSelector: CHART_LABEL })
    .catch(emptyOn(403));
  return bindings
    .filter(({ metadata }) => /^albedo-\d/.test(metadata?.labels?.[CHART_LABEL] ?? ""))
    .flatMap(({ metadata, subjects: [{ namespace, name } = {}] = [] }) => {
      const recordNamespace = metadata?.annotations?.[RECORD_NAMESPACE_ANNOTATION] ?? namespace;
      return typeof recordNamespace === "string"
        ? [{ recordNamespace, serviceAccount: `${namespace}/${name}` }]
        : [];
    });
}

/** Any tenant can label a ConfigMap, so records and settings count only in these namespaces. */
export function trustedNamespaces(installations: readonly Installation[], fallback: string): string[] {
  return uniq([fallback, ...installations.map((it) => it.recordNamespace)]);
}

/** Those of `namespaces` that hold a record. */
export function withRecords(client: KubeClient, namespaces: readonly string[]): Promise<string[]> {
  return flatMapAsync(namespaces, (namespace) => namespaceOfOne(client, "records", { namespace }));
}

/** Warns of labelled ConfigMaps outside the `trusted` namespaces, naming the first few namespaces. */
export async function warningsOfIgnored(
  client: KubeClient,
  what: keyof typeof LABELS,
  trusted: readonly string[],
): Promise<string[]> {
  const ignored: string[] = [];
  while (ignored.length < MAX_NAMESPACES_IN_WARNING) {
    const fieldSelector = [...trusted, ...ignored].map((it) => `metadata.namespace!=${it}`).join();
    const [next] = await namespaceOfOne(client, what, { fieldSelector });
    if (next === undefined) break;
    ignored.push(next);
  }
  const warning =
    `warning: The ${what} in ${ignored.join(" and ")} are ignored, as anyone could have made them. ` +
    "If they are the controller's, set --record-namespace.";
  return ignored.length > 0 ? [warning] : [];
}

async function namespaceOfOne(
  client: KubeClient,
  what: keyof typeof LABELS,
  selection: { namespace?: string; fieldSelector?: string },
): Promise<string[]> {
  for (const labelSelector of LABELS[what]) {
    const [found] = await client
      .listPage<KubeObject>(types.configMap, { ...selection, labelSelector, limit: 1 })
      .then(({ items }) => items, emptyOn(403));
    if (found?.metadata?.namespace) return [found.metadata.namespace];
  }
  return [];
}

/** For a failed list: gives no objects if the error has one of these HTTP statuses, and rethrows any other. */
export function emptyOn(...statuses: number[]): (error: unknown) => never[] {
  return (error) => {
    if (hasStatus(error, ...statuses)) return [];
    throw error;
  };
}
