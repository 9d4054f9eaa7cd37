import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { ResourceGroupsTaggingAPI } from "@aws-sdk/client-resource-groups-tagging-api";
import { onTestFinished } from "vitest";
import { startAws } from "../../../../packages/sandbox/src/aws/start.ts";

const NO_GAPS = {
  provisioningMs: 0,
  targetGroupLingerMs: 0,
  interfaceLingerMs: 0,
  taggingLagMs: 0,
  registrationMs: 0,
  wafUnavailableMs: 0,
  capacityPendingMs: 0,
  certificateLingerMs: 0,
  deletedCertificateListingMs: 0,
};

export const fixed = (StatusCode = "404", more = {}) => ({
  Type: "fixed-response",
  FixedResponseConfig: { StatusCode, ...more },
});
export const forward = (TargetGroupArn) => ({ Type: "forward", TargetGroupArn });
export const weighted = (weights, TargetGroupStickinessConfig?) => ({
  Type: "forward",
  ForwardConfig: {
    TargetGroups: Object.entries(weights).map(([TargetGroupArn, Weight]) => ({ TargetGroupArn, Weight })),
    TargetGroupStickinessConfig,
  },
});
export const redirect = (parts) => ({
  Type: "redirect",
  RedirectConfig: { StatusCode: "HTTP_301", ...parts },
});
export const oidc = (more = { ClientSecret: "hush" }) => ({
  Type: "authenticate-oidc",
  Order: 1,
  AuthenticateOidcConfig: {
    Issuer: "https://id.example.com",
    AuthorizationEndpoint: "https://id.example.com/authorize",
    TokenEndpoint: "https://id.example.com/token",
    UserInfoEndpoint: "https://id.example.com/user",
    ClientId: "web",
    ...more,
  },
});
export const path = (...Values) => ({ Field: "path-pattern", PathPatternConfig: { Values } });
export const host = (...Values) => ({ Field: "host-header", HostHeaderConfig: { Values } });
export const rewrite = (Regex = "^/a") => ({
  Type: "url-rewrite",
  UrlRewriteConfig: { Rewrites: [{ Regex, Replace: "/" }] },
});
export const pairs = (record) => Object.entries(record).map(([Key, Value]) => ({ Key, Value }));
export const record = (list) => Object.fromEntries(list.map(({ Key, Value }) => [Key, Value]));
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** "ok", or the name of the SDK's error less its suffix. */
export const outcome = (call) =>
  call.then(
    () => "ok",
    (error) => {
      if (!error.$metadata) throw error;
      return error.name.replace(/Exception$/, "");
    },
  );

/** A fresh local AWS for one test, with real clients that never retry, and with AWS's gaps closed. */
export async function account(options = {}) {
  const aws = await startAws({ ...options, timings: { ...NO_GAPS, ...options.timings } });
  onTestFinished(() => aws.close());
  const config = { ...aws.clientConfig, maxAttempts: 1 };
  const elb = new ElasticLoadBalancingV2(config);
  let count = 0;

  const balancer = async (input = {}) => {
    const reply = await elb.createLoadBalancer({
      Name: `lb${++count}`,
      Subnets: aws.network.publicSubnetIds,
      ...input,
    });
    return reply.LoadBalancers[0].LoadBalancerArn;
  };
  const group = async (input = {}) => {
    const defaults = {
      Name: `tg${++count}`,
      Protocol: "HTTP",
      Port: 8080,
      TargetType: "ip",
      VpcId: aws.vpcId,
    };
    return (await elb.createTargetGroup({ ...defaults, ...input })).TargetGroups[0].TargetGroupArn;
  };
  const listener = async (input = {}) => {
    const LoadBalancerArn = input.LoadBalancerArn ?? (await balancer());
    const defaults = { LoadBalancerArn, Protocol: "HTTP", Port: 80, DefaultActions: [fixed()] };
    return (await elb.createListener({ ...defaults, ...input })).Listeners[0].ListenerArn;
  };
  const https = (input = {}) =>
    listener({
      Protocol: "HTTPS",
      Port: 443,
      Certificates: [{ CertificateArn: aws.network.addCertificate() }],
      ...input,
    });
  const rule = async (input = {}) => {
    const ListenerArn = input.ListenerArn ?? (await listener());
    const defaults = { ListenerArn, Priority: 1000 + ++count, Conditions: [path("/a")], Actions: [fixed()] };
    return (await elb.createRule({ ...defaults, ...input })).Rules[0].RuleArn;
  };
  const register = (TargetGroupArn, ...ids) =>
    elb.registerTargets({ TargetGroupArn, Targets: ids.map((Id) => ({ Id })) });
  const deregister = (TargetGroupArn, ...ids) =>
    elb.deregisterTargets({ TargetGroupArn, Targets: ids.map((Id) => ({ Id })) });

  const clients = { elb, ec2: new EC2(config), tagging: new ResourceGroupsTaggingAPI(config) };
  return {
    aws,
    network: aws.network,
    ...clients,
    balancer,
    group,
    listener,
    https,
    rule,
    register,
    deregister,
  };
}
