import { iamPolicy, importIamPolicy } from "@albedo/deployer";
import { annotationsPage } from "./annotations.ts";
import { classParamsPage } from "./class-params.ts";
import { fieldsTable } from "./fields.ts";
import { flagsPage } from "./flags.ts";
import { GATEWAY_REFERENCE, gatewayReferencePage } from "./gateway-fields.ts";
import { importRules } from "./import-rules.ts";
import { metricsPage } from "./metrics.ts";
import { valuesPage } from "./values.ts";

interface GeneratedFile {
  /** From the project's root. */
  readonly path: string;
  readonly render: () => string;
}

/** The user replaces these words. */
const ATTACH_PLACEHOLDERS = { partition: "aws", clusterName: "CLUSTER_NAME", attachTo: ["ALB_NAME"] };

export const generatedFiles: readonly GeneratedFile[] = [
  { path: "docs/annotations.md", render: annotationsPage },
  { path: "docs/ingress-class-params.md", render: classParamsPage },
  { path: GATEWAY_REFERENCE, render: gatewayReferencePage },
  { path: "docs/flags.md", render: flagsPage },
  { path: "docs/values.md", render: valuesPage },
  { path: "docs/metrics.md", render: metricsPage },
  { path: ".oxlintrc.imports.json", render: importRules },
  { path: "packages/cli/src/input/fields.json", render: fieldsTable },
  {
    path: "iam-policy.json",
    render: () => `${JSON.stringify(iamPolicy({ partition: "aws" }), undefined, 2)}\n`,
  },
  {
    path: "iam-policy-import.json",
    render: () => `${JSON.stringify(importIamPolicy({ partition: "aws" }), undefined, 2)}\n`,
  },
  {
    path: "iam-policy-attach.json",
    render: () => `${JSON.stringify(iamPolicy(ATTACH_PLACEHOLDERS), undefined, 2)}\n`,
  },
];
