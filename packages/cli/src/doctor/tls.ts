import { describeStack } from "@albedo/model";
import { uniq } from "es-toolkit";
import { orOk, type Check, type Finding } from "./check.ts";

/** AWS's predefined policies that accept TLS 1.0 or 1.1. The default, of 2016, is one: LBC's is the same. */
const OUTDATED = /^ELBSecurityPolicy-(2015-05|2016-08|FS-2018-06|(TLS|TLS13|FS)-1-[01]-.*)$/;
const MODERN = "ELBSecurityPolicy-TLS13-1-2-2021-06";

export const tls: Check = async ({ flags, plans }) => {
  const outdated = (await plans()).flatMap(({ group: { id }, build }) =>
    (build.spec?.listeners ?? []).flatMap(({ port, sslPolicy = "" }) =>
      OUTDATED.test(sslPolicy) ? [{ sslPolicy, listener: `Port ${port} of ${describeStack(id)}` }] : [],
    ),
  );
  const byDefault = flags["default-ssl-policy"];
  const findings = uniq(outdated.map((it) => it.sslPolicy)).map((policy): Finding => ({
    level: "warning",
    message: `These listeners have the TLS policy ${policy}, which accepts TLS versions before 1.2.`,
    details: outdated.filter((it) => it.sslPolicy === policy).map((it) => it.listener),
    fix:
      policy === byDefault
        ? `If every client has TLS 1.2, start the controller with --default-ssl-policy=${MODERN} (the chart's defaultSSLPolicy), and change any ssl-policy annotation or sslPolicy field that names the old one.`
        : `If every client has TLS 1.2, change the ssl-policy annotation, or the sslPolicy of the class or the LoadBalancerConfiguration, to ${MODERN}.`,
  }));
  const aboutDefault = OUTDATED.test(byDefault)
    ? ` A new one would, by the default policy ${byDefault}.`
    : "";
  return orOk(findings, `No listener accepts TLS versions before 1.2.${aboutDefault}`);
};
