import { backend, ingress } from "./manifests.ts";

export const IMPORT_ON = { "import-tls-secrets": "true" };

/** As cert-manager writes it, from a certificate of the sandbox's CertificateFactory. `files` replace some of its files. */
export function tlsSecret(name, { cert, chain, key, root }, files = {}) {
  const texts = { "tls.crt": cert + chain, "tls.key": key, "ca.crt": root, ...files };
  const data = Object.fromEntries(
    Object.entries(texts).map(([file, text]) => [file, Buffer.from(text).toString("base64")]),
  );
  return { apiVersion: "v1", kind: "Secret", type: "kubernetes.io/tls", metadata: { name }, data };
}

/** An Ingress that sends the hosts to Service `web`, with the certificate of a Secret. */
export function importing(name, hosts, annotations = {}, secretName = "tls") {
  const routes = Object.fromEntries(hosts.map((host) => [`${host}/`, "web"]));
  const all = { "albedo.ingress/import-tls": "true", ...annotations };
  return ingress(name, routes, all, { tls: [{ hosts, secretName }] });
}

/** Like `importing`, but the ALB itself answers. With no pods and no health checks, a test takes much less CPU. */
export function importingPage(name, hosts, annotations = {}, secretName = "tls") {
  const page = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "200" } });
  const made = importing(name, hosts, { "actions.page": page, ...annotations }, secretName);
  for (const { http } of made.spec.rules) http.paths[0].backend = backend("page", "use-annotation");
  return made;
}

export function importsIn(aws) {
  return aws.network.certificates().filter(({ Type }) => Type === "IMPORTED");
}
