// Where an Ingress has each thing that the model's messages mention.

import { COMPACT } from "../../spec/compaction.ts";
import type { Diagnostic } from "../../spec/diagnostic.ts";
import type { SettingKey } from "../../spec/shared-settings.ts";
import type { Topic, Words } from "../../stack/source.ts";
import { annotationField } from "./annotations/read.ts";
import { HOST_OWNERS, SHARE_HOSTS } from "./annotations/rows/hosts.ts";
import { annotationOf } from "./annotations/settings.ts";

const SPEC_FIELDS: { readonly [T in Topic]?: Diagnostic["field"] } = {
  name: ["metadata", "name"],
  class: ["spec", "ingressClassName"],
  settings: ["metadata", "annotations"],
  spec: ["spec"],
  routes: ["spec", "rules"],
  tls: ["spec", "tls"],
  defaultBackend: ["spec", "defaultBackend"],
};

function keyOfAnnotation(topic: Topic): string {
  if (topic === "compact") return COMPACT;
  if (topic === "order") return "group.order";
  if (topic === "ports") return "listen-ports";
  return topic === "protocolVersion" ? "backend-protocol-version" : annotationOf(topic as SettingKey).key;
}

export const INGRESS_WORDS: Words = {
  kind: "Ingress",
  invalidCode: "InvalidAnnotation",
  conflictCode: "AnnotationConflict",
  nameOf: (topic) => SPEC_FIELDS[topic]?.join(".") ?? keyOfAnnotation(topic),
  fieldOf: (topic) => SPEC_FIELDS[topic] ?? annotationField(keyOfAnnotation(topic)),
  hostOwners: `the annotation ${HOST_OWNERS} of an IngressClass`,
  shareHosts: `the annotation ${SHARE_HOSTS}`,
  member: "Ingress",
  members: "members",
  useAnotherAlb: "move this Ingress to another group",
  addCertificate: "set certificate-arn, or add a host to the rules or to spec.tls",
  nameSubnets: "set the subnets annotation",
  addHttpsPort: (port) => `have {"HTTPS": ${port}} in listen-ports`,
  inherited: {
    declarer: "annotation",
    declared: "an annotation",
    keepPunctuation: "To keep an attribute's comma or quotes, put a backslash before each in its annotation.",
    attributes: "its attributes annotation",
    keepStickiness: "give its action a targetGroupStickinessConfig",
  },
};
