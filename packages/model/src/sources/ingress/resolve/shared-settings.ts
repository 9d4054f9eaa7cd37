// The annotations that an Ingress shares with its siblings, with the names of AWS resources resolved.

import type { Problem } from "../../../spec/diagnostic.ts";
import type { Lookup, LookupFailure } from "../../../spec/facts.ts";
import { hasHttpsPort, isHttps, suffixOf } from "../../../spec/ports.ts";
import { NO_WEB_ACL } from "../../../spec/shared-settings.ts";
import { formatMap } from "../../../spec/syntax.ts";
import { externalTagsIn } from "../../../spec/tags.ts";
import { annotationField, areValid, declared, nameOf, type Texts } from "../annotations/read.ts";
import { annotations, type Name } from "../annotations/table.ts";
import { discover, hostsOfIngress } from "./discovered-certificates.ts";
import { findArn } from "../../common/lookups.ts";
import {
  findSecurityGroups,
  findSubnets,
  findUnmanagedSecurityGroups,
  selectSubnets,
} from "../../common/network.ts";
import { findRequestedCertificate } from "./requested-certificate.ts";
import type { Subject } from "./subject.ts";

/** Gives the text to record in place of the annotation's, or undefined to record none. */
type TextResolver = (subject: Subject, fail: Fail) => string | undefined;
type Fail = (failure: LookupFailure & Partial<Pick<Problem, "field">>) => undefined;

const RESOLVERS: { readonly [N in Name]?: TextResolver } = {
  subnets({ texts, fromClass: { subnetTags }, context }, fail) {
    if (subnetTags) {
      const ipAddressType = declared("ip-address-type", [texts]) ?? "ipv4";
      return listed(selectSubnets(subnetTags, ipAddressType, context), fail);
    }
    const names = declared("subnets", [texts]);
    return names && listed(findSubnets(names, context), fail);
  },

  "security-groups": ({ texts, context }, fail) =>
    listed(findSecurityGroups(declared("security-groups", [texts]) ?? [], context.facts), fail),

  // The flag's names are recorded too: while they cannot be looked up, their groups must not be detached.
  "albedo.ingress/unmanaged-security-groups"({ texts, context: { settings, facts } }, fail) {
    const own = declared("albedo.ingress/unmanaged-security-groups", [texts]) ?? [];
    return listed(findUnmanagedSecurityGroups([...settings.unmanagedSecurityGroups, ...own], facts), fail);
  },

  "certificate-arn"(subject, fail) {
    const { ingress, texts, ports } = subject;
    if (!ports.some(isHttps) || !areValid(texts, "certificate-arn")) return undefined;
    if (declared("certificate-arn", [texts])?.length) return texts["certificate-arn"];
    if (subject.importedArns) return subject.importedArns.join(",");
    const hosts = hostsOfIngress(ingress);
    if (subject.hasRequestedCertificate) {
      return listed(findRequestedCertificate(hosts, subject), (failure) =>
        fail({ ...failure, field: annotationField("create-acm-cert") }),
      );
    }
    return listed(discover(hosts, subject), (failure) => fail({ ...failure, field: ["spec", "rules"] }));
  },

  "mutual-authentication"({ texts, ports, context }, fail) {
    const entries = (declared("mutual-authentication", [texts]) ?? [])
      .filter(({ port }) => hasHttpsPort(ports, port))
      .map((entry) => {
        if (entry.mode !== "verify") return entry;
        const found = findArn("trustStores", entry.trustStore, context.facts);
        return "arn" in found ? { ...entry, trustStore: found.arn } : (fail(found) ?? entry);
      });
    return entries.length === 0 ? undefined : JSON.stringify(entries);
  },

  "wafv2-acl-name"({ texts, context }, fail) {
    const name = declared("wafv2-acl-name", [texts]);
    if (!name || name === NO_WEB_ACL || !context.settings.enableWafv2) return name;
    const found = findArn("webAcls", name, context.facts);
    return "arn" in found ? found.arn : fail(found);
  },

  tags({ texts, fromClass, context, report }) {
    const tags = declared("tags", [fromClass.added, texts]);
    const external = tags && externalTagsIn(tags, context.settings);
    if (external) report.error({ ...external, code: "InvalidAnnotation", field: annotationField("tags") });
    return tags && formatMap(tags);
  },
};

export function resolveSharedTexts(subject: Subject): Texts {
  const { texts, ports, fromClass, report } = subject;
  const ownListeners = ports.map((port) => `listener-attributes.${suffixOf(port)}`);
  const verbatim = Object.entries(texts).filter(([key]) => {
    const name = nameOf(key);
    if (name === undefined || annotations[name].setting === undefined || name in RESOLVERS) return false;
    return name !== "listener-attributes.*" || ownListeners.includes(key);
  });
  const resolved = Object.entries(RESOLVERS).flatMap(([name, resolver]) => {
    const text = resolver(subject, (failure) => {
      report.error({ field: annotationField(name), ...fromClass.placeOf(name), recheck: true, ...failure });
      return undefined;
    });
    return text ? [[name, text] as const] : [];
  });
  return Object.fromEntries([...verbatim, ...resolved]);
}

function listed(lookup: Lookup, fail: Fail): string | undefined {
  return "ids" in lookup ? lookup.ids.join(",") : fail(lookup);
}
