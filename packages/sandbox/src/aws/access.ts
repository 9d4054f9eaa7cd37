/** How an SDK reaches a stand-in for AWS. */
export interface AwsAccess {
  readonly endpoint: string;
  /** Points the SDK in another process here. */
  readonly env: Readonly<Record<string, string>>;
  /** To spread into an SDK client's constructor. */
  readonly clientConfig: {
    readonly endpoint: string;
    readonly region: string;
    readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
  };
}

/** No stand-in checks a signature, so `key` is both the access key and its secret. */
export function accessTo(endpoint: string, region: string, key: string): AwsAccess {
  return {
    endpoint,
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: key,
      AWS_SECRET_ACCESS_KEY: key,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    clientConfig: { endpoint, region, credentials: { accessKeyId: key, secretAccessKey: key } },
  };
}
