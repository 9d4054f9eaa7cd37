// The objects that cert-manager 1.21 makes for one HTTP-01 challenge. `npm run test:cert-manager` runs the real one.
import { backend } from "./manifests.ts";

const PORT = 8089;

/** `name` stands for the random ends of the objects' names, and for the token. */
export function challenge(name, host, { ingressClassName = "alb", podAnnotations = {} } = {}) {
  const labels = { "acme.cert-manager.io/http01-solver": "true", "acme.cert-manager.io/http-token": name };
  const named = (kind) => `cm-acme-http-solver-${name}${kind}`;
  const path = `/.well-known/acme-challenge/${name.padEnd(43, "_")}`;
  const httpPath = { path, pathType: "Exact", backend: backend(named("s"), PORT) };
  const container = {
    name: "acmesolver",
    image: "example.invalid/acmesolver",
    ports: [{ name: "http", containerPort: PORT, protocol: "TCP" }],
  };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: named("p"), labels, annotations: podAnnotations },
    spec: { containers: [container] },
  };
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: named("s"), labels },
    spec: { type: "NodePort", selector: labels, ports: [{ name: "http", port: PORT, targetPort: PORT }] },
  };
  const annotations = { "nginx.ingress.kubernetes.io/whitelist-source-range": "0.0.0.0/0,::/0" };
  const ingress = {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name: named("i"), labels, annotations },
    spec: { ingressClassName, rules: [{ host, http: { paths: [httpPath] } }] },
  };
  return {
    /** The solver Ingress's name. */
    name: ingress.metadata.name,
    path,
    objects: [pod, service, ingress],

    /** The pod and the Service, and the user's Ingress with the path first in the host's rule. */
    inPlaceOf(own) {
      const rules = own.spec.rules.map((rule) =>
        rule.host === host ? { host, http: { paths: [httpPath, ...rule.http.paths] } } : rule,
      );
      return [pod, service, { ...own, spec: { ...own.spec, rules } }];
    },

    /** "solver" if the solver's pod answers on port 80 of this ALB, and otherwise the status. */
    async lands(site, hostname) {
      const { status, body } = await site.aws.request(hostname, { host, path });
      return status === 200 && body.includes(pod.metadata.name) ? "solver" : status;
    },

    /** In cert-manager's order. */
    async finish(site) {
      for (const { kind, metadata } of [pod, service, ingress])
        if (await site.get(kind, metadata.name)) await site.delete(kind, metadata.name);
    },
  };
}
