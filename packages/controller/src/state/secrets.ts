import { hasStatus, Reflector, types, type KubeClient } from "@albedo/kube";
import { projectSecret, type RawSecret, type Secret, type SecretReading } from "@albedo/model";
import type { Logger } from "../logger.ts";

/** A key that does not match cannot name a Secret, and must not be put into a field selector. */
const SECRET_KEY = /^[a-z0-9-]+\/[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;

interface SecretOptions {
  /** As `key=value`. A Secret without this label is not read. */
  readonly requiredLabel: string | undefined;
  onChange(follower: string): void;
}

/** A group or an import, and the Secrets that it needs for one purpose. */
interface Follower {
  readonly id: string;
  keys: ReadonlySet<string>;
}

/** Only the Secrets that Ingresses name. Each has its own watch, so that RBAC can allow it by name. */
export class Secrets {
  readonly #client: KubeClient;
  readonly #options: SecretOptions;
  readonly #log: Logger;
  readonly #watches = new Map<string, { readonly watch: SecretWatch; readonly followers: Set<Follower> }>();
  readonly #followers = new Map<string, Follower>();
  #isStopped = false;

  constructor(client: KubeClient, options: SecretOptions, log: Logger) {
    this.#client = client;
    this.#options = options;
    this.#log = log;
  }

  /** Replaces the Secrets that are watched for `id` and this purpose, and reads them. Rejects if one cannot be read yet. */
  async follow(id: string, keys: readonly string[], purpose = ""): Promise<Map<string, SecretReading>> {
    if (this.#isStopped) throw new Error("Albedo is shutting down.");
    const slot = `${purpose} ${id}`;
    const follower = this.#followers.get(slot) ?? { id, keys: new Set<string>() };
    const before = follower.keys;
    follower.keys = new Set(keys);
    if (keys.length > 0) this.#followers.set(slot, follower);
    else this.#followers.delete(slot);
    const unused: SecretWatch[] = [];
    for (const key of before) {
      const known = follower.keys.has(key) ? undefined : this.#watches.get(key);
      known?.followers.delete(follower);
      if (known?.followers.size === 0 && this.#watches.delete(key)) unused.push(known.watch);
    }
    const readings = keys.map(
      async (key) =>
        [key, SECRET_KEY.test(key) ? await this.#watchFor(follower, key).read() : undefined] as const,
    );
    const [found] = await Promise.all([Promise.all(readings), ...unused.map((watch) => watch.stop())]);
    return new Map(found);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all([...this.#watches.values()].map(({ watch }) => watch.stop()));
  }

  #watchFor(follower: Follower, key: string): SecretWatch {
    const known = this.#watches.get(key);
    const followers = (known?.followers ?? new Set<Follower>()).add(follower);
    if (known) return known.watch;
    const watch = new SecretWatch(this.#client, key, this.#options.requiredLabel, this.#log, () => {
      for (const { id } of followers) this.#options.onChange(id);
    });
    this.#watches.set(key, { watch, followers });
    return watch;
  }
}

class SecretWatch {
  readonly #key: string;
  readonly #label: string | undefined;
  readonly #open: () => Reflector<RawSecret, Secret>;
  #reflector: Reflector<RawSecret, Secret>;
  /** Why there is no listing yet. */
  #error: Error | undefined;
  #answer = (): void => {};
  /** Settles at the first listing or the first failure. */
  readonly #answered = new Promise<void>((resolve) => (this.#answer = resolve));

  constructor(client: KubeClient, key: string, label: string | undefined, log: Logger, onChange: () => void) {
    const [namespace, name] = key.split("/");
    this.#key = key;
    this.#label = label;
    this.#open = () => {
      let isListed = false;
      const reflector: Reflector<RawSecret, Secret> = new Reflector(client, {
        type: types.secret,
        namespace,
        fieldSelector: `metadata.name=${name}`,
        labelSelector: label,
        project: projectSecret,
        // There can be hundreds of these watches, and no request is lost while a changed Secret goes unseen.
        timings: { watchSeconds: 60 },
        onChange: () => isListed && onChange(),
        onError: (error) => {
          const isNewError = this.#error?.message !== error.message;
          if (isNewError) log.warn(error.message, { watch: types.secret.kind });
          // A 403 means that the right to read is gone, so the cached copy is dropped. Other errors keep it.
          if (isListed && !hasStatus(error, 403)) return;
          const wasAnswered = isListed || this.#error !== undefined;
          if (isListed) {
            void reflector.stop();
            this.#reflector = this.#open();
          }
          this.#error = error;
          this.#answer();
          if (wasAnswered && isNewError) onChange();
        },
      });
      void reflector.synced.then(() => {
        isListed = true;
        if (this.#error) onChange();
        this.#error = undefined;
        this.#answer();
      });
      reflector.start();
      return reflector;
    };
    this.#reflector = this.#open();
  }

  async read(): Promise<SecretReading> {
    await this.#answered;
    if (hasStatus(this.#error, 403)) {
      const fix = `Add "${this.#key}" to the Helm value oidcSecrets, or set clusterSecretsPermissions.allowAllSecrets`;
      return { error: `Albedo is not allowed to read it. ${fix}`, isForbidden: true };
    }
    // A failed read does not make the Ingress invalid, so the pass fails and is tried again.
    if (!this.#reflector.isSynced) throw this.#error ?? new Error(`Secret ${this.#key} has not been read.`);
    const secret = this.#reflector.get(this.#key);
    if (secret || this.#label === undefined) return secret;
    return {
      error: `It does not exist, or lacks the label ${this.#label} that --required-secrets-label demands`,
    };
  }

  stop(): Promise<void> {
    this.#answer();
    return this.#reflector.stop();
  }
}
