// Parsers for annotation values that have a syntax of their own.

import * as z from "zod";
import { portSchema, type Protocol, type Tags } from "../../../spec/alb.ts";
import { trackingKeys } from "../../../spec/identity.ts";
import type { ListenPort } from "../../../spec/ports.ts";
import { CAPACITY_UNITS } from "../../../spec/shared-settings.ts";
import {
  integer,
  parseList,
  parseMap,
  refine,
  typed,
  type Parsed,
  type Parser,
} from "../../../spec/syntax.ts";
import { checkTags } from "../../../spec/tags.ts";
import { quote, type TextMap } from "../../../spec/text.ts";
import { INGRESS_OWNERSHIP } from "../identity.ts";
import { readJson } from "../../common/json.ts";

const optionalPort = portSchema.optional();
const listenPortsJson = z.array(z.strictObject({ HTTP: optionalPort, HTTPS: optionalPort }).nullable());

export const listenPorts = refine(typed("JSON", readJson), (json): Parsed<readonly ListenPort[]> => {
  const entries = listenPortsJson.safeParse(json).data;
  if (entries === undefined) {
    return {
      error: 'it is not a JSON list of objects that map "HTTP" or "HTTPS" to a number from 1 to 65535',
    };
  }
  const protocols = new Map<number, Protocol>();
  for (const { HTTP, HTTPS } of entries.filter((entry) => entry !== null)) {
    if (HTTP !== undefined) protocols.set(HTTP, "HTTP");
    if (HTTPS !== undefined) protocols.set(HTTPS, "HTTPS");
  }
  if (protocols.size === 0) return { error: "it names no port" };
  return {
    value: [...protocols].map(([port, protocol]) => ({ port, protocol })).sort((a, b) => a.port - b.port),
  };
});

export const subnetList = refine(parseList, (value): Parsed<readonly string[]> =>
  value.length > 0 ? { value } : { error: "it names no subnet" },
);

export const capacityUnits: Parser<TextMap> = refine(parseMap, (map): Parsed<TextMap> => {
  const { [CAPACITY_UNITS]: text, ...others } = map;
  const [stray] = Object.keys(others);
  if (stray !== undefined) return { error: `${quote(stray)} is not ${CAPACITY_UNITS}` };
  if (text === undefined) return { value: {} };
  const units = integer(0, 2 ** 31 - 1)(text);
  return "error" in units ? units : { value: { [CAPACITY_UNITS]: String(units.value) } };
});

/** As in LBC, the tags that track a resource win over a user's of the same key. */
export function userTags(written: Tags): Parsed<Tags> {
  const reserved = trackingKeys(INGRESS_OWNERSHIP);
  const checked = checkTags(
    Object.fromEntries(Object.entries(written).filter(([key]) => !reserved.includes(key))),
    INGRESS_OWNERSHIP,
  );
  const warnings = reserved
    .filter((key) => Object.hasOwn(written, key))
    .map((key) => ({
      code: "UnusedAnnotation",
      message: `The tag ${quote(key)} has no effect, because Albedo tracks its resources by that key.`,
      fix: "Remove it.",
    }));
  return "error" in checked ? checked : { ...checked, warnings };
}
