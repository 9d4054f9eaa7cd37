import { startDaemon } from "./tools/daemon.ts";
import { ensureTool } from "./tools/ensure.ts";

export interface Moto {
  readonly endpoint: string;
  /** Points a child process's AWS SDK here. */
  readonly env: Readonly<Record<string, string>>;
  /** Points an SDK client in this process here. */
  readonly clientConfig: {
    readonly endpoint: string;
    readonly region: string;
    readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
  };
  close(): Promise<void>;
}

const REGION = "us-east-1";
const PLACEHOLDER_KEY = "testing";
const LISTENING = /Running on (http:\/\/127\.0\.0\.1:\d+)\D/;

/** Starts moto, someone else's reading of the AWS APIs, on a free loopback port. */
export async function startMoto(): Promise<Moto> {
  const daemon = await startDaemon({
    program: await ensureTool("moto_server"),
    args: ["--host=127.0.0.1", "--port=0"],
    isReady: (output) => LISTENING.test(output),
  });
  const [, endpoint = ""] = LISTENING.exec(daemon.output()) ?? [];
  return {
    endpoint,
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: PLACEHOLDER_KEY,
      AWS_SECRET_ACCESS_KEY: PLACEHOLDER_KEY,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    clientConfig: {
      endpoint,
      region: REGION,
      credentials: { accessKeyId: PLACEHOLDER_KEY, secretAccessKey: PLACEHOLDER_KEY },
    },
    close: () => daemon.stop(),
  };
}
