import * as sdk from "@aws-sdk/client-service-quotas";
import { AwsError, fail } from "./errors.ts";
import type { Quotas } from "./settings.ts";
import { awsJson } from "./wire/protocols.ts";
import type { Handlers, Service } from "./wire/service.ts";

const INVALID = "IllegalArgumentException";

/** By service code and quota code. */
const QUOTAS: Readonly<Record<string, readonly [setting: keyof Quotas, name: string]>> = {
  "vpc/L-0EA8095F": ["rulesPerSecurityGroup", "Inbound or outbound rules per security group"],
  "vpc/L-2AFB9258": ["securityGroupsPerInterface", "Security groups per network interface"],
};

const handlers: Handlers<typeof sdk> = {
  GetServiceQuota({ ServiceCode, QuotaCode }, world) {
    const code = `${ServiceCode}/${QuotaCode}`;
    const [setting, QuotaName] =
      QUOTAS[code] ?? fail("NoSuchResourceException", `There is no quota ${code}.`);
    const QuotaArn = `arn:aws:servicequotas:${world.region}:${world.accountId}:${code}`;
    return {
      Quota: { ServiceCode, QuotaCode, QuotaArn, QuotaName, Value: world.quotas[setting], Adjustable: true },
    };
  },
};

export const serviceQuotas: Service = {
  name: "servicequotas",
  sdk,
  protocol: awsJson("ServiceQuotasV20190624"),
  handlers,
  codes: { malformed: INVALID, missing: INVALID, unknownOperation: "UnknownOperationException" },
  buckets: () => [],
  throttled: () => new AwsError("TooManyRequestsException", "Rate exceeded"),
};
