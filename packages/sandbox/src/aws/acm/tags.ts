import type * as sdk from "@aws-sdk/client-acm";
import { fail } from "../errors.ts";
import type { Checked } from "../wire/service.ts";
import { invalid } from "./read-import.ts";

const MAX_TAGS = 50;
const TAG_TEXT = /^[\p{L}\p{Z}\p{N}_.:/=+@-]*$/u;

export function readTags(tags: Checked<sdk.Tag>[], existing: Iterable<string> = []): Map<string, string> {
  if (tags.length < 1 || tags.length > MAX_TAGS) invalid(`Tags must hold from 1 to ${MAX_TAGS} tags.`);
  for (const { Key, Value = "" } of tags) {
    if (Key === "" || Key.length > 128 || Value.length > 256 || !TAG_TEXT.test(Key + Value)) {
      invalid(`The tag '${Key}' must have a key of 1 to 128 and a value of up to 256 valid characters.`);
    }
    if (/^aws:/i.test(Key)) fail("InvalidTagException", `The tag key '${Key}' cannot begin with 'aws:'.`);
  }
  const read = new Map(tags.map(({ Key, Value = "" }) => [Key, Value]));
  if (new Set([...existing, ...read.keys()]).size > MAX_TAGS) {
    fail("TooManyTagsException", `A certificate has at most ${MAX_TAGS} tags.`);
  }
  return read;
}
