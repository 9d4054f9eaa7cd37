// Finds the network interface that a target's traffic arrives on.
import type { NetworkInterface as WireInterface } from "@aws-sdk/client-ec2";
import { canonicalId, type Target } from "@albedo/model";
import { includingManaged } from "../aws/managed-resources.ts";
import { batchedTable } from "./batched.ts";
import type { Cloud, Table } from "./cloud.ts";
import { inVpc } from "./inventory.ts";
import { blocksOf, isInAny, subnets } from "./network.ts";
import type { StateTable } from "./process-state.ts";

export interface NetworkInterface {
  readonly id: string;
  readonly instanceId: string | undefined;
  readonly isPrimary: boolean;
  readonly addresses: readonly string[];
  readonly prefixes: readonly string[];
  readonly securityGroups: readonly string[];
}

// EC2 takes 200 filter values in a call, and the VPC id is one of them.
const VALUES_PER_CALL = 199;

function toInterface(wire: WireInterface): NetworkInterface {
  return {
    id: wire.NetworkInterfaceId ?? "",
    instanceId: wire.Attachment?.InstanceId,
    // Each network card can have a device 0, as for the EFA interfaces of a GPU node.
    isPrimary: wire.Attachment?.DeviceIndex === 0 && !wire.Attachment.NetworkCardIndex,
    addresses: [
      ...(wire.PrivateIpAddresses ?? []).flatMap((it) => it.PrivateIpAddress ?? []),
      ...(wire.Ipv6Addresses ?? []).flatMap((it) => it.Ipv6Address ?? []).map(canonicalId),
    ],
    prefixes: [
      ...(wire.Ipv4Prefixes ?? []).flatMap((it) => it.Ipv4Prefix ?? []),
      ...(wire.Ipv6Prefixes ?? []).flatMap((it) => it.Ipv6Prefix ?? []),
    ],
    securityGroups: (wire.Groups ?? []).flatMap((it) => it.GroupId ?? []),
  };
}

function holds({ addresses, prefixes }: NetworkInterface, address: string): boolean {
  return addresses.includes(address) || (prefixes.length > 0 && isInAny(prefixes, address));
}

function listInterfaces(cloud: Cloud, filter: string, values: () => string[]): Promise<NetworkInterface[]> {
  return includingManaged((managed) =>
    cloud.list(
      "DescribeNetworkInterfaces",
      () => ({ Filters: [...inVpc(cloud.vpcId).Filters, { Name: filter, Values: values() }], ...managed }),
      (page) => page.NetworkInterfaces?.map(toInterface),
    ),
  );
}

function interfacesBy(
  filter: string,
  matches: (found: NetworkInterface, value: string) => boolean,
): Table<readonly NetworkInterface[]> {
  return batchedTable(VALUES_PER_CALL, async (cloud, values) => {
    const found = await listInterfaces(cloud, filter, values);
    return (value) => found.filter((it) => matches(it, value));
  });
}

const byInstance = interfacesBy("attachment.instance-id", (found, id) => found.instanceId === id);
const byId = interfacesBy("network-interface-id", (found, id) => found.id === id);
const byIpv4 = interfacesBy("addresses.private-ip-address", holds);
const byIpv6 = interfacesBy("ipv6-addresses.ipv6-address", holds);

/** By address. No EC2 filter matches an address within a delegated prefix, so the address's whole subnet is listed. */
const byPrefix = batchedTable<readonly NetworkInterface[]>(VALUES_PER_CALL, async (cloud, keys) => {
  const all = await cloud.read(subnets, cloud.vpcId);
  const addresses = keys();
  const ids = all
    .filter((subnet) => addresses.some((address) => isInAny(blocksOf([subnet]), address)))
    .flatMap(({ SubnetId }) => SubnetId ?? []);
  const found = ids.length > 0 ? await listInterfaces(cloud, "subnet-id", () => ids) : [];
  return (address) => found.filter((it) => holds(it, address));
});

/** By address, the UID of the pod that had the address when its interface was last found. */
const holders: StateTable<string> = {};

type Place = readonly [table: Table<readonly NetworkInterface[]>, key: string];

/** The reads that may show the target's interface, the cheapest first. */
function placesOf(id: string, { interfaceId, instanceId }: Target): Place[] {
  if (isInstance(id)) return [[byInstance, id]];
  if (interfaceId !== undefined) return [[byId, interfaceId]];
  const ofAddress: Place = [addressTable(id), id];
  // A SageMaker HyperPod node names no instance, and its pods may have addresses from delegated prefixes.
  return instanceId === undefined ? [ofAddress, [byPrefix, id]] : [[byInstance, instanceId], ofAddress];
}

function isInstance(id: string): boolean {
  return id.startsWith("i-");
}

function addressTable(address: string): Table<readonly NetworkInterface[]> {
  return address.includes(":") ? byIpv6 : byIpv4;
}

function pick(found: readonly NetworkInterface[] | undefined, id: string): NetworkInterface | undefined {
  return found?.find((it) => (isInstance(id) ? it.isPrimary : holds(it, id)));
}

/** A pod that reuses another pod's address may be on a different interface, with other security groups. */
function isReused(cloud: Cloud, id: string, podUid: string): boolean {
  return (cloud.state.get(holders, id) ?? podUid) !== podUid;
}

/** The interfaces found since the last drift sweep. A large Service's targets stay the same objects from pass to pass. */
const knownInterfaces: StateTable<WeakMap<Target, NetworkInterface>> = {};

/** Gives a function that finds a target's interface, if that takes no call. */
export function cachedInterfaces(cloud: Cloud): (target: Target) => NetworkInterface | undefined {
  const known = cloud.state.get(knownInterfaces, "") ?? new WeakMap();
  if (!cloud.state.get(knownInterfaces, "")) cloud.state.set(knownInterfaces, "", known);
  return (target) => {
    if (known.has(target)) return known.get(target);
    const found = cachedInterfaceOf(cloud, target);
    if (found) known.set(target, found);
    return found;
  };
}

function cachedInterfaceOf(cloud: Cloud, target: Target): NetworkInterface | undefined {
  const id = canonicalId(target.id);
  const { podUid = "" } = target;
  if (isReused(cloud, id, podUid)) return undefined;
  let found: NetworkInterface | undefined;
  for (const [table, key] of placesOf(id, target)) found ??= pick(cloud.peek(table, key), id);
  if (found) cloud.state.set(holders, id, podUid);
  return found;
}

/**
 * For a target that `cachedInterfaces` does not find. Undefined for an address outside the VPC, which no security
 * group guards. A cached "not found" that is older than `since` is read again.
 */
export async function readInterfaceOf(
  cloud: Cloud,
  target: Target,
  since: number,
): Promise<NetworkInterface | undefined> {
  const id = canonicalId(target.id);
  const { podUid = "" } = target;
  if (isReused(cloud, id, podUid)) for (const table of [addressTable(id), byPrefix]) cloud.drop(table, id);
  let found: NetworkInterface | undefined;
  for (const [table, key] of placesOf(id, target)) found ??= pick(await cloud.read(table, key, since), id);
  if (found) {
    cloud.state.set(holders, id, podUid);
    return found;
  }
  if (!isInstance(id) && !isInAny(blocksOf(await cloud.read(subnets, cloud.vpcId)), id)) return undefined;
  throw new Error(`No network interface in ${cloud.vpcId} belongs to target ${id}.`);
}
