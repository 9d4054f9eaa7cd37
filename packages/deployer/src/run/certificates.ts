// Adds what is known of a stack's certificates to its plan.
import {
  certificateWarnings,
  type Certificate,
  type ListenerCertificates,
  type Settings,
} from "@albedo/model";
import { compact, uniq } from "es-toolkit";
import { knownCertificates, readCertificates } from "../cache/certificates.ts";
import type { Cloud } from "../cache/cloud.ts";
import { servingLoadBalancers } from "../cache/discovery.ts";
import { loadBalancers } from "../cache/inventory.ts";
import { listenerCertificates, listeners } from "../cache/listeners.ts";
import type { StackInput } from "../plan/input.ts";
import type { StackPlan } from "../plan/stack-plan.ts";

/** A listener's certificates, and what ACM says of those that it knows. */
export interface ServedCertificates extends ListenerCertificates {
  readonly certificates: readonly Certificate[];
}

/** The certificates on these ALBs' listeners, as far as the cache has those. */
export function attachedCertificates(cloud: Cloud, loadBalancerArns: readonly string[]): string[] {
  const all = loadBalancerArns.flatMap((arn) => cloud.peek(listeners, arn) ?? []);
  return uniq(
    all.flatMap(({ handle, Certificates = [] }) => [
      ...Certificates.flatMap(({ CertificateArn }) => CertificateArn ?? []),
      ...(cloud.peek(listenerCertificates, handle) ?? []),
    ]),
  );
}

/** The drift sweep reads the certificates. `readsFirst` is for a caller that runs no sweep. */
export async function withCertificates(
  cloud: Cloud,
  { stack, settings }: StackInput,
  planned: StackPlan,
  readsFirst: boolean,
): Promise<StackPlan> {
  const { build, attached, owned } = planned;
  const live = attachedCertificates(
    cloud,
    servingLoadBalancers(owned).map(({ handle }) => handle),
  );
  const wanted = build.spec?.listeners.flatMap(({ certificates = [] }) => certificates) ?? [];
  if (live.length + wanted.length === 0) return planned;
  if (readsFirst) await readCertificates(cloud, [...live, ...wanted], settings, 0);
  const certificateOf = knownCertificates(cloud, settings);
  const warnings = certificateWarnings({ stack, build, attached, certificateOf, now: cloud.clock.now() });
  return {
    ...planned,
    build: { ...build, diagnostics: [...build.diagnostics, ...warnings] },
    certificates: compact(live.map(certificateOf)),
  };
}

/** Those of the certificates that can be read. */
export async function describeCertificates(
  cloud: Cloud,
  arns: readonly string[],
  settings: Settings,
): Promise<Certificate[]> {
  await readCertificates(cloud, arns, settings, 0);
  return compact(uniq(arns).map(knownCertificates(cloud, settings)));
}

/** `names` are what the ALB may go by: hostnames, names or ARNs. Undefined if it has no HTTPS listener on the port. */
export async function readServedCertificates(
  cloud: Cloud,
  { names, port }: { readonly names: readonly string[]; readonly port: number },
  settings: Settings,
): Promise<ServedCertificates | undefined> {
  const all = await cloud.read(loadBalancers, cloud.vpcId);
  const [alb] = names.flatMap((name) => all.filter((it) => [it.hostname, it.name, it.handle].includes(name)));
  const listener = alb && (await cloud.read(listeners, alb.handle)).find(({ Port }) => Port === port);
  const defaultArn = listener?.Certificates?.[0]?.CertificateArn;
  if (!listener || defaultArn === undefined) return undefined;
  const listed = await cloud.read(listenerCertificates, listener.handle);
  return {
    defaultArn,
    listed,
    certificates: await describeCertificates(cloud, [defaultArn, ...listed], settings),
  };
}
