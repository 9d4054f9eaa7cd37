// Finds the region and the VPC from the same sources as LBC, in the same order.
import type { Tags } from "@albedo/model";
import { MetadataService } from "@aws-sdk/ec2-metadata-service";
import { Aws, type AwsOptions } from "./client.ts";
import { withDeadline } from "./deadline.ts";
import { required } from "./errors.ts";
import type { Input, Output } from "./operations.ts";

// Metadata answers in milliseconds or never: a hop limit of 1 drops its replies to pods without a word.
const METADATA_OPTIONS = { httpOptions: { timeout: 1000 }, retries: 1, backoff: 0 };
const EC2_TIMEOUT_MS = 10_000;

export async function detectRegion(): Promise<string> {
  const fromEnvironment = process.env["AWS_DEFAULT_REGION"] || process.env["AWS_REGION"];
  if (fromEnvironment) return fromEnvironment;
  return firstOf("The AWS region", "--aws-region", [() => metadata("placement/region")]);
}

/** Tags that match no VPC are a mistake to report, so with tags no other source is tried. */
export function detectVpc(options: AwsOptions, tags: Tags): Promise<string> {
  return Object.keys(tags).length > 0
    ? firstOf("The VPC", "--aws-vpc-id, or correct --aws-vpc-tags", [() => vpcWithTags(options, tags)])
    : firstOf("The VPC", "--aws-vpc-id or --aws-vpc-tags", [vpcInMetadata, () => vpcOfNode(options)]);
}

async function firstOf(
  subject: string,
  flags: string,
  sources: readonly (() => Promise<string>)[],
): Promise<string> {
  const failures: string[] = [];
  for (const source of sources) {
    try {
      return await source();
    } catch (error) {
      failures.push((error as Error).message);
    }
  }
  throw new Error(`${subject} is unknown. Set ${flags}. ${failures.join(" ")}`);
}

async function vpcWithTags(options: AwsOptions, tags: Tags): Promise<string> {
  const Filters = Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
  const { Vpcs = [] } = await askEc2(options, "DescribeVpcs", { Filters });
  const ids = Vpcs.map(({ VpcId }) => required(VpcId, "a VPC's id"));
  const [only, another] = ids;
  if (!only) throw new Error(`No VPC in ${options.region} has those tags.`);
  if (another) throw new Error(`Several VPCs have those tags: ${ids.join(", ")}.`);
  return only;
}

async function vpcInMetadata(): Promise<string> {
  return metadata(`network/interfaces/macs/${await metadata("mac")}/vpc-id`);
}

async function vpcOfNode(options: AwsOptions): Promise<string> {
  // A node that is named after its instance may have a domain after the id.
  const [instanceId] = /^i-[0-9a-z]+/.exec(process.env["NODENAME"] ?? "") ?? [];
  if (!instanceId) throw new Error("NODENAME names no instance.");
  const { Reservations } = await askEc2(options, "DescribeInstances", { InstanceIds: [instanceId] });
  return required(Reservations?.[0]?.Instances?.[0]?.VpcId, `the VPC of ${instanceId}`);
}

async function metadata(path: string): Promise<string> {
  // Of the SDK's metadata settings, this is the one that only its credential chain reads.
  if (!["", "false"].includes(process.env["AWS_EC2_METADATA_DISABLED"]?.toLowerCase() ?? ""))
    throw new Error("AWS_EC2_METADATA_DISABLED turns instance metadata off.");
  try {
    // The SDK never reads a refusal's body, so its connection would stay open and keep the process from exiting.
    const headers = { connection: "close" };
    return (
      await new MetadataService(METADATA_OPTIONS).request(`latest/meta-data/${path}`, { headers })
    ).trim();
  } catch (error) {
    const { message } = error as Error;
    throw new Error(`Instance metadata cannot be read (${message.split(/Error: /).at(-1)}).`, {
      cause: error,
    });
  }
}

async function askEc2<Name extends "DescribeVpcs" | "DescribeInstances">(
  options: AwsOptions,
  operation: Name,
  input: Input<Name>,
): Promise<Output<Name>> {
  const aws = new Aws(options);
  const message = `${operation} got no answer within ${EC2_TIMEOUT_MS / 1000} s.`;
  try {
    return await withDeadline(EC2_TIMEOUT_MS, message, () => aws.call(operation, () => input, "edit"));
  } finally {
    aws.close();
  }
}
