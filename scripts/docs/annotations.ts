import { annotationReference, type AnnotationReference } from "@albedo/model";
import {
  FOREIGN_PREFIXES,
  foreignGuards,
} from "../../packages/model/src/sources/ingress/annotations/foreign-guards.ts";
import { unsupported } from "../../packages/model/src/sources/ingress/annotations/unsupported.ts";
import { limits } from "../../packages/model/src/spec/limits.ts";
import { code, fenced, page, table } from "../support/markdown.ts";

const PREFIX = "alb.ingress.kubernetes.io/";

const sections: Readonly<Record<AnnotationReference["scope"], readonly [title: string, reach: string]>> = {
  ingress: ["The Ingress", "Each Ingress sets these for itself, so the members of a group need not agree."],
  group: ["The ALB", "These affect the whole ALB, and so every Ingress of the group."],
  port: ["Listeners", "These affect the ports that the Ingress listens on."],
  tls: ["HTTPS", "These affect the HTTPS ports that the Ingress listens on."],
  backend: [
    "Target groups",
    "These affect the Ingress's backends. You can also put one on a Service, where it overrides the Ingress's annotation of the same name.",
  ],
  rule: [
    "Rules",
    "Replace the `*` in a name with a backend's `service.name`. Authentication applies only on HTTPS listeners.",
  ],
  class: [
    "The IngressClass",
    [
      "Put these on an IngressClass, which only an operator can edit.",
      "",
      "- **A class governs the group that its IngressClassParams name.** Its annotations bind every member, whichever class the member has. If no class names a group, the classes of its members govern it.",
      "- **Of several limits, the strictest counts.** A member is also bound by the limits of its own class. For any other annotation, the first class by name counts.",
      "- **An annotation above may be on a class too, if its table says so.** The class then gives the default, and an Ingress's own value wins. For a setting of the whole ALB, the class's value wins.",
      "- **An invalid value or a misspelt limit is an error** on each Ingress that the class binds. Those keep their last accepted versions until the class is corrected. Any other unknown annotation gets a warning.",
    ].join("\n"),
  ],
};

const differences = [
  [
    "A wildcard host covers one label.",
    "`*.foo.com` also matches `baz.bar.foo.com`, as an ALB's `*` spans dots.",
  ],
  [
    "The longest matching path wins, then `Exact`.",
    "That holds inside one `spec.rules` entry. Between entries and between Ingresses the earlier wins, as with LBC. A rule that can never match gets a warning.",
  ],
  [
    "Any character may be in a path.",
    "`*` and `?` are an ALB's wildcards, so `Exact` and `Prefix` refuse them.",
  ],
  [
    "`spec.tls` names a Secret with the certificate.",
    "`secretName` is ignored, and `spec.tls` opens no port. Certificates come from ACM: named in `certificate-arn`, or discovered by host for an HTTPS port in `listen-ports`.",
  ],
  ["A backend may be a `resource`.", "It is refused. Use a Service, or an `actions.*` annotation."],
];

function entry(row: AnnotationReference): string[] {
  const fallback = row.flag ? `${code(row.default)}, or ${code(row.flag)}` : (row.default ?? "none");
  const example = Object.entries({ [row.exampleName]: row.example, ...row.exampleNeeds }).map(
    ([name, text]) => `${name}: '${text.replaceAll("'", "''")}'`,
  );
  return [
    `### ${code(row.name.replace(PREFIX, ""))}`,
    row.summary,
    table(["Type", "Default", "On", "In a group"], [[row.type, fallback, row.where.join(", "), row.merge]]),
    fenced("yaml", ...example),
  ];
}

function gatewayRows(): string[][] {
  return annotationReference.flatMap(({ name, where, forGateways }) => {
    const kinds = where.filter((kind) => !/^(Ingress|Service)/.test(kind));
    if (kinds.length === 0) return [];
    if (!forGateways)
      throw new Error(`The row of ${name} is on ${kinds.join(", ")}, but has no forGateways.`);
    return [[`[${code(name)}](#${name.replaceAll(/[./]/g, "")})`, kinds.join(", "), forGateways]];
  });
}

export function annotationsPage(): string {
  return page(
    "Annotations",
    "packages/model/src/sources/ingress/annotations",
    "To configure an ALB, annotate its Ingress. For example, this makes the ALB public and sends requests straight to pods:",
    fenced(
      "yaml",
      "metadata:",
      "  annotations:",
      `    ${PREFIX}scheme: internet-facing`,
      `    ${PREFIX}target-type: ip`,
    ),
    `On this page, a name without a slash has the prefix ${code(PREFIX)}. Such an annotation means the same as in the AWS Load ` +
      "Balancer Controller (LBC). Write lists as `a, b` and maps as `k=v,k=v`. Check your manifests with " +
      "[`albedo render`](commands.md#render). `npm test` deploys every annotation on this page.",
    "To undo an annotation, remove it. Albedo leaves some settings alone if no Ingress ever asked for them: tags, WAF, " +
      "Shield, reserved capacity, an IPAM pool and mutual TLS.",
    ...Object.entries(sections).flatMap(([scope, [title, reach]]) => [
      `## ${title}`,
      reach,
      ...annotationReference.filter((row) => row.scope === scope).flatMap(entry),
    ]),
    "## On Gateways and routes",
    "The objects of the [Gateway API](gateway.md) take only these annotations. Any other with the prefix " +
      `\`albedo.ingress/\` gets a warning. So does each with the prefix ${code(PREFIX)}, because ` +
      "[three configuration kinds](gateway-reference.md#configuration) replace them.",
    table(["Annotation", "On", "Meaning"], gatewayRows()),
    "## OIDC Secrets",
    "Put the Secret in the Ingress's namespace, with the keys `clientID` and `clientSecret`. Then list it in the chart " +
      "value `oidcSecrets`, or the controller cannot read it.",
    "When you change the client secret, Albedo sends it once to each rule that uses it. AWS never returns a client " +
      "secret, so for a rule that Albedo has no record of, it assumes that the rule has the current one.",
    "## Not supported",
    "Albedo does not act on these annotations. Each gets a warning.",
    table(
      ["Annotations", "Feature", "What to do"],
      unsupported.map(({ patterns, feature, fix }) => [patterns.map(code).join(", "), feature, fix]),
    ),
    "## Other controllers' guards",
    "If you move an Ingress from another controller, its annotations that limit access stop working, and the Ingress is " +
      "served without that protection. Albedo warns of each with `GuardNotInForce`, unless the annotation's value turns it " +
      "off or the ALB has an equivalent. Albedo recognises the annotations below " +
      `under these prefixes: ${FOREIGN_PREFIXES.map(code).join(", ")}.`,
    table(
      ["Annotations", "They ask for", "Use instead"],
      Object.values(foreignGuards).map(({ names, asksFor, instead }) => [
        names.map(code).join(", "),
        asksFor,
        code(instead),
      ]),
    ),
    "## Where the Ingress specification differs",
    table(["The specification", "Albedo"], differences),
    "## Limits",
    "These limits are Albedo's own, and are separate from AWS's quotas. Ordinary Ingresses stay far below them.",
    table(
      ["What", "At most"],
      [
        ["Characters in one annotation", limits.annotationLength],
        ["Levels of nesting in JSON", limits.jsonDepth],
        ["Elements of a regular expression, with counted repeats written out", limits.regexSize],
        ["The count of a repeat in a regular expression", limits.regexRepeat],
        ["ALB rules that one path is split into", limits.rulesPerPath],
        ["ALB rules of one Ingress on one listener", limits.rulesPerIngress],
        ["Ports of one group", limits.listeners],
        ["Group finalizers that Albedo reads on one Ingress", limits.groupsPerIngress],
        ["Target groups of one Service that give its pods a readiness gate", limits.gatesPerService],
        [
          "Bytes of guards from refused Ingresses that a new ALB still gets, taking the smallest first",
          limits.refusedGuardBytes,
        ],
        ["Errors reported for one Ingress, and warnings of each kind", limits.diagnosticsPerMember],
      ].map((cells) => cells.map(String)),
    ),
    "An edit that would exceed one of the next limits is refused with `TooLarge`, whether or not Albedo can read AWS's " +
      "quotas. The last accepted versions keep serving.",
    table(
      ["What", "One Ingress", "One group", "One group, for a small edit"],
      [
        sizeRow("Rules times ports, served or not", limits.rulesOnAllPorts, String),
        sizeRow("Attributes that Albedo does not know, on all resources", limits.unknownAttributes, String),
        sizeRow("The group's record", limits.recordBytes, (bytes) => `${bytes / 1024} KiB`),
        sizeRow(
          "The record of a [compacted](compaction.md) group",
          { ...limits.recordBytes, group: limits.compactRecordBytes },
          (bytes) => `${bytes / 1024} KiB`,
        ),
        [
          "Input to be read, in units",
          String(limits.inputSize.member),
          String(limits.inputSize.group),
          "The same",
        ],
      ],
    ),
    "The last column gives a full group some extra room for small edits to Ingresses that it already serves. An edit " +
      "that does not raise a count always passes the first three limits.",
    "### The size of a record",
    "An ordinary Ingress takes about 0.6 KiB of its group's record, and each backend takes 1 KiB. Each path takes " +
      "0.25 KiB, plus its response body or authentication settings.",
    "A ConfigMap holds 1 MiB, and half is reserved for the previous versions that Albedo keeps during edits. If those " +
      "still do not fit, Albedo drops the largest. It then cannot roll those Ingresses back if AWS refuses their edits.",
    "### Units of input",
    table(
      ["Item", "Units"],
      [
        ["An Ingress", "8"],
        ["A backend", "4"],
        ["A path", "2, plus its number of ports. A regular expression adds 20."],
        [
          "An annotation",
          "3, or 23 if it is unknown. Add 1 for each item between commas, and 1 for each 200 characters.",
        ],
      ],
    ),
    "If an annotation applies to each path, backend or port, part of it counts again for each. When a group has too " +
      "much input, each namespace gets an equal share. The share goes first to Ingresses that are already served, and " +
      "then to the smallest.",
    "### Very large groups",
    "When several edits do not fit together, Albedo tries them one at a time. Served Ingresses go before new ones, small " +
      "edits go before large ones, and namespaces take turns. Albedo tries only a limited number: a few in a very large " +
      "group, and hundreds in a small one. The remaining edits keep the error that they got together.",
    "If hundreds of rules begin alike, a rule that can never match may get no warning.",
    "## Paths whose authentication cannot be built",
    "If a path's login cannot be set up, for example because its Secret is missing, the path answers 503 over HTTPS.",
    "The 503 rules might need over half of the ALB's spare rule quota, or take requests that another member's rule " +
      "serves. In those cases Albedo refuses the edit, and closes the paths like this:",
    [
      "- If the Ingress already has open rules that overlap the paths, those rules answer 503. This uses no quota.",
      "- The other paths get rules from whatever quota the group leaves unused, so they never block another member's edit. If Albedo cannot read the quota, it assumes the next multiple of 100.",
      "- If those rules do not fit, Albedo merges several paths or hosts into one rule. It uses a single wildcard if that would cover no other member's rule, and there is no default backend.",
      "- Another member's rule keeps its requests, unless it is wider than the closed path, as a catch-all is. If there is still no room for a path, its requests go to that wider rule, and Albedo reports an error.",
    ].join("\n"),
  );
}

function sizeRow(
  what: string,
  {
    member,
    group,
    smallEdit,
    groupWithSmallEdits,
  }: Readonly<Record<keyof typeof limits.recordBytes, number>>,
  show: (amount: number) => string,
): string[] {
  return [
    what,
    show(member),
    show(group),
    `${show(groupWithSmallEdits)}, if it adds at most ${show(smallEdit)}`,
  ];
}
