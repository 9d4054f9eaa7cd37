// Prints the IAM policy that the deployer's operations need.
import { parseArgs } from "node:util";
import { iamPolicy } from "@albedo/deployer";
import { runScript } from "./support/terminal.ts";

function main(): void {
  const { values } = parseArgs({
    options: {
      partition: { type: "string", default: "aws" },
      "cluster-name": { type: "string" },
    },
  });
  const { partition, "cluster-name": clusterName } = values;
  if (!/^aws(-[a-z]+)*$/.test(partition))
    throw new Error(`--partition is "${partition}". Use one such as aws, aws-cn or aws-us-gov.`);
  if (clusterName === "")
    throw new Error("--cluster-name is empty. Name the cluster, or leave the flag out.");
  process.stdout.write(`${JSON.stringify(iamPolicy({ partition, clusterName }), undefined, 2)}\n`);
}

await runScript(main);
