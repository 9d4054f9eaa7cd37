// Every annotation, declared once. Parsing, validation, group merging and the reference all read these rows.

import type { Row } from "./row.ts";
import { adoptionRows } from "./rows/adoption.ts";
import { attachRows } from "./rows/attach.ts";
import { hostRows } from "./rows/hosts.ts";
import { compactionRows } from "./rows/compaction.ts";
import { listenerRows } from "./rows/listener.ts";
import { loadBalancerRows } from "./rows/load-balancer.ts";
import { operationRows } from "./rows/operations.ts";
import { authenticationRows, ruleRows } from "./rows/rule.ts";
import { targetGroupRows } from "./rows/target-group.ts";
import { tenantRows } from "./rows/tenants.ts";

/** A name without a prefix stands for one with `alb.ingress.kubernetes.io/`. A final `*` stands for a suffix that the user picks. */
const rows = {
  ...loadBalancerRows,
  ...compactionRows,
  ...operationRows,
  ...listenerRows,
  ...targetGroupRows,
  ...ruleRows,
  ...authenticationRows,
  ...tenantRows,
  ...hostRows,
  ...attachRows,
  ...adoptionRows,
};

type Rows = typeof rows;
export type Name = keyof Rows;
export type Values = { [N in Name]: Rows[N] extends Row<infer T, unknown> ? T : never };
export type Defaults = { [N in Name]: ReturnType<Rows[N]["default"]> };

/** The mapped type lets generic code pair a name with the type of its value. */
export const annotations: { readonly [N in Name]: Row<Values[N], Defaults[N]> } = rows;
