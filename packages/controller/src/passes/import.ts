import { earliest } from "@albedo/clock";
import { failureOf, RetryLater, type Notice } from "@albedo/deployer";
import { IMPORT_FAILED, IMPORT_PREFIX, readTlsSecret } from "@albedo/model";
import type { Context, Outcome } from "./context.ts";

/** Makes one TLS Secret's certificate in ACM match the Secret, and deletes the certificates that nothing uses. */
export async function importPass(context: Context, secret: string): Promise<Outcome> {
  const { importRecords, results, publish } = context;
  const before = importRecords.get(secret);
  try {
    return await importSecret(context, secret);
  } catch (error) {
    const { message } = failureOf(error as Error);
    emit(context, secret, "Warning", { code: IMPORT_FAILED, message: `Secret ${secret}: ${message}` });
    throw error;
  } finally {
    publish.importRecord(secret, before, importRecords.get(secret));
    if (!importRecords.get(secret)) results.importWarnings.delete(secret);
  }
}

async function importSecret(context: Context, secret: string): Promise<Outcome> {
  const { deployer, secrets, importRecords, results, settings, log, clock } = context;
  const record = await importRecords.current(secret);
  const needs = results.importNeedsOf(secret, record);
  const isNamed = needs.some((it) => it.secrets.has(secret));
  const readings = await secrets.follow(IMPORT_PREFIX + secret, isNamed ? [secret] : []);
  if (!isNamed && !record) return {};

  const wanted = readTlsSecret(secret, readings.get(secret), clock.now());
  const isHeld = needs.every((it) => it.isHeld) && !record?.certificates.length;
  const planned = await deployer.imports.plan({
    secret,
    settings,
    needs,
    record,
    bundle: "code" in wanted || isHeld ? undefined : wanted,
    otherImports: () => importRecords.importsBeside(secret),
    isRecorded: (arn) => importRecords.withArn(arn) !== undefined,
    leadsSince: results.startedAt,
  });
  if (planned instanceof RetryLater) return { nextAt: planned.until };
  await importRecords.save(secret, planned.record);
  const result = await deployer.imports.apply(planned);
  await importRecords.save(secret, result.record);

  for (const change of result.changes) {
    log.info(change.message, { secret });
    emit(context, secret, "Normal", change);
  }
  for (const { message } of result.failures) log.error(message, { secret });
  const warned = results.importWarnings.get(secret) ?? [];
  for (const warning of result.warnings.filter(({ message }) => !warned.includes(message))) {
    log.warn(warning.message, { secret });
    emit(context, secret, "Warning", warning);
  }
  results.importWarnings.set(
    secret,
    result.warnings.map(({ message }) => message),
  );
  // A replaced certificate needs another plan, which starts its wait.
  const isChanged = result.changes.length > 0 && (result.record?.certificates.length ?? 0) > 1;
  return {
    retry: result.failures.length > 0 || isChanged,
    nextAt: earliest([result.nextAt, "code" in wanted ? wanted.validAt : undefined]),
  };
}

/** Sends an Event to each member that names the Secret. */
function emit(
  { results, stacks, events }: Context,
  secret: string,
  type: "Normal" | "Warning",
  { code, message }: Pick<Notice, "code" | "message">,
): void {
  const members = results.importNeedsOf(secret).flatMap(({ secrets }) => secrets.get(secret) ?? []);
  for (const subject of members.flatMap((key) => stacks.subjectOf(key) ?? []))
    events.emit(subject, type, code, message);
}
