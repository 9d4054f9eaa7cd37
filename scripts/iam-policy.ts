// Prints the IAM policy that the deployer's operations need.
import { parseArgs } from "node:util";
import { iamPolicy, importIamPolicy, MANAGED_POLICY_CHARACTERS } from "@albedo/deployer";
import { runScript } from "./support/terminal.ts";

/** The part of an ALB's or listener's ARN that the ARNs of its rules repeat. */
function pathOf(nameOrArn: string): string {
  const path = nameOrArn.replace(
    /^arn:[\w-]+:elasticloadbalancing:[\w-]+:\d+:(loadbalancer|listener)\/app\//,
    "",
  );
  if (/^[a-z\d-]{1,32}(\/[\da-f]+){0,2}$/i.test(path)) return path;
  throw new Error(
    `--attach-to is "${nameOrArn}". Give an ALB's name, or the ARN of an ALB or of its listener.`,
  );
}

function main(): void {
  const { values } = parseArgs({
    options: {
      partition: { type: "string", default: "aws" },
      "cluster-name": { type: "string" },
      strict: { type: "boolean" },
      "import-tls-secrets": { type: "boolean" },
      "attach-to": { type: "string", multiple: true },
    },
  });
  const { partition, "cluster-name": clusterName, strict: isStrict } = values;
  if (!/^aws(-[a-z]+)*$/.test(partition))
    throw new Error(`--partition is "${partition}". Use one such as aws, aws-cn or aws-us-gov.`);
  if (clusterName === "")
    throw new Error("--cluster-name is empty. Name the cluster, or leave the flag out.");
  const attachTo = values["attach-to"]?.map(pathOf);
  if ((isStrict || attachTo) && !clusterName)
    throw new Error(
      `${attachTo ? "--attach-to" : "--strict"} demands tags that name the cluster. Add --cluster-name.`,
    );
  const policy = (values["import-tls-secrets"] ? importIamPolicy : iamPolicy)({
    partition,
    clusterName,
    isStrict,
    attachTo,
  });
  if (JSON.stringify(policy).length > MANAGED_POLICY_CHARACTERS)
    process.stderr.write("This is too long for a managed policy. Attach it with aws iam put-role-policy.\n");
  process.stdout.write(`${JSON.stringify(policy, undefined, 2)}\n`);
}

await runScript(main);
