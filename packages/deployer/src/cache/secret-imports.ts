// Tells by an imported certificate's tags whether it came from a TLS Secret, of whichever cluster.
import { IMPORT_PREFIX, IMPORT_TAG, TAG, type SecretImportAnswer } from "@albedo/model";
import { isOfClass } from "../aws/errors.ts";
import type { Table } from "./cloud.ts";
import { importTags } from "./imported-certificates.ts";
import type { StateTable } from "./process-state.ts";

const HOUR_MS = 60 * 60_000;
/** The answers outlast the cache, because each takes a call and Albedo sets these tags only at the first import. */
const KEEP_MS = { secret: 24 * HOUR_MS, other: HOUR_MS, denial: HOUR_MS };
/** ACM may not show the tags of a certificate that it has only just imported, so an answer of "no" is read twice. */
const wasUntagged: StateTable<true> = {};
const answers: StateTable<SecretImportAnswer> = {};
const denial: StateTable<SecretImportAnswer> = {};

/** By ARN. */
export const secretImports: Table<SecretImportAnswer> = {
  async load(cloud, arn) {
    const { state } = cloud;
    const known = state.get(answers, arn) ?? state.get(denial, "");
    if (known !== undefined) return known;
    try {
      const tags = await importTags.load(cloud, arn);
      if (TAG.cluster in tags && tags[IMPORT_TAG]?.startsWith(IMPORT_PREFIX)) {
        const answer = state.get(wasUntagged, arn) ? "taggedLate" : true;
        state.set(answers, arn, answer, KEEP_MS.secret);
        return answer;
      }
      if (state.get(wasUntagged, arn)) state.set(answers, arn, false, KEEP_MS.other);
      state.set(wasUntagged, arn, true, KEEP_MS.secret);
      return false;
    } catch (error) {
      if (!isOfClass(error, "denied")) throw error;
      const answer = { error: (error as Error).message, isDenied: true };
      state.set(denial, "", answer, KEEP_MS.denial);
      return answer;
    }
  },
};
