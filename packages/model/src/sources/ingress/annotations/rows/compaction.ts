import { COMPACT } from "../../../../spec/compaction.ts";
import { boolean } from "../../../../spec/syntax.ts";
import type { Row } from "../row.ts";

// It is no shared setting, because release 0.1.0 cannot read a recorded version that has a setting which it does not know.
const compact: Row<boolean, boolean> = {
  scope: "group",
  on: ["Ingress", "IngressClass"],
  value: boolean,
  default: () => false,
  summary:
    "Makes room on the ALB: equal backends share a target group, and rules with the same action are merged. A class's value overrules the Ingresses'. See [Compaction](compaction.md).",
  example: "true",
};

export const compactionRows = { [COMPACT]: compact };
