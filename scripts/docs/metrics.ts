import { Metrics } from "../../packages/controller/src/metrics.ts";
import { code, fenced, page, table } from "../support/markdown.ts";
import { readData } from "../support/project.ts";

/** prom-client's types leave out the labels, and take the type for a number. */
interface Metric {
  readonly name: string;
  readonly help: string;
  readonly type: string;
  readonly labelNames: readonly string[];
}

interface Rule {
  readonly alert: string;
  readonly for?: string;
  readonly labels: { readonly severity: string };
  readonly annotations: { readonly summary: string };
}

export function metricsPage(): string {
  const metrics = (new Metrics().registry.getMetricsAsArray() as unknown as Metric[]).toSorted(
    (left, right) => (left.name < right.name ? -1 : 1),
  );
  const { groups } = readData("charts/albedo/alerts.yaml") as { groups: { rules: Rule[] }[] };
  return page(
    "Metrics",
    "packages/controller/src/metrics.ts and charts/albedo/alerts.yaml",
    "To monitor Albedo with the Prometheus Operator and Grafana, set these chart values:",
    fenced(
      "yaml",
      ...["serviceMonitor", "prometheusRule", "grafanaDashboard"].map((it) => `${it}: { enabled: true }`),
    ),
    "You get a ServiceMonitor, the [alerts](#alerts) and a [dashboard](#dashboard). Without the Operator, scrape " +
      "`/metrics` on port 8080 of every replica. The pods have the annotations `prometheus.io/scrape` and `prometheus.io/port`.",
    "## Series",
    "Only the leader does work, so sum each series over the replicas. No label names a Kubernetes object. Each " +
      "certificate on a listener has one series, and nothing else adds series as the cluster grows.",
    table(
      ["Metric", "Type", "Labels", "Meaning"],
      metrics.map(({ name, type, labelNames, help }) => [
        code(name),
        type,
        labelNames.map(code).join(", "),
        help,
      ]),
    ),
    "The controller works through queues. A key is one item in a queue, such as a group, and a pass is one run of the work for a key.",
    "The label `name` is the queue: `group`, `targets`, `cluster`, `binding`, `health`, `gates` or `status`. On `leader_election_master_status` it is `--leader-election-id`, or beside LBC the name of Albedo's own Lease.",
    "`albedo_gateway_objects` has the [states of an Ingress](status.md). An object also counts as `Invalid` if a Gateway " +
      "refuses one of its listeners or `parentRefs`, or does not allow it. The other series cover Gateways too: each is a group.",
    "Node's usual `process_*` and `nodejs_*` series are there too. The event loop is sampled every 0.1 s, and the " +
      "statistics of its lag include that interval.",
    "## Alerts",
    "`prometheusRule.enabled=true` installs these alerts. Without the Operator, load " +
      "[alerts.yaml](../charts/albedo/alerts.yaml) as a rule file and name the scrape job `albedo`. The chart leaves out the two " +
      "alerts for Gateways while those are off.",
    table(
      ["Alert", "Severity", "After", "Meaning"],
      groups
        .flatMap(({ rules }) => rules)
        .map((rule) => [
          code(rule.alert),
          rule.labels.severity,
          rule.for ?? "at once",
          rule.annotations.summary,
        ]),
    ),
    "## Dashboard",
    "`grafanaDashboard.enabled=true` puts [the dashboard](../charts/albedo/dashboards/albedo.json) in a ConfigMap " +
      "for Grafana's sidecar. The file can also be imported as it is. With Gateways on, the ConfigMap also has " +
      "[a dashboard for those](../charts/albedo/dashboards/albedo-gateways.json).",
  );
}
