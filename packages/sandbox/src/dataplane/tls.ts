import { X509Certificate } from "node:crypto";
import type { OutgoingHttpHeaders } from "node:http";
import { TLSSocket } from "node:tls";
import type { SecureContextOptions } from "node:tls";
import { servedVersionOf } from "../aws/acm/store.ts";
import type { Listener } from "../aws/elb/store.ts";
import type { KeyPair } from "../aws/pki.ts";
import type { World } from "../aws/world.ts";
import type { Handshake } from "../http-server.ts";
import { certificatesFor } from "./certificate-choice.ts";
import { tryClientHello } from "./client-hello.ts";
import type { Exchange } from "./exchange.ts";

/** A policy's name tells its versions. Its ciphers, and versions below 1.2, are not modelled. */
function versionsOf(policy: string): SecureContextOptions {
  return {
    minVersion: policy.includes("-TLS13-1-3-") ? "TLSv1.3" : "TLSv1.2",
    maxVersion: policy.includes("-TLS13-") ? "TLSv1.3" : "TLSv1.2",
  };
}

export function peerCertificateOf(socket: TLSSocket): X509Certificate | undefined {
  // The result is empty when the peer sent none, and null once the socket has closed.
  const { raw } = (socket.getPeerCertificate() as { raw?: Buffer } | null) ?? {};
  return raw && new X509Certificate(raw);
}

/** Terminates TLS for HTTPS listeners. */
export class TlsTerminator {
  readonly #world: World;
  /** The ARN that each certificate was last presented as. Two imports may hold the same certificate. */
  readonly #arnsByFingerprint = new Map<string, string>();

  constructor(world: World) {
    this.#world = world;
  }

  arnOf({ fingerprint256 }: X509Certificate): string | undefined {
    return this.#arnsByFingerprint.get(fingerprint256);
  }

  async handshakeFor(listener: Listener, hello: Buffer): Promise<Handshake | undefined> {
    const { sslPolicy = "", mutualAuthentication: mutual } = listener.settings;
    const versions = versionsOf(sslPolicy);
    const pair = await this.#choose(listener, hello, versions);
    if (!pair) return undefined;
    const http2 = listener.loadBalancer.attributes.get("routing.http2.enabled") === "true";
    const { clock } = this.#world;
    const root = await this.#world.trustStores.get(mutual?.TrustStoreArn ?? "")?.authority.root();
    return {
      ...versions,
      ...pair,
      ca: mutual?.AdvertiseTrustStoreCaNames === "on" ? root?.cert : undefined,
      ALPNProtocols: http2 ? ["h2", "http/1.1"] : ["http/1.1"],
      requestCert: mutual !== undefined,
      rejectUnauthorized: false,
      admits(socket) {
        if (!root) return true;
        const client = peerCertificateOf(socket);
        if (!client?.verify(new X509Certificate(root.cert).publicKey)) return false;
        return mutual?.IgnoreClientCertificateExpiry === true || Date.parse(client.validTo) > clock.now();
      },
    };
  }

  /** The most preferred certificate that the client supports, with its chain. */
  async #choose(
    listener: Listener,
    hello: Buffer,
    versions: SecureContextOptions,
  ): Promise<KeyPair | undefined> {
    const name = listener.certificates.size > 0 ? (await tryClientHello(hello, versions)).name : undefined;
    const candidates = certificatesFor(this.#world, listener, name);
    for (const certificate of candidates) {
      const pair = await servedVersionOf(certificate).load();
      if (candidates.length > 1 && !(await tryClientHello(hello, { ...versions, ...pair })).isAccepted)
        continue;
      this.#arnsByFingerprint.set(new X509Certificate(pair.cert).fingerprint256, certificate.arn);
      return pair;
    }
    return undefined;
  }
}

function clientFacts(client: X509Certificate, mode: string | undefined): Record<string, string> {
  const pem = encodeURI(client.toString());
  if (mode !== "verify") return { "mtls-clientcert": pem };
  const distinguished = (name: string): string =>
    encodeURI(name.split("\n").reverse().join(",")).replaceAll("%20", " ");
  const time = (text: string): string => new Date(text).toISOString().replace(".000", "");
  return {
    "mtls-clientcert-serial-number": client.serialNumber,
    "mtls-clientcert-issuer": distinguished(client.issuer),
    "mtls-clientcert-subject": distinguished(client.subject),
    "mtls-clientcert-validity": `NotBefore=${time(client.validFrom)};NotAfter=${time(client.validTo)}`,
    "mtls-clientcert-leaf": pem,
  };
}

/** What a target is told of the client's connection, under the names that the listener gives those headers. */
export function tlsHeaders({ listener, request: { socket } }: Exchange): OutgoingHttpHeaders {
  if (!(socket instanceof TLSSocket)) return {};
  const { loadBalancer, settings, attributes } = listener;
  const client = peerCertificateOf(socket);
  const facts = client ? clientFacts(client, settings.mutualAuthentication?.Mode) : {};
  if (loadBalancer.attributes.get("routing.http.x_amzn_tls_version_and_cipher_suite.enabled") === "true") {
    facts["tls-version"] = socket.getProtocol() ?? "";
    facts["tls-cipher-suite"] = socket.getCipher().name;
  }
  return Object.fromEntries(
    Object.entries(facts).map(([fact, value]) => {
      const renamed = attributes.get(`routing.http.request.x_amzn_${fact.replaceAll("-", "_")}.header_name`);
      return [renamed?.toLowerCase() || `x-amzn-${fact}`, value];
    }),
  );
}
