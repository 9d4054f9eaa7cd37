// To add a check, give it a file in this folder and a line here. `admit` runs the checks that are not listed here itself.

import type { Context } from "../context.ts";
import type { Merged } from "../merge.ts";
import { rangeFull, refusedOnAttachedAlb } from "./attached.ts";
import { refusedAttributes } from "./attributes.ts";
import { noBackendSecurityGroup } from "./backend-security-group.ts";
import { noCertificate } from "./certificates.ts";
import type { Check, CheckFailure } from "./check.ts";
import { hostsOfOthers, tooCostlyToProtect } from "./host-ownership.ts";
import { http2OverHttp } from "./http2.ts";
import { ipv6TargetsOnIpv4 } from "./ipv6-targets.ts";
import { riskyMoves } from "./moves.ts";
import { opensWithoutMutualTls } from "./mutual-tls.ts";
import { noSubnets } from "./no-subnets.ts";
import { quotasExceeded } from "./quotas.ts";
import { redirectToNowhere } from "./redirect.ts";
import { schemeChange } from "./scheme-change.ts";
import { subnetsWithoutIpv6 } from "./subnets-without-ipv6.ts";
import { tooManyTags } from "./tags.ts";
import { untrustedCertificates } from "./untrusted-certificates.ts";

const CHECKS: readonly Check[] = [
  hostsOfOthers,
  schemeChange,
  riskyMoves,
  noSubnets,
  subnetsWithoutIpv6,
  ipv6TargetsOnIpv4,
  noBackendSecurityGroup,
  tooManyTags,
  refusedAttributes,
  noCertificate,
  opensWithoutMutualTls,
  untrustedCertificates,
  redirectToNowhere,
  http2OverHttp,
  quotasExceeded,
  tooCostlyToProtect,
];

/** The checks of the ALB's own settings do not apply where another tool owns the ALB. */
const CHECKS_WHEN_ATTACHED: readonly Check[] = [
  hostsOfOthers,
  refusedOnAttachedAlb,
  rangeFull,
  riskyMoves,
  ipv6TargetsOnIpv4,
  tooManyTags,
  untrustedCertificates,
  redirectToNowhere,
  http2OverHttp,
  quotasExceeded,
  tooCostlyToProtect,
];

export function runChecks(merged: Merged, context: Context): CheckFailure[] {
  return (context.attached ? CHECKS_WHEN_ATTACHED : CHECKS).flatMap((check) => check(merged, context));
}
