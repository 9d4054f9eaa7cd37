// The calls that AWS refuses for good, or fails for a while, during one step.
import { isResourceTag, routesOf, serviceKeyOfTag } from "./observed.ts";
import { keyOf } from "./versions.ts";

const answers = (code, status) => ({ error: { code, status } });

export const PASSING_FAULTS = {
  "server errors": answers("InternalFailure", 500),
  throttling: answers("Throttling", 400),
  "an expired token": answers("ExpiredToken", 403),
  "lost replies": { effect: "lose-reply" },
};

/** From the step's write of the given number, that operation fails for `seconds`. Gives the fault's state. */
export function failForAWhile(aws, { kind, write, seconds }) {
  let writes = 0;
  const state = { operation: undefined, endsAt: undefined };
  const when = (_, { operation, write: isWrite }) => {
    if (isWrite && writes++ === write)
      Object.assign(state, { operation, endsAt: aws.clock.now() + seconds * 1000 });
    return operation === state.operation && aws.clock.now() < state.endsAt;
  };
  state.lift = aws.faults.inject({ operation: /./, when, ...PASSING_FAULTS[kind] });
  return state;
}

/** For each kind of value, an error that AWS documents for the calls that carry it. */
const REFUSALS = {
  listener: "ValidationError",
  redirect: "InvalidLoadBalancerAction",
  certificate: "CertificateNotFound",
  permission: "InvalidParameterValue",
  route: "ValidationError",
  source: "ValidationError",
  login: "InvalidLoadBalancerAction",
  backend: "ValidationError",
  webAcl: "WAFInvalidParameterException",
};

/** The counterpart of `valuesSent`, for one call. */
function valuesIn(operation, input) {
  const { Conditions, Certificates = [], IpPermissions = [], Tags = [] } = input;
  const actions = input.Actions ?? input.DefaultActions ?? [];
  const routes = routesOf(Conditions).map(keyOf);
  const resource = Tags.find(({ Key }) => isResourceTag(Key))?.Value;
  return [
    operation === "CreateListener" && `listener ${input.Port}`,
    operation === "CreateTargetGroup" && `backend ${serviceKeyOfTag(resource)}`,
    operation === "AssociateWebACL" && "webAcl",
    ...routes.map((route) => `route ${route}`),
    ...(Conditions ?? [])
      .flatMap(({ SourceIpConfig }) => SourceIpConfig?.Values ?? [])
      .flatMap((range) => routes.map((route) => `source ${route} ${range}`)),
    ...Certificates.map(({ CertificateArn }) => `certificate ${CertificateArn.split("/").at(-1)}`),
    ...IpPermissions.flatMap(({ FromPort, IpRanges }) =>
      (IpRanges ?? []).map(({ CidrIp }) => `permission ${FromPort} ${CidrIp}`),
    ),
    ...actions.map(({ RedirectConfig, AuthenticateOidcConfig: oidc }) =>
      RedirectConfig ? "redirect" : oidc && `login ${new URL(oidc.Issuer).host.split(".")[0]}`,
    ),
  ];
}

/** Refuses every call that would put the value in AWS. Returns a function that stops. */
export function refuse(aws, value) {
  return aws.faults.inject({
    operation: /^(Create|Modify|Add|Authorize|Associate)/,
    when: (input, { operation }) => valuesIn(operation, input).includes(value),
    error: { code: REFUSALS[value.split(" ")[0]], status: 400, message: `AWS does not accept this ${value}` },
  });
}
