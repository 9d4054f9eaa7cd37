import { encodeRecord, type StackRecord } from "./record.ts";

/** A ConfigMap holds 1 MiB of data, which includes the stack's id. */
const MOST_BYTES = 2 ** 20 - 1024;

/**
 * Admission leaves room for previous versions, but an earlier release did not. A record that cannot be saved stops the
 * whole stack, so the largest previous versions are left out. Those members then cannot be rolled back.
 * If the record is still too large, the staged rules are left out too: only the CLI reads them.
 * `unownedHosts` goes last, after which those namespaces own their hosts together with the earlier ones.
 */
export function withinConfigMap(record: StackRecord): StackRecord {
  if (Object.keys(record.previous).length === 0 && !record.staged && !record.unownedHosts) return record;
  let excess = Buffer.byteLength(encodeRecord(record)) - MOST_BYTES;
  if (excess <= 0) return record;
  const largestFirst = Object.entries(record.previous)
    .map(([key, version]) => ({ key, version, bytes: Buffer.byteLength(JSON.stringify(version)) }))
    .sort((left, right) => right.bytes - left.bytes);
  const kept = largestFirst.filter(({ bytes }) => {
    if (excess <= 0) return true;
    excess -= bytes;
    return false;
  });
  const previous = Object.fromEntries(kept.map(({ key, version }) => [key, version]));
  if (excess <= 0) return { ...record, previous };
  const smaller = { ...record, previous, staged: undefined };
  return Buffer.byteLength(encodeRecord(smaller)) > MOST_BYTES
    ? { ...smaller, unownedHosts: undefined }
    : smaller;
}
