import { controllerIdOf, decodeImportRecord, encodeImportRecord, type ImportRecord } from "@albedo/deployer";
import { SecondaryIndex, types, type KubeClient, type Reflector, type Wire } from "@albedo/kube";
import { IMPORT_PREFIX, type ImportedCertificate, type Settings } from "@albedo/model";
import type { V1ConfigMap } from "@kubernetes/client-node";
import { configMapNameOf } from "./records.ts";
import type { Watches } from "./watches.ts";

/** Differs from the records' label, because earlier releases read every ConfigMap with that label as a group's record. */
const IMPORT_LABEL = "albedo.ingress/import";

type ConfigMap = Wire<V1ConfigMap>;

/** One version of an import's ConfigMap. */
interface Stored {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string;
  readonly resourceVersion: string | undefined;
  readonly secret: string;
  readonly text: string;
  /** Undefined if the text is damaged. Such a record is written afresh from what ACM has. */
  readonly record: ImportRecord | "newer" | undefined;
}

interface Options {
  readonly settings: Settings;
  readonly recordNamespace: string;
  readonly watchNamespace: string | undefined;
}

/** The record of each imported Secret, in one ConfigMap beside the groups' records. With import off it reads nothing. */
export class ImportRecords {
  readonly #client: KubeClient;
  readonly #options: Options;
  readonly #reflector: Reflector<ConfigMap, Stored> | undefined;
  /** By Secret. The watch trails the writes, so once a term has begun only this process's own calls change this. */
  readonly #known = new Map<string, Stored>();
  readonly #byArn = new SecondaryIndex<Stored>((stored) => certificatesIn(stored).map(({ arn }) => arn));
  /** The Secrets whose ConfigMap may differ from `#known`. */
  readonly #doubtful = new Set<string>();
  #assertLeader = (): void => {};

  constructor(client: KubeClient, watches: Watches, options: Options) {
    this.#client = client;
    this.#options = options;
    if (!options.settings.importTlsSecrets) return;
    this.#reflector = watches.add({
      type: types.configMap,
      namespace: options.recordNamespace,
      labelSelector: `${IMPORT_LABEL}=${this.#labelValue}`,
      project,
      onChange: (changed, _before, after) => {
        const { secret } = changed;
        if (!this.#isOwn(changed)) return;
        if (!watches.observer?.tlsSecret) return this.#set(secret, after);
        if (after?.resourceVersion === this.#known.get(secret)?.resourceVersion) return;
        this.#doubtful.add(secret);
        watches.observer.tlsSecret(secret);
      },
    });
  }

  /** Call once the watches have caught up. `assertLeader` guards each write. */
  startTerm(assertLeader: () => void): void {
    this.#assertLeader = assertLeader;
    for (const secret of this.secrets()) this.#set(secret, undefined);
    for (const stored of this.#reflector?.list() ?? [])
      if (this.#isOwn(stored)) this.#set(stored.secret, stored);
  }

  secrets(): string[] {
    return [...this.#known.keys()];
  }

  get(secret: string): ImportRecord | undefined {
    const { record } = this.#known.get(secret) ?? {};
    return record === "newer" ? undefined : record;
  }

  withArn(arn: string): ImportedCertificate | undefined {
    return certificatesIn(this.#byArn.get(arn)[0]).find((it) => it.arn === arn);
  }

  secretWith(arn: string): string | undefined {
    return this.#byArn.get(arn)[0]?.secret;
  }

  /** When the other Secrets of this Secret's namespace were imported. */
  importsBeside(secret: string): number[] {
    const namespace = secret.slice(0, secret.indexOf("/") + 1);
    return this.secrets()
      .filter((it) => it !== secret && it.startsWith(namespace))
      .flatMap((it) => this.get(it)?.imports ?? []);
  }

  /** Like `get`, but asks the API server if someone else may have changed the record. */
  async current(secret: string): Promise<ImportRecord | undefined> {
    const { recordNamespace: namespace } = this.#options;
    const name = this.#nameOf(secret);
    if (this.#doubtful.delete(secret)) {
      // A list, because the right to list is the only right to read ConfigMaps here that the chart grants.
      const selection = { namespace, fieldSelector: `metadata.name=${name}` };
      const [found] = await this.#doubting(secret, this.#client.list<ConfigMap>(types.configMap, selection));
      this.#set(secret, found && project(found));
    }
    if (this.#known.get(secret)?.record === "newer")
      throw new Error(
        `ConfigMap ${namespace}/${name} was written by a later release of Albedo. Run that release, or delete the ConfigMap.`,
      );
    return this.get(secret);
  }

  /** Writes only what differs, and only over the version that was read. Undefined deletes. */
  async save(secret: string, record: ImportRecord | undefined): Promise<void> {
    const stored = this.#known.get(secret);
    const text = record && encodeImportRecord(record);
    if (text === stored?.text) return;
    this.#assertLeader();
    const ref = { namespace: this.#options.recordNamespace, name: this.#nameOf(secret) };
    const resourceVersion = stored?.resourceVersion;
    if (text === undefined) {
      await this.#doubting(secret, this.#client.delete(types.configMap, ref, { resourceVersion }));
      return this.#set(secret, undefined);
    }
    const configMap = {
      metadata: { ...ref, resourceVersion, labels: { [IMPORT_LABEL]: this.#labelValue } },
      data: { secret, record: text },
    };
    const write = this.#client[stored ? "replace" : "create"](types.configMap, configMap);
    this.#set(secret, project(await this.#doubting(secret, write)));
  }

  get #labelValue(): string {
    return controllerIdOf(this.#options.settings) ?? "true";
  }

  #nameOf(secret: string): string {
    return configMapNameOf(
      `${IMPORT_PREFIX}${secret} ${controllerIdOf(this.#options.settings) ?? ""}`.trim(),
    );
  }

  /** Controllers that are split by namespace may keep their records in the same one. */
  #isOwn({ secret, name }: Stored): boolean {
    const { watchNamespace } = this.#options;
    return name === this.#nameOf(secret) && (!watchNamespace || secret.startsWith(`${watchNamespace}/`));
  }

  #set(secret: string, stored: Stored | undefined): void {
    const before = this.#known.get(secret);
    if (before) this.#byArn.delete(before);
    if (!stored) return void this.#known.delete(secret);
    this.#known.set(secret, stored);
    this.#byArn.add(stored);
  }

  #doubting<Result>(secret: string, call: Promise<Result>): Promise<Result> {
    return call.catch((error: unknown) => {
      this.#doubtful.add(secret);
      throw error;
    });
  }
}

function project({ metadata = {}, data = {} }: ConfigMap): Stored {
  const { uid = "", name = "", namespace = "", resourceVersion } = metadata;
  const { secret = "", record: text = "" } = data;
  return { uid, name, namespace, resourceVersion, secret, text, record: decodeImportRecord(text) };
}

function certificatesIn(stored: Stored | undefined): readonly ImportedCertificate[] {
  return typeof stored?.record === "object" ? stored.record.certificates : [];
}
