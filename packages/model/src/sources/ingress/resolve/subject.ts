import type { Contribution } from "../../../spec/contribution.ts";
import type { ListenPort } from "../../../spec/ports.ts";
import type { Texts } from "../annotations/read.ts";
import type { Ingress } from "../objects.ts";
import { Report } from "../../common/report.ts";
import type { GroupContext } from "./context.ts";
import type { ClassTexts } from "./parameters.ts";

/** What every step of resolving one Ingress can read. */
export interface Subject {
  readonly ingress: Ingress;
  /** The Ingress's annotations. Its class's defaults are added, and values that its class imposes replace its own. */
  readonly texts: Texts;
  readonly fromClass: ClassTexts;
  readonly ports: readonly ListenPort[];
  /** The Ingress's certificate is the one that LBC requested for create-acm-cert. */
  readonly hasRequestedCertificate: boolean;
  /** The certificates of an Ingress whose Secrets are imported. Empty until the first import. */
  readonly importedArns?: readonly string[];
  readonly recorded: Contribution | undefined;
  readonly context: GroupContext;
  readonly report: Report;
}
