// The annotations with which an IngressClass attaches its group to an ALB that another tool owns.

import { ATTACH } from "../../../../spec/attachment.ts";
import { parseList, refine, type Parsed } from "../../../../spec/syntax.ts";
import { quote } from "../../../../spec/text.ts";
import { ofClass } from "../row.ts";

const ALB =
  /^(?:[A-Za-z0-9-]{1,32}|arn:[^:]+:elasticloadbalancing:[^:]+:\d+:loadbalancer\/app\/[^/]+\/[^/]+)$/;
const HOST = /^(?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*$/;

export const attachRows = {
  [ATTACH.loadBalancer]: ofClass<string>({
    value: (text) =>
      ALB.test(text)
        ? { value: text }
        : {
            error: `${quote(text)} is neither the name nor the ARN of an Application Load Balancer`,
            fix: "Give the ALB's name or ARN, not its DNS name or a listener's ARN.",
          },
    summary:
      "Puts the class's group on an ALB that another tool owns, by name or ARN. See [the guide](attach.md).",
    example: "front",
  }),
  [ATTACH.sourceSecurityGroup]: ofClass({
    value: (text) => ({ value: text }),
    needs: ATTACH.loadBalancer,
    summary: "The id or name of the attached ALB's security group, which the targets must admit.",
    example: "front-alb",
  }),
  [ATTACH.allowedHosts]: ofClass<readonly string[]>({
    value: refine(parseList, (items): Parsed<readonly string[]> => {
      const hosts = items.map((host) => host.toLowerCase());
      if (hosts.length > 0 && hosts.every((host) => HOST.test(host))) return { value: hosts };
      return {
        error: `${quote(items.join())} is not a list of hosts`,
        fix: 'Write it like "shop.example.com,*.apps.example.com".',
      };
    }),
    needs: ATTACH.loadBalancer,
    otherwise: "any host without a wildcard",
    summary: "The hosts and wildcards that the group may serve on the attached ALB.",
    example: "shop.example.com,*.apps.example.com",
  }),
};
