// Whether TLS Secrets can be imported, and what else in the account their certificates affect.
import { formatDiagnostic, IMPORT_FAILED, UNUSABLE_SECRET } from "@albedo/model";
import { uniq } from "es-toolkit";
import { counted } from "../output/text.ts";
import { ok, warnOf, type Check, type CheckContext, type Finding } from "./check.ts";

const POLICY = "iam-policy-import.json";

export const imports: Check = async (context) => {
  if (!context.settings.importTlsSecrets) return [];
  const [plans, { importRecords }] = [await context.plans(), await context.cluster()];
  const versions = plans.flatMap(({ build }) => Object.values(build.accepted));
  const named = uniq(versions.flatMap(({ tls }) => tls?.secrets ?? []));
  const arns = named.flatMap((secret) => importRecords.get(secret)?.certificates[0]?.arn ?? []);
  const problems = plans
    .flatMap(({ build }) => build.diagnostics)
    .filter(
      ({ code }) => code === UNUSABLE_SECRET || code === IMPORT_FAILED || code === "InvalidCertificateRef",
    );
  const hasGateways = plans.some(({ gateway }) => gateway);
  const ofSecrets: Finding =
    problems.length > 0
      ? {
          level: "error",
          message: `These ${hasGateways ? "objects" : "Ingresses"} do not serve the certificates in their Secrets.`,
          details: problems.map(formatDiagnostic),
          fix: "Follow the advice for each.",
        }
      : ok(
          `Ingresses ${hasGateways ? "and Gateways " : ""}name ${counted(named.length, "TLS Secret")}, and ACM has ${arns.length} of them.`,
        );
  return [
    ofSecrets,
    await policyFinding(context, arns[0]),
    ...warnOf(
      named,
      "LBC's certificate discovery can attach the imports of these Secrets to its ALBs, in any cluster of this account and region, whoever signed them.",
      "If LBC runs in the account, name certificates in its Ingresses, or turn on its feature gate EnableCertificateManagement, with which discovery skips them.",
    ),
  ];
};

/** IAM allows each of the policy's calls by a certificate's tags, so only an existing import can show the policy. */
async function policyFinding({ aws }: CheckContext, arn: string | undefined): Promise<Finding> {
  const fix = `Attach ${POLICY} to the controller's role.`;
  if (arn === undefined)
    return { level: "unchecked", message: `${POLICY} cannot be checked before the first import.`, fix };
  return (await aws()).imports.probe(arn).then(
    () => ok(`These credentials may read imported certificates, as ${POLICY} allows.`),
    ({ message }: Error) => ({ level: "error", message, fix }),
  );
}
