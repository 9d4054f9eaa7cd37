// The Secrets that hold OIDC credentials or a certificate. A build is never told a client secret or a private key.

import { keyOf, namespaced, type Namespaced, type RawObject } from "./objects.ts";
import type { TextMap } from "./text.ts";
import { TlsFiles } from "./tls-secret.ts";

export interface Secret extends Namespaced {
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly tls?: TlsFiles;
}

export interface RawSecret extends RawObject {
  data?: TextMap | null;
  /** Only a manifest has this field. The API server turns it into `data`. */
  stringData?: TextMap | null;
}

/** What a Secret holds, why it could not be read, or undefined when it does not exist. */
export type SecretLookup =
  | { readonly clientId?: string; readonly hasClientSecret: boolean }
  | { readonly error: string }
  | undefined;

/** Used when there is no cluster to read Secrets from. A spec built with it can be shown, but not deployed. */
export const assumedSecret: SecretLookup = { clientId: "(from the Secret)", hasClientSecret: true };

/** Drops the newline that `echo` adds. A trailing space is kept, because a client secret may end in one. */
export function projectSecret(raw: RawSecret): Secret {
  const read = (key: string): string | undefined => {
    const encoded = raw.data?.[key];
    return raw.stringData?.[key] ?? (encoded && Buffer.from(encoded, "base64").toString());
  };
  const certificate = read("tls.crt");
  return {
    ...namespaced(raw),
    ...(certificate !== undefined && {
      tls: new TlsFiles(certificate, read("tls.key") ?? "", read("ca.crt")),
    }),
    clientId: (read("clientID") ?? read("clientId"))?.trimEnd() || undefined,
    clientSecret: read("clientSecret")?.replace(/(?<!\p{Cc})\p{Cc}+$/u, "") || undefined,
  };
}

export function summariseSecret(secret: Secret | undefined): SecretLookup {
  return secret && { clientId: secret.clientId, hasClientSecret: secret.clientSecret !== undefined };
}

/** The Secret, why it cannot be read, or undefined when it does not exist. */
export type SecretReading = Secret | { readonly error: string; readonly isForbidden?: boolean } | undefined;

export type SecretNamed = (namespace: string, name: string) => SecretLookup;

/** `readings` are by `namespace/name`. */
export function secretLookupIn(readings: ReadonlyMap<string, SecretReading>): SecretNamed {
  return (namespace, name) => {
    const reading = readings.get(keyOf({ namespace, name }));
    return reading && "error" in reading ? reading : summariseSecret(reading);
  };
}
