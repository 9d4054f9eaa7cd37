import type { Tags } from "./alb.ts";
import type { Problem } from "./diagnostic.ts";
import { LONGEST_TAG_VALUE, trackingKeys, type Ownership } from "./identity.ts";
import type { Settings } from "./settings.ts";
import { all, type Parsed } from "./syntax.ts";
import { quote } from "./text.ts";

/** AWS allows 50 tags, and Albedo's tracking tags take three. */
const MOST_TAGS = 47;
const LONGEST_TAG_KEY = 128;
/** With another source's tracking tags, a resource would look as if it were moving to or from one of that source's stacks. */
const OF_ANY_SOURCE = /^(ingress\.k8s\.aws|gateway\.k8s\.aws\.alb)\/(stack|resource)$/;
const TAG_TEXT = /^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$/u;

/** Gives the tags back if AWS would accept them together with the tracking tags. */
export function checkTags(tags: Tags, ownership: Ownership): Parsed<Tags> {
  const entries = Object.entries(tags);
  if (entries.length > MOST_TAGS) {
    return {
      error: `${entries.length} tags are more than the ${MOST_TAGS} that fit beside the tracking tags`,
      fix: `Remove ${entries.length - MOST_TAGS} of them.`,
    };
  }
  const reserved = trackingKeys(ownership);
  const checked = all(entries.map(([key, value]) => checkTag(key, value, reserved)));
  return "error" in checked ? checked : { value: tags };
}

/** The operator's tags win over a tenant's unless a feature gate says otherwise, as in LBC. */
export function withDefaultTags(tags: Tags, { defaultTags, featureGates }: Settings): Tags {
  return featureGates.EnableDefaultTagsLowPriority
    ? { ...defaultTags, ...tags }
    : { ...tags, ...defaultTags };
}

export function externalTagsIn(tags: Tags, settings: Settings): Pick<Problem, "message" | "fix"> | undefined {
  const taken = settings.externalManagedTags.filter((key) => Object.hasOwn(tags, key));
  if (taken.length === 0) return undefined;
  return {
    message: `By --external-managed-tags, another tool owns the tag ${taken.map(quote).join(" and ")}.`,
    fix: "Use another key.",
  };
}

function checkTag(key: string, value: string, reserved: readonly string[]): Parsed<string> {
  // The tag albedo.ingress/attach marks a listener as another owner's, so IAM would deny Albedo's writes to it.
  if (reserved.includes(key) || OF_ANY_SOURCE.test(key) || /^(aws:|albedo\.ingress\/attach)/i.test(key)) {
    return { error: `the tag key ${quote(key)} is reserved`, fix: "Use another key." };
  }
  if (
    key === "" ||
    Array.from(key).length > LONGEST_TAG_KEY ||
    Array.from(value).length > LONGEST_TAG_VALUE
  ) {
    return {
      error: `the tag ${quote(key)} has a length that AWS refuses`,
      fix: `Use 1 to ${LONGEST_TAG_KEY} characters for a key, and at most ${LONGEST_TAG_VALUE} for a value.`,
    };
  }
  if (!TAG_TEXT.test(key + value)) {
    return {
      error: `the tag ${quote(`${key}=${value}`)} holds a character that AWS refuses`,
      // An accent that is stored as a character of its own looks like part of its letter.
      fix: TAG_TEXT.test((key + value).normalize())
        ? "Write each accented letter as one character, in the Unicode form NFC."
        : "Use only letters, digits, spaces and _ . : / = + - @ in tags.",
    };
  }
  return { value };
}
