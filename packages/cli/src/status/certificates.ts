import type { Deployer, StackPlan } from "@albedo/deployer";
import { EXPIRY_WARNING_MS, timeText, type Certificate, type Settings } from "@albedo/model";
import { sortBy } from "es-toolkit";
import { bold, counted, red, yellow, type Text } from "../output/text.ts";

const DAY_SECONDS = 86_400;

export interface CertificateStatus extends Pick<Certificate, "arn" | "type"> {
  readonly domain: string;
  readonly notAfter: string;
  /** Negative once it has expired. */
  readonly secondsLeft: number;
}

/** The group's certificates, from the one that expires first. Those that ACM does not tell of are left out. */
export async function certificatesOf(
  { build }: StackPlan,
  deployer: Deployer,
  settings: Settings,
  now: number,
): Promise<CertificateStatus[]> {
  const arns = build.spec?.listeners.flatMap(({ certificates = [] }) => certificates) ?? [];
  const all = (await deployer.describeCertificates(arns, settings)).flatMap(
    ({ arn, names: [domain = ""], type, notAfter }) =>
      notAfter === undefined
        ? []
        : {
            arn,
            domain,
            type,
            notAfter: timeText(notAfter),
            secondsLeft: Math.floor((notAfter - now) / 1000),
          },
  );
  return sortBy(all, ["secondsLeft", "arn"]);
}

export function certificateRow(group: string, { domain, type, secondsLeft, arn }: CertificateStatus): Text[] {
  const days = counted(Math.floor(secondsLeft / DAY_SECONDS), "day");
  const left =
    secondsLeft <= 0 ? red("expired") : secondsLeft * 1000 < EXPIRY_WARNING_MS ? yellow(days) : days;
  return [bold(domain), group, type ?? "-", left, arn];
}
