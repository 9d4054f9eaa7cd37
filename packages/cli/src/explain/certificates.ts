// Which certificate a client gets for the request's host.
import type { ServedCertificates } from "@albedo/deployer";
import * as model from "@albedo/model";
import { compact, uniq } from "es-toolkit";
import type { Alb } from "../desired/alb.ts";
import { gatewayListenerFor } from "./choice.ts";
import { bold, dim, red, yellow, type Text } from "../output/text.ts";

export interface CertificateReport {
  readonly arn: string;
  /**
   * - `presented`: the one that the ALB presents, or is likeliest to.
   * - `possible`: the ALB may present it instead.
   * - `outranked`: it covers the host, but the ALB prefers another.
   * - `unused`: the Ingress or the Gateway's listener has it, but it does not cover the host or is not on the listener.
   * - `unknown`: it is one of several on the listener, and ACM was not read.
   */
  readonly use: "presented" | "possible" | "outranked" | "unused" | "unknown";
  /** It is among the certificates of the Ingress, or the Gateway's listener, that takes the request. */
  readonly isOwn: boolean;
  /** These are present if ACM was read. */
  readonly coversHost?: boolean;
  readonly type?: model.Certificate["type"];
  readonly keyType?: string;
  readonly notAfter?: string;
}

export interface CertificateQuery {
  readonly alb: Alb;
  readonly port: number;
  readonly host: string;
  readonly ingress: string | null;
}

const MOST_SHOWN = 5;

const wantedOn = ({ alb, port }: CertificateQuery): readonly string[] =>
  alb.spec.listeners.find((it) => it.port === port)?.certificates ?? [];

/** A listener with one certificate presents it for every host. */
export function hasChoice(query: CertificateQuery): boolean {
  return query.alb.spec.attachment !== undefined || wantedOn(query).length > 1;
}

/** `served` is what AWS has, if that was read. */
export function certificateReports(
  query: CertificateQuery,
  served: ServedCertificates | undefined,
  now: number,
): CertificateReport[] {
  const member = query.ingress ?? gatewayListenerFor(query.alb, query)?.member;
  const own = query.alb.accepted[member ?? ""]?.settings.certificates?.value ?? [];
  const plain = (arn: string, use: CertificateReport["use"]): CertificateReport => ({
    arn,
    use,
    isOwn: own.includes(arn),
  });
  const known = model.certificatesByArn(served?.certificates ?? []);
  const listed = compact(served?.listed.map((arn) => known.get(arn)) ?? []);
  if (!served || listed.length < served.listed.length) {
    const use = hasChoice(query) ? "unknown" : "presented";
    const arns = served ? uniq([served.defaultArn, ...served.listed]) : wantedOn(query);
    return arns.map((arn) => plain(arn, use)).sort((a, b) => Number(b.isOwn) - Number(a.isOwn));
  }

  const host = query.host.replace(/:\d+$/, "").toLowerCase();
  const report = (arn: string, use: CertificateReport["use"]): CertificateReport => {
    const certificate = known.get(arn);
    if (!certificate) return plain(arn, use);
    const { type, keyType, notAfter } = certificate;
    const coversHost = model.uncovered([host], [certificate]).length === 0;
    return {
      ...plain(arn, use),
      coversHost,
      type,
      keyType,
      notAfter: notAfter ? model.timeText(notAfter) : undefined,
    };
  };
  const [first, ...others] = model.inOrderOfAlb(listed, host, now);
  const isTied = (it: model.Certificate): boolean =>
    first !== undefined && model.rankOnAlb(it, now) === model.rankOnAlb(first, now);
  const reports = [
    report(first?.arn ?? served.defaultArn, "presented"),
    ...others.map((it) => report(it.arn, isTied(it) ? "possible" : "outranked")),
  ];
  return reports.some(({ isOwn }) => isOwn)
    ? reports
    : [...reports, ...own.map((arn) => report(arn, "unused"))];
}

const LABELS: Readonly<Record<CertificateReport["use"], string>> = {
  presented: "Certificate",
  possible: "Or perhaps",
  outranked: "Outranks",
  unused: "Instead of",
  unknown: "Or",
};

export function certificateRows(
  reports: readonly CertificateReport[],
  owner: string,
): (readonly [string, Text])[] {
  const rows = reports.slice(0, MOST_SHOWN).map((report, at): readonly [string, Text] => {
    const { arn, use, isOwn, coversHost, type, keyType, notAfter } = report;
    const facts = compact([type, keyType, notAfter && `until ${notAfter.slice(0, 10)}`]);
    const name = arn === model.UNDISCOVERED_CERTIFICATE ? "what discovery finds in ACM" : arn;
    const secret = model.secretOfPlaceholder(arn);
    return [
      LABELS[at === 0 ? "presented" : use],
      [
        (use === "presented" ? bold : (text: Text): Text => text)(
          secret ? `the import of Secret ${secret}` : name,
        ),
        facts.length > 0 ? dim(`  ${facts.join(", ")}`) : "",
        isOwn && reports.length > 1 ? yellow(`  the ${owner}'s own`) : "",
        coversHost === false ? red("  does not cover this host") : "",
      ],
    ];
  });
  const more = reports.length - rows.length;
  return more > 0 ? [...rows, ["", dim(`and ${more} more, in -o json`)]] : rows;
}
