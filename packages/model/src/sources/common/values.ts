// Parsers for AWS's values that every source reads.

import { NO_WEB_ACL } from "../../spec/shared-settings.ts";
import { matching, portNumber, type Parsed, type Parser } from "../../spec/syntax.ts";
import { quote } from "../../spec/text.ts";

export const loadBalancerName = matching(
  /^(?!internal-)[A-Za-z0-9](?:[A-Za-z0-9-]{0,30}[A-Za-z0-9])?$/,
  "1 to 32 letters, digits and inner hyphens that do not start with internal-",
);
export const customerOwnedPoolId = matching(
  /^ipv4pool-coip-[A-Za-z0-9]+$/,
  "the id of a customer-owned address pool",
);
export const ipamPoolId = matching(/^(?:ipam-pool-[A-Za-z0-9]+)?$/, "the id of an IPAM pool");
export const prefixListId = matching(/^pl-[0-9a-z]+$/, "the id of a prefix list");
export const sslPolicyName = matching(/^[\w.-]+$/, "the name of a security policy");
export const cookieName = matching(/^[ -~]+$/, "a cookie name");
export const healthCheckPath = matching(
  /^\/[!-~]{0,1023}$/,
  "a path of at most 1024 ASCII characters that starts with / and has no space",
);

/** Which codes are in range depends on the protocol version, so that is checked per backend. */
export function successCodes(text: string): Parsed<string> {
  const value = text
    .split(/([,-])/)
    .map((piece) => piece.trim())
    .join("")
    .replace(/,$/, "");
  const isValid = value.split(",").every((item) => {
    const [, from, to = from] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(item) ?? [];
    return Number(from) <= Number(to);
  });
  return isValid ? { value } : { error: "it is not a list of status codes and ascending ranges" };
}

/** `rest` is matched against what follows the partition. */
function arn(of: string, rest: RegExp): Parser<string> {
  return (text) =>
    rest.test(/^arn:[\w-]+:([^\s,]{1,2048})$/.exec(text)?.[1] ?? "")
      ? { value: text }
      : { error: `${quote(text)} is not the ARN of ${of}` };
}

export const certificateArn = arn(
  "an ACM or IAM certificate",
  /^acm:.*:certificate\/|^iam:.*:server-certificate\//,
);
export const targetGroupArn = arn("a target group", /^elasticloadbalancing:.*:targetgroup\//);
export const trustStoreArn = arn("a trust store", /^elasticloadbalancing:.*:truststore\//);
export const userPoolArn = arn("a Cognito user pool", /^cognito-idp:.*:userpool\//);

/** Where a name is looked up in AWS, an ARN is taken as it is, so its type is checked here. */
export function nameOrArn(name: Parser<string>, ofType: Parser<string>): Parser<string> {
  return (text) => (text.startsWith("arn:") ? ofType(text) : name(text));
}

export const anyName: Parser<string> = (value) => ({ value });

export function webAclArn(text: string): Parsed<string> {
  if (text === "" || text === NO_WEB_ACL) return { value: NO_WEB_ACL };
  return arn("a regional WAFv2 web ACL", /^wafv2:.*:regional\/webacl\//)(text);
}

export function healthCheckPort(text: string): Parsed<number | string> {
  if (/^[+-]?\d+$/.test(text)) return portNumber(text);
  return matching(/^[a-z0-9-]{1,63}$/, "traffic-port, a port number or the name of a Service port")(text);
}
