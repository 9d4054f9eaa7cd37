import { realClock } from "@albedo/clock";
import { dependenciesOf, type ClusterOptions, type Logger, type Dependencies } from "@albedo/controller";
import { KubeClient } from "@albedo/kube";
import { SimulatedCluster, type Edits } from "./simulated-cluster.ts";

/** The dependencies of the controller's passes, on a simulated cluster. */
export interface Snapshot extends Dependencies {
  readonly cluster: SimulatedCluster;
  close(): Promise<void>;
}

/** Lists the cluster once, and lays `edits` over it. Rejects at the first failure, where a controller would retry. */
export async function takeSnapshot(options: ClusterOptions, edits: Edits = {}): Promise<Snapshot> {
  const { clock = realClock } = options;
  const cluster = new SimulatedCluster(edits, clock);
  const connection = { ...options, clock, userAgent: "albedo", isReadOnly: true };
  const client = new KubeClient({ ...connection, transport: cluster });
  let fail = (_message: string): void => {};
  const failed = new Promise<never>((_, reject) => {
    fail = (message) => reject(new Error(message));
  });
  const log: Logger = { debug() {}, info() {}, warn: fail, error() {} };
  const dependencies = dependenciesOf(client, { ...options, recheckMs: Infinity }, log);
  const { watches, secrets } = dependencies;
  const close = async (): Promise<void> => {
    await Promise.all([watches.stop(), secrets.stop()]);
    client.close();
  };
  try {
    await Promise.race([watches.start(), failed]);
  } catch (error) {
    await close();
    throw error;
  }
  return { ...dependencies, runsMoves: false, isController: false, cluster, close };
}
