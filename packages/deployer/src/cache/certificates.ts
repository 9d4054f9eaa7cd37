// What ACM says of the certificates that are on listeners. Only warnings and metrics depend on it, so no edit waits for it.
import { certificatesByArn, type Certificate, type Settings } from "@albedo/model";
import { uniq } from "es-toolkit";
import { TimeoutError } from "../aws/deadline.ts";
import { AwsError, CredentialsError, ignoring, isOfClass } from "../aws/errors.ts";
import { toCertificate } from "./catalogues.ts";
import type { Cloud, Table } from "./cloud.ts";
import { factTablesFor } from "./facts.ts";
import type { StateTable } from "./process-state.ts";

/** Certificates can also be in IAM, and commands use placeholders that name no account. */
const IN_ACM = /^arn:[\w-]+:acm:[\w-]+:\d+:/;
/** A private cluster that names all its certificates may have no route to ACM. */
const LONGEST_WAIT_MS = 20_000;
const RETRY_AFTER_MS = 60 * 60_000;

/** When ACM was last denied or unreachable, on the monotonic clock. */
const failedAt: StateTable<number> = { isKept: true };

/** By ARN. Null for a certificate that does not exist. */
const certificate: Table<Certificate | null> = {
  async load(cloud, CertificateArn) {
    const reply = await cloud
      .call("DescribeCertificate", { CertificateArn })
      .catch(ignoring("ResourceNotFound"));
    const detail = reply?.Certificate;
    return detail ? toCertificate(detail, detail.SubjectAlternativeNames ?? []) : null;
  },
};

/** Looks certificates up as they were last read. It makes no call. */
export function knownCertificates(
  cloud: Cloud,
  settings: Settings,
): (arn: string) => Certificate | undefined {
  const listed = cloud.peek(factTablesFor(settings).certificates, cloud.vpcId);
  return (arn) => (listed && certificatesByArn(listed).get(arn)) ?? cloud.peek(certificate, arn) ?? undefined;
}

/** Reads the certificates, unless that was done after `since`. It never rejects: after a failure the last reads stay known. */
export async function readCertificates(
  cloud: Cloud,
  given: readonly string[],
  settings: Settings,
  since: number,
): Promise<void> {
  const { clock, state } = cloud;
  const arns = uniq(given).filter((arn) => IN_ACM.test(arn));
  for (const arn of arns) cloud.cache.find(certificate, arn)?.keep();
  if (arns.length === 0 || clock.monotonic() - (state.get(failedAt, "") ?? -Infinity) < RETRY_AFTER_MS)
    return;
  await new Promise<void>((resolve) => {
    const fail = (error: Error): void => {
      noteFailure(cloud, error);
      resolve();
    };
    const expire = (): void =>
      fail(new TimeoutError(`It did not answer within ${LONGEST_WAIT_MS / 1000} s.`));
    const cancel = clock.after(LONGEST_WAIT_MS, expire, { unref: true });
    const succeed = (): void => {
      state.delete(failedAt, "");
      resolve();
    };
    void load(cloud, arns, settings, since).then(succeed, fail).finally(cancel);
  });
}

/** One listing serves all stacks, and discovery too. Only a certificate that it lacks, such as an expired one, takes a call. */
async function load(cloud: Cloud, arns: readonly string[], settings: Settings, since: number): Promise<void> {
  const listing = async (): Promise<readonly Certificate[]> => {
    if (settings.certificateDiscovery === "off") return [];
    return cloud.read(factTablesFor(settings).certificates, cloud.vpcId, since);
  };
  const listed = certificatesByArn(await listing());
  for (const arn of arns) {
    const found = listed.get(arn);
    if (found) cloud.cache.entry(certificate, arn).assume(found);
    else await cloud.read(certificate, arn, since);
  }
}

function noteFailure({ state, clock, warn }: Cloud, error: Error): void {
  const isUnreachable =
    error instanceof AwsError && !(error instanceof CredentialsError) && error.status === undefined;
  if (!(error instanceof TimeoutError || isUnreachable || isOfClass(error, "denied"))) return;
  if (state.get(failedAt, "") === undefined)
    warn?.(
      `Albedo cannot read ACM, so it cannot tell when certificates expire. It tries again each hour. ${error.message}`,
    );
  state.set(failedAt, "", clock.monotonic());
}
