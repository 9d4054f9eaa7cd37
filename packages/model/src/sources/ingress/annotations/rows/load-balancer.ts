import { loadBalancerAttributes } from "../../../../spec/attributes/rows.ts";
import { attributeMap } from "../../../../spec/attributes/table.ts";
import {
  boolean,
  integer,
  matching,
  oneOf,
  parseList,
  parseMap,
  refine,
  setOf,
} from "../../../../spec/syntax.ts";
import { examplePlaceholders as example } from "../examples.ts";
import { ofIngress, ofSetting, ROUTE_KINDS } from "../row.ts";
import {
  customerOwnedPoolId,
  ipamPoolId,
  loadBalancerName,
  nameOrArn,
  webAclArn,
} from "../../../common/values.ts";
import { capacityUnits, subnetList, userTags } from "../values.ts";

export const loadBalancerRows = {
  "group.name": ofIngress({
    value: matching(
      /^[a-z0-9](?:[a-z0-9.-]{0,61}[a-z0-9])?$/,
      "1 to 63 lower-case letters, digits, dots and hyphens with a letter or digit at each end",
    ),
    otherwise: "an ALB of its own",
    summary: "Shares one ALB with every Ingress that names the same group.",
    example: "shop",
  }),
  "group.order": ofIngress({
    value: integer(-1000, 1000),
    default: () => 0,
    summary: "Places this Ingress's rules in its group: lower goes first, and ties go by namespace and name.",
    example: "10",
  }),
  "load-balancer-name": ofSetting("loadBalancerName", {
    value: loadBalancerName,
    otherwise: "derived from the group",
    summary: "Names the ALB when it is created.",
    example: "shop-public",
  }),
  scheme: ofSetting("scheme", {
    value: oneOf("internal", "internet-facing"),
    flag: "--default-load-balancer-scheme",
    summary:
      "Whether the ALB is internal or internet-facing. A change needs a new ALB, so it waits for approval.",
    example: "internet-facing",
  }),
  "ip-address-type": ofSetting("ipAddressType", {
    value: oneOf("ipv4", "dualstack", "dualstack-without-public-ipv4"),
    summary: "The address families that the ALB serves: ipv4, dualstack or dualstack-without-public-ipv4.",
    example: "dualstack",
  }),
  subnets: ofSetting("subnets", {
    value: subnetList,
    otherwise: "those it has, else discovered",
    summary: "The ALB's subnets, by id or Name tag.",
    example: example.subnets.join(", "),
  }),
  "security-groups": ofSetting("securityGroups", {
    value: parseList,
    otherwise: "a managed group",
    summary: "Security groups, by id or Name tag, that the ALB gets in place of a managed one.",
    example: example.securityGroup,
  }),
  "manage-backend-security-group-rules": ofSetting("manageBackendRules", {
    value: boolean,
    flag: "--enable-manage-backend-security-group-rules",
    summary: "With security-groups, whether Albedo still opens the nodes' and pods' groups to the ALB.",
    example: "true",
    exampleNeeds: { "security-groups": example.securityGroup },
  }),
  "customer-owned-ipv4-pool": ofSetting("customerOwnedIpv4Pool", {
    value: customerOwnedPoolId,
    summary: "The address pool of an ALB on an Outpost. It counts only when the ALB is created.",
    example: example.customerOwnedPool,
  }),
  "ipam-ipv4-pool-id": ofSetting("ipamPool", {
    value: ipamPoolId,
    summary:
      "The IPAM pool that an internet-facing ALB takes its addresses from. An empty value removes the pool.",
    example: example.ipamPool,
    exampleNeeds: { scheme: "internet-facing" },
  }),
  "load-balancer-attributes": ofSetting("attributes", {
    value: attributeMap(loadBalancerAttributes),
    summary: "Attributes of the ALB. A key that is removed returns to its default.",
    example: "idle_timeout.timeout_seconds=120",
  }),
  "minimum-load-balancer-capacity": ofSetting("capacity", {
    value: capacityUnits,
    summary: "Reserves capacity for the ALB. CapacityUnits=0 ends the reservation.",
    example: "CapacityUnits=100",
  }),
  tags: ofSetting("tags", {
    value: refine(parseMap, userTags),
    on: ["Ingress", "Service"],
    summary: "Tags for the AWS resources. On a Service, they are added to its target groups.",
    example: "team=shop,env=prod",
  }),
  "wafv2-acl-arn": ofSetting("webAcl", {
    value: webAclArn,
    summary: "The regional WAFv2 web ACL that guards the ALB. The value none, or an empty one, removes it.",
    example: example.webAclArn,
  }),
  "wafv2-acl-name": ofSetting("namedWebAcl", {
    value: nameOrArn(matching(/^[\w-]{0,128}$/, "the name of a web ACL"), webAclArn),
    summary: "The web ACL by name, or none. On any member it overrides every wafv2-acl-arn of the group.",
    example: example.webAclName,
  }),
  "shield-advanced-protection": ofSetting("shield", {
    value: boolean,
    summary: "Whether Shield Advanced protects the ALB. The account needs a subscription.",
    example: "true",
  }),
  "albedo.ingress/unmanaged-attributes": ofSetting("unmanagedAttributes", {
    on: ["Ingress", "Gateway", ...ROUTE_KINDS],
    value: setOf(matching(/^[\w.-]*\*?$/, "an attribute key, or a prefix that ends in *")),
    summary: "Attributes that other tools own, on the ALB, its listeners and this Ingress's target groups.",
    forGateways:
      "Attributes that other tools own: on a Gateway those of its ALB and listeners, and on a route those of its target groups.",
    example: "access_logs.s3.*",
  }),
  "albedo.ingress/unmanaged-security-groups": ofSetting("unmanagedSecurityGroups", {
    on: ["Ingress", "Gateway"],
    value: parseList,
    summary:
      "Security groups, by id or Name tag, that other tools attach to the ALB. They are left attached.",
    forGateways: "Security groups that other tools attach to the ALB.",
    example: example.securityGroup,
  }),
};
