import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { KEEP_IDLE, listen, LOOPBACK, shutDown } from "../loopback.ts";

interface InstanceMetadataOptions {
  readonly region: string;
  readonly vpcId: string;
  /** As a pod finds it under a hop limit of 1: the reply that holds a token never arrives. */
  readonly dropsTokens?: boolean;
}

interface InstanceMetadata {
  /** Points the SDK in another process here. */
  readonly env: Record<string, string>;
  /** The path of each request so far. */
  readonly requests: readonly string[];
  close(): Promise<void>;
}

const MAC = "02:00:00:00:00:01";

/** The instance metadata service of a node that demands IMDSv2. */
export async function startInstanceMetadata(options: InstanceMetadataOptions): Promise<InstanceMetadata> {
  const token = randomUUID();
  const requests: string[] = [];
  const entries = new Map([
    ["/latest/meta-data/placement/region", options.region],
    ["/latest/meta-data/mac", MAC],
    [`/latest/meta-data/network/interfaces/macs/${MAC}/vpc-id`, options.vpcId],
  ]);
  const server = createServer(KEEP_IDLE, ({ method, url = "", headers }, response) => {
    requests.push(url);
    if (method === "PUT" && url === "/latest/api/token") {
      if (!headers["x-aws-ec2-metadata-token-ttl-seconds"]) response.writeHead(400).end();
      else if (!options.dropsTokens) response.end(token);
    } else if (headers["x-aws-ec2-metadata-token"] === token) {
      response.writeHead(entries.has(url) ? 200 : 404).end(entries.get(url));
    } else response.writeHead(401).end();
  });
  const endpoint = `http://${LOOPBACK}:${await listen(server)}`;
  return {
    env: { AWS_EC2_METADATA_SERVICE_ENDPOINT: endpoint, AWS_EC2_METADATA_DISABLED: "false" },
    requests,
    close: () => shutDown(server),
  };
}
