import { kindOfStack } from "@albedo/model";
import { hasCode } from "../aws/errors.ts";
import type { Table } from "../cache/cloud.ts";
import { readOptional } from "../cache/optional-services.ts";
import { defineAddOn, OFF, UNTOUCHABLE } from "./add-on.ts";
import { isNew, retryLater } from "../cache/waits.ts";

const NAME = "Shield";
const ON = "on";
const PROTECTION_NAME = "managed by aws-load-balancer-controller";
/** A protection with any other name is someone else's, such as Firewall Manager's. */
const OWN_NAMES = [PROTECTION_NAME, "managed by aws-alb-ingress-controller"];

interface Protection {
  readonly id: string;
  readonly name: string;
}

/** By ALB ARN: its Shield Advanced protection, or null. */
export const shieldProtection: Table<Protection | null> = {
  load: (cloud, ResourceArn) =>
    readOptional(cloud, "DescribeProtection", { ResourceArn }).then(
      (reply) =>
        reply?.Protection ? { id: reply.Protection.Id ?? "", name: reply.Protection.Name ?? "" } : null,
      (error: unknown) => {
        if (hasCode(error, "ResourceNotFound")) return null;
        throw error;
      },
    ),
};

/** Whether the account subscribes to Shield Advanced. The key is ignored. */
export const shieldSubscription: Table<boolean> = {
  load: async (cloud) =>
    (await readOptional(cloud, "GetSubscriptionState", {}))?.SubscriptionState === "ACTIVE",
};

export const shield = defineAddOn({
  name: NAME,
  field: "protection",
  traits: ["guardsTraffic"],
  operations: { on: "CreateProtection", off: "DeleteProtection" },
  isEnabled: ({ enableShield }) => enableShield,
  wanted: (spec) => (spec.shield === undefined ? undefined : spec.shield ? ON : OFF),

  read(aws, { handle }, wanted) {
    const protection = aws.read(shieldProtection, handle, NAME);
    if (protection === undefined) return undefined;
    if (protection) return OWN_NAMES.includes(protection.name) ? ON : UNTOUCHABLE;
    return wanted !== ON || aws.read(shieldSubscription, aws.vpcId) ? OFF : UNTOUCHABLE;
  },

  faultOf(aws, { handle }, wanted) {
    const isUnprotected = wanted === ON && aws.peek(shieldProtection, handle) === null;
    if (!isUnprotected || aws.peek(shieldSubscription, aws.vpcId) !== false) return undefined;
    const isOfGroup = aws.owned.loadBalancers.every(({ stackId }) => kindOfStack(stackId) === "group");
    const message =
      "The ALB is not protected, as this account has no Shield Advanced subscription. " +
      `Subscribe, or remove ${isOfGroup ? "the annotation shield-advanced-protection" : "shieldConfiguration from the LoadBalancerConfiguration"}.`;
    return { code: "ShieldNotSubscribed", message, askedBy: [] };
  },

  async write(cloud, ResourceArn, value) {
    const cached = { table: shieldProtection, key: ResourceArn };
    if (value === OFF) {
      const protection = await cloud.read(shieldProtection, ResourceArn);
      if (!protection || !OWN_NAMES.includes(protection.name)) return;
      await cloud.write(
        "DeleteProtection",
        { ProtectionId: protection.id },
        { ...cached, update: () => null },
      );
    } else if (await cloud.read(shieldSubscription, cloud.vpcId)) {
      await cloud
        .write(
          "CreateProtection",
          { Name: PROTECTION_NAME, ResourceArn },
          { ...cached, update: (_, { ProtectionId: id = "" }) => ({ id, name: PROTECTION_NAME }) },
        )
        .catch((error: unknown) => {
          if (!hasCode(error, "InvalidResource", "ResourceNotFound") || !isNew(cloud, ResourceArn))
            throw error;
          throw retryLater(cloud, `${ResourceArn} Shield`, "Shield does not know of the ALB yet.");
        });
    } else {
      // The step for a new ALB is planned without reading the subscription. The next plan reads it, and reports the problem.
      throw retryLater(cloud, `${ResourceArn} Shield`, "This account has no Shield Advanced subscription.");
    }
  },
});
