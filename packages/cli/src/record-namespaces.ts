// Finds where the controller keeps its records, for a command that was not told.
import { hasStatus, RECORD_LABEL, types, type KubeClient, type KubeObject } from "@albedo/controller";

const CHART_LABEL = "helm.sh/chart";
const RECORD_NAMESPACE_ANNOTATION = "albedo.ingress/record-namespace";
/** Tenants choose how many ConfigMaps bear the label, and how large they are. */
const MOST_IGNORED = 3;

interface RoleBinding extends KubeObject {
  readonly subjects?: readonly { readonly namespace?: string }[];
}

/**
 * The namespaces that hold records, as far as the caller may look. Any tenant can label a ConfigMap, so records count
 * only in `fallback` and where an installation of the chart says so. It says so on an object that no tenant can make.
 */
export async function findRecordNamespaces(
  client: KubeClient,
  fallback: string,
): Promise<{ readonly chosen: string[]; readonly ignored: string[] }> {
  const bindings = await client
    .list<RoleBinding>(types.clusterRoleBinding, { labelSelector: CHART_LABEL })
    .catch(noneIfForbidden);
  const installed = bindings
    .filter(({ metadata }) => /^albedo-\d/.test(metadata?.labels?.[CHART_LABEL] ?? ""))
    .map(
      ({ metadata, subjects }) =>
        metadata?.annotations?.[RECORD_NAMESPACE_ANNOTATION] ?? subjects?.[0]?.namespace,
    )
    .filter((namespace) => typeof namespace === "string");
  const trusted = [...new Set([fallback, ...installed])];

  const namespaceOfOne = async (selection: {
    namespace?: string;
    fieldSelector?: string;
  }): Promise<string[]> => {
    const records = await client
      .listPage<KubeObject>(types.configMap, { ...selection, labelSelector: RECORD_LABEL, limit: 1 })
      .then(({ items }) => items, noneIfForbidden);
    return records.slice(0, 1).flatMap(({ metadata }) => metadata?.namespace ?? []);
  };
  const chosen = (await Promise.all(trusted.map((namespace) => namespaceOfOne({ namespace })))).flat();
  const ignored: string[] = [];
  while (ignored.length < MOST_IGNORED) {
    const fieldSelector = [...trusted, ...ignored].map((it) => `metadata.namespace!=${it}`).join();
    const [next] = await namespaceOfOne({ fieldSelector });
    if (next === undefined) break;
    ignored.push(next);
  }
  return { chosen, ignored };
}

function noneIfForbidden(error: unknown): never[] {
  if (hasStatus(error, 403)) return [];
  throw error;
}
