// Copies what other tools put on an ALB to its successor, before clients are sent there. Albedo never manages those values.
import type { Handle, Move } from "@albedo/engine";
import {
  PAUSED,
  RESOURCE_ID,
  suitsLoadBalancer,
  TRACKING_KEYS,
  type LoadBalancerSpec,
  type Settings,
} from "@albedo/model";
import type { AwsReader } from "../cache/snapshot.ts";
import { elbTags, toWireTags } from "../cache/tags.ts";
import { OFF } from "./add-on.ts";
import { loadBalancerAttributes, theLoadBalancer } from "./load-balancer.ts";
import { shield, shieldProtection, shieldSubscription } from "./shield.ts";
import { defineAwsKind, type Extras, type WantedScope } from "./kind.ts";
import { keysIn, managedKeys } from "./managed-keys.ts";
import { retag } from "./tags.ts";
import { associatedWebAcl, webAcl } from "./web-acl.ts";

type Values = Readonly<Record<string, string>>;

interface Spec {
  readonly loadBalancer: Handle;
  readonly extras: Extras;
}

type Input = { readonly loadBalancer: Handle } & Partial<Extras>;

const CARRY_OVER = "CarryOver";
const id = RESOURCE_ID.loadBalancer;
const NONE: Extras = { tags: {}, attributes: {}, webAcl: undefined, shield: false };

function only(values: Values, keep: (key: string, value: string) => boolean): Values {
  return Object.fromEntries(Object.entries(values).filter(([key, value]) => keep(key, value)));
}

function readAll(aws: AwsReader, arn: string, { enableWafv2, enableShield }: Settings): Extras {
  const acl = enableWafv2 ? aws.read(associatedWebAcl, arn, CARRY_OVER) : undefined;
  const hasShield = enableShield && aws.read(shieldSubscription, aws.vpcId);
  return {
    tags: aws.read(elbTags, arn, CARRY_OVER) ?? {},
    attributes: aws.read(loadBalancerAttributes, arn, CARRY_OVER) ?? {},
    webAcl: acl === OFF ? undefined : acl,
    shield: Boolean(hasShield && aws.read(shieldProtection, arn, CARRY_OVER)),
  };
}

/** What the ALB has that is neither in the spec, nor among the `recordedKeys` of the stack that owns the ALB. */
export function extrasOn(
  aws: AwsReader,
  arn: string,
  spec: LoadBalancerSpec,
  { settings, recordedKeys }: Pick<WantedScope, "settings" | "recordedKeys">,
): Extras {
  const all = readAll(aws, arn, settings);
  const ownTags = [
    ...Object.keys(spec.tags),
    ...TRACKING_KEYS,
    PAUSED,
    ...keysIn(recordedKeys, "LoadBalancerTags", id),
  ];
  const { declared, defaults, passthrough } = spec.attributes;
  const managed = { ...declared, ...defaults, ...passthrough };
  // The bucket and prefix of a log that Albedo switches off have no effect, so they are not copied.
  const isManaged = (key: string): boolean =>
    key in managed || key.replace(/\.(bucket|prefix)$/, ".enabled") in managed;
  return {
    tags: only(all.tags, (key) => !ownTags.includes(key) && !key.startsWith("aws:")),
    attributes: only(
      all.attributes,
      (key, value) => value !== "" && !isManaged(key) && suitsLoadBalancer(key, spec),
    ),
    webAcl:
      spec.webAcl === undefined && !keysIn(recordedKeys, webAcl.name, id).includes(all.webAcl ?? "")
        ? all.webAcl
        : undefined,
    shield: spec.shield === undefined && keysIn(recordedKeys, shield.name, id).length === 0 && all.shield,
  };
}

export function describeExtras(extras: Extras): string[] {
  return [
    ...(extras.webAcl ? [`the web ACL ${extras.webAcl}`] : []),
    ...(extras.shield ? ["Shield protection"] : []),
    ...Object.keys(extras.tags).map((key) => `the tag ${key}`),
    ...Object.entries(extras.attributes).map(([key, value]) => `the attribute ${key}=${value}`),
  ];
}

export const carryOver = defineAwsKind<Spec, Input>({
  name: CARRY_OVER,
  traits: ["guardsTraffic"],
  describe: () => "what the ALB takes over from the old one",
  parent: "loadBalancer",
  fields: { loadBalancer: { change: "replace" }, extras: { change: "update" } },

  wanted({ loadBalancer: { askedBy } }, { predecessor }) {
    if (!predecessor) return [];
    const manages = managedKeys(CARRY_OVER, id, [predecessor.arn]);
    return [{ id, askedBy, manages, spec: { loadBalancer: theLoadBalancer, extras: predecessor.extras } }];
  },

  live(aws, { settings, recordedKeys, wantedKeys }) {
    if ([recordedKeys, wantedKeys].every((keys) => keysIn(keys, CARRY_OVER, id).length === 0)) return [];
    return aws.owned.loadBalancers.map(({ handle }) => ({
      id,
      spec: { loadBalancer: handle, extras: readAll(aws, handle, settings) },
    }));
  },

  initial: ({ loadBalancer }) => ({ loadBalancer, extras: NONE }),

  expand({ extras: has }, { loadBalancer, extras }) {
    const chain = (label: string, part: Partial<Extras>): Move<Input>[] => {
      const changes = describeExtras({ ...NONE, ...part }).map((after) => ({
        field: "from the old ALB",
        after,
      }));
      return changes.length > 0 ? [{ label, changes, input: { loadBalancer, ...part } }] : [];
    };
    return [
      chain("AddTags", { tags: only(extras.tags, (key) => !Object.hasOwn(has.tags, key)) }),
      chain("ModifyLoadBalancerAttributes", {
        attributes: only(extras.attributes, (key, value) => has.attributes[key] !== value),
      }),
      chain("AssociateWebACL", { webAcl: has.webAcl ? undefined : extras.webAcl }),
      chain("CreateProtection", { shield: extras.shield && !has.shield }),
    ];
  },

  async move(cloud, { loadBalancer, ...part }) {
    const { tags, attributes } = part;
    if (tags) await retag(cloud, { resource: loadBalancer, set: tags, remove: [] });
    if (part.webAcl) await webAcl.move?.(cloud, { loadBalancer, value: part.webAcl });
    if (part.shield) await shield.move?.(cloud, { loadBalancer, value: "on" });
    if (!attributes) return;
    await cloud.write(
      "ModifyLoadBalancerAttributes",
      { LoadBalancerArn: loadBalancer, Attributes: toWireTags(attributes) },
      { table: loadBalancerAttributes, key: loadBalancer, update: (live) => ({ ...live, ...attributes }) },
    );
  },
});
