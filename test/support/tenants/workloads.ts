// The namespaces, Secrets, certificates, Services and pods that a story's versions name.
import { annotated, app } from "../manifests.ts";
import { PODS } from "./expected.ts";
import { certificateArn, LATE_SERVICE, TENANTS } from "./versions.ts";

export class Workloads {
  /** The addresses of the pods that refuse connections. */
  down = new Set();
  #site;
  #made = new Set();
  #needsOf;

  constructor(site, needsOf) {
    this.#needsOf = needsOf;
    this.#site = site;
  }

  async createNamespaces() {
    for (const name of TENANTS) {
      const stringData = { clientID: name, clientSecret: "not-a-secret" };
      await this.#site.cluster.apply([
        { apiVersion: "v1", kind: "Namespace", metadata: { name } },
        { apiVersion: "v1", kind: "Secret", metadata: { namespace: name, name: "login" }, stringData },
      ]);
    }
  }

  /** Makes what the versions name and does not exist yet, and waits for the pods. */
  async provide(versions) {
    const count = this.#made.size;
    for (const { certificates, services } of versions.map(this.#needsOf)) {
      for (const { name, hosts } of certificates)
        if (name !== "unknown" && this.#isNew(name))
          this.#site.aws.network.addCertificate({ arn: certificateArn(name), names: hosts });
      for (const key of services) if (this.#isNew(key)) await this.scale(key, PODS);
    }
    if (this.#made.size > count) await this.#site.clock.sleep(1000);
  }

  async scale(backend, replicas) {
    const [namespace, name] = backend.split("/");
    const [deployment, service] = app(name, { replicas });
    deployment.spec.template.spec.containers[0].lifecycle = { preStop: { sleep: { seconds: 20 } } };
    // This Service's pods recover, and AWS must notice that before the health deadline.
    if (name.startsWith(LATE_SERVICE))
      service.metadata.annotations = annotated({ "healthcheck-interval-seconds": "15" });
    const objects = [deployment, service].map((it) => ({ ...it, metadata: { ...it.metadata, namespace } }));
    await this.#site.cluster.apply(objects);
  }

  async takeDown(backend) {
    for (const { status } of await this.#podsOf(backend)) this.down.add(status.podIP);
  }

  async replaceOnePod(backend) {
    const [{ metadata }] = await this.#podsOf(backend);
    await this.#site.cluster.delete("Pod", `${metadata.namespace}/${metadata.name}`);
  }

  #podsOf(backend) {
    const [namespace, name] = backend.split("/");
    return this.#site.cluster.list("Pod", { namespace, labelSelector: `app=${name}` });
  }

  #isNew(name) {
    return !this.#made.has(name) && Boolean(this.#made.add(name));
  }
}
