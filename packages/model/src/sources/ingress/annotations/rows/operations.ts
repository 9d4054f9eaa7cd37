// The annotations that control how changes are made: approve, retire, refresh and pause.

import { noItems } from "../../../../spec/shared-settings.ts";
import { boolean, parseGrace, parseList } from "../../../../spec/syntax.ts";
import { GATEWAY_MEMBER_KINDS, ofIngress } from "../row.ts";

export const operationRows = {
  "albedo.ingress/approve": ofIngress({
    on: ["Ingress", "IngressClass", "GatewayClass", ...GATEWAY_MEMBER_KINDS],
    value: parseList,
    default: noItems,
    summary:
      "Lets held changes go ahead. Each token comes from a hold, and covers that one change. It counts only on an Ingress that the ALB already serves, or on the IngressClass.",
    forGateways:
      "Lets a held change go ahead. A change to the ALB itself is approved on the Gateway or on its class.",
    example: "3f9c1b7e2a",
  }),
  "albedo.ingress/retire-grace": ofIngress({
    on: ["Ingress", "Gateway"],
    value: parseGrace,
    default: ({ retireGrace }) => retireGrace,
    otherwise: "10m",
    flag: "--retire-grace",
    summary:
      "How long the old ALB keeps serving after the hostname has changed, or `manual` to keep it until a second approval.",
    forGateways: "How long a replaced ALB keeps serving after the Gateway's address has changed.",
    example: "1h",
  }),
  "albedo.ingress/refresh": ofIngress({
    on: ["Ingress", ...GATEWAY_MEMBER_KINDS],
    value: (text) => ({ value: text }),
    summary: "Each new value makes Albedo read the group from AWS now, and correct what differs.",
    forGateways: "Each new value makes Albedo read the Gateway's ALB from AWS now.",
    example: "2026-01-31T09:30",
  }),
  "albedo.ingress/paused": ofIngress({
    on: ["Ingress", ...GATEWAY_MEMBER_KINDS],
    value: boolean,
    default: () => false,
    summary: "Stops all writes and deletions for the group's ALB. Targets still follow pods.",
    forGateways:
      "On a Gateway, stops all writes to its ALB. On a ListenerSet or a route, holds back only that object's edits.",
    example: "false",
  }),
};
