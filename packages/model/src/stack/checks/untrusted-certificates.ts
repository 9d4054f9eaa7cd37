// Refuses the edit that would let a tenant's own certificate reach the clients of a sibling's host.

import { limits } from "../../spec/limits.ts";
import { namespaceOf } from "../../spec/member.ts";
import { hasHttpsPort } from "../../spec/ports.ts";
import { quote } from "../../spec/text.ts";
import { servedHostsOf, type UntrustedCertificate } from "../certificates/untrusted.ts";
import type { Context } from "../context.ts";
import { certificatesOf } from "../imports.ts";
import type { Check, CheckFailure } from "./check.ts";

export const untrustedCertificates: Check = ({ listeners }, context) =>
  listeners.flatMap(({ port, untrusted }) =>
    untrusted.slice(0, limits.diagnosticsPerMember).map((it) => failureOf(it, port, context)),
  );

function failureOf(
  { namespace, arn, name, covers, host = "" }: UntrustedCertificate,
  port: number,
  { attached, words }: Context,
): CheckFailure {
  const risk = {
    listedHost: `It covers a host that ${words.hostOwners} gives to another namespace.`,
    ownersHost: `It is left off port ${port}, because it covers a host that ${words.hostOwners} gives to another namespace.`,
    host: `On port ${port}, the clients of another namespace's host could get it.`,
    unknownHost: `The namespace does not serve that host. ${attached ? "The ALB's owner" : "Another namespace's rule that lists no host"} may.`,
  }[covers];
  return {
    partOf(version) {
      if (!hasHttpsPort(version.ports, port)) return "";
      if (namespaceOf(version.member) === namespace) return certificatesOf(version).includes(arn) ? arn : "";
      return covers === "host" && servedHostsOf(version).includes(host) ? host : "";
    },
    problem: {
      code: "UntrustedCertificate",
      field: words.fieldOf("tls"),
      message: `Namespace ${namespace} has a certificate for ${quote(name)} that no trusted authority signed. ${risk}`,
      fix: `Issue the certificate only for the hosts of namespace ${namespace}, or have an operator add its authority to --trusted-certificate-fingerprints.`,
    },
  };
}
