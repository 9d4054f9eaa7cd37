// The annotations that control how changes are made: approve, retire, refresh and pause.

import { noItems } from "../../../../spec/shared-settings.ts";
import { boolean, parseGrace, parseList } from "../../../../spec/syntax.ts";
import { ofIngress } from "../row.ts";

export const operationRows = {
  "albedo.ingress/approve": ofIngress({
    on: ["Ingress", "IngressClass"],
    value: parseList,
    default: noItems,
    summary:
      "Lets held changes go ahead. Each token comes from a hold, and covers that one change. It counts only on an Ingress that the ALB already serves, or on the IngressClass.",
    example: "3f9c1b7e2a",
  }),
  "albedo.ingress/retire-grace": ofIngress({
    value: parseGrace,
    default: ({ retireGrace }) => retireGrace,
    otherwise: "10m",
    flag: "--retire-grace",
    summary:
      "How long the old ALB keeps serving after the hostname has changed, or `manual` to keep it until a second approval.",
    example: "1h",
  }),
  "albedo.ingress/refresh": ofIngress({
    value: (text) => ({ value: text }),
    summary: "Each new value makes Albedo read the group from AWS now, and correct what differs.",
    example: "2026-01-31T09:30",
  }),
  "albedo.ingress/paused": ofIngress({
    value: boolean,
    default: () => false,
    summary: "Stops all writes and deletions for the group's ALB. Targets still follow pods.",
    example: "false",
  }),
};
