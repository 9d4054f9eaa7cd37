// What the files say about the TLS Secrets that would be imported.
import { rootCertificates } from "node:tls";
import * as model from "@albedo/model";
import { memoize } from "es-toolkit";

/** A Secret that is not in the files, or not issued yet, is assumed to get a valid certificate for its hosts. */
export function importsInFiles(
  ingresses: readonly model.Ingress[],
  gateways: readonly model.GatewayGroup[],
  secrets: ReadonlyMap<string, model.Secret>,
  now: number,
): model.Imports {
  const hostsOf = new Map<string, Set<string>>();
  for (const { namespace, rules, tlsSecrets = [] } of ingresses) {
    for (const { name, hosts } of tlsSecrets) {
      const key = model.keyOf({ namespace, name });
      const known = hostsOf.get(key) ?? new Set();
      for (const host of hosts.length > 0 ? hosts : rules.flatMap((rule) => rule.host ?? [])) known.add(host);
      hostsOf.set(key, known);
    }
  }
  for (const { secrets: named, hostname } of gateways.flatMap(({ listeners }) => listeners))
    for (const { key } of hostname ? named : [])
      hostsOf.set(key, new Set([...(hostsOf.get(key) ?? []), hostname ?? ""]));
  const byArn = new Map<string, model.ImportedCertificate>();
  const stateOf = memoize((secret: string): model.ImportState => {
    const found = model.readTlsSecret(secret, secrets.get(secret), now);
    if ("code" in found && found.code !== model.AWAITS_CERTIFICATE) {
      const { code, message, fix } = found;
      return { replaced: [], problem: { code, message, fix } };
    }
    const arn = model.placeholderArnOf(model.importIdOf(secret));
    const assumed = {
      digest: "",
      fingerprints: [],
      keyType: "",
      usages: [],
      notBefore: 0,
      notAfter: Infinity,
    };
    const current =
      "code" in found
        ? { ...assumed, arn, names: [...(hostsOf.get(secret) ?? [])], isPublic: true }
        : { ...found.traits, arn, isPublic: model.hasRootAmong(found, rootCertificates) };
    byArn.set(arn, current);
    return { current, replaced: [] };
  });
  return { stateOf, withArn: (arn) => byArn.get(arn) };
}
