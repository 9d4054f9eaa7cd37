// Credentials for another account. AssumeRole is not among the declared operations, and so not in iam-policy.json:
// a binding can name any role, so only the operator can say which may be assumed.
import { AssumeRoleCommand, STSClient, type STSClientConfig } from "@aws-sdk/client-sts";
import { required } from "./errors.ts";

export interface Role {
  readonly arn: string;
  readonly externalId: string | undefined;
}

export type Credentials = STSClientConfig["credentials"];

/** The SDK keeps the result, and asks again shortly before it expires. The caller owns `config`'s connections. */
export function credentialsOf({ arn, externalId }: Role, config: STSClientConfig): Credentials {
  return async () => {
    const client = new STSClient(config);
    try {
      const input = { RoleArn: arn, RoleSessionName: "albedo", ExternalId: externalId };
      const { Credentials: issued } = await client.send(new AssumeRoleCommand(input));
      return {
        accessKeyId: required(issued?.AccessKeyId, "an access key"),
        secretAccessKey: required(issued?.SecretAccessKey, "a secret key"),
        sessionToken: issued?.SessionToken,
        expiration: issued?.Expiration,
      };
    } catch (error) {
      if ((error as Error).name !== "AccessDenied") throw error;
      throw Object.assign(error as Error, {
        name: "RoleRefused",
        message:
          `The controller may not assume ${arn}. Allow sts:AssumeRole on it in the controller's IAM policy, ` +
          "and check the role's trust policy and spec.assumeRoleExternalId.",
      });
    }
  };
}
