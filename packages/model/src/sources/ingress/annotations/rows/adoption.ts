// The annotations that move a group's ALB to a Gateway.

import { ADOPT, HAND_OVER_TO } from "../../../../spec/adoption.ts";
import { matching } from "../../../../spec/syntax.ts";
import { ofIngress } from "../row.ts";

export const adoptionRows = {
  [HAND_OVER_TO]: ofIngress({
    value: matching(/^[a-z0-9-]{1,63}\/[a-z0-9.-]{1,253}$/, "a Gateway's namespace/name"),
    summary:
      "Agrees that this Gateway adopts the group's ALB. Once it has, or if the group has no ALB, the Ingress builds nothing. See [Move to a Gateway](gateway-migration.md#move-an-ingress-group-to-a-gateway).",
    example: "shop/main",
  }),
  [ADOPT]: ofIngress({
    on: ["Gateway"],
    value: matching(
      /^([a-z0-9.-]{1,63}|[a-z0-9-]{1,63}\/[a-z0-9.-]{1,253})$/,
      "a group's name, or the namespace/name of an Ingress that is in no group",
    ),
    summary:
      "Asks for this group's ALB, in place of a new one. An Ingress that is in no group is named as `namespace/name`. See [Move to a Gateway](gateway-migration.md#move-an-ingress-group-to-a-gateway).",
    forGateways:
      "Asks for the ALB of this group of Ingresses, in place of a new one. See [Move to a Gateway](gateway-migration.md#move-an-ingress-group-to-a-gateway).",
    example: "shop",
  }),
};
