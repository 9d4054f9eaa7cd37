import { CredentialsError } from "@albedo/deployer";
import { ingressSource, surveySubnets, type Scheme } from "@albedo/model";
import { counted } from "../output/text.ts";
import { ok, orOk, unchecked, type Check, type Finding } from "./check.ts";

export const credentials: Check = ({ probes }) =>
  probes().then(
    () => [ok("AWS accepts the credentials.")],
    (error: Error) => {
      if (error instanceof CredentialsError)
        return [{ level: "error", message: error.problem, fix: error.advice }];
      const fix =
        "Check that the credentials are for the cluster's account, and --aws-region and --aws-vpc-id.";
      return [{ level: "error", message: error.message, fix }];
    },
  );

/** A denial of these is only a warning: it breaks an annotation that needs the action or the counting of quotas, or costs calls. */
const OPTIONAL_ACTIONS =
  /^(wafv2|shield|servicequotas|tag):|:Describe(AccountLimits|TrustStores|CapacityReservation)$|:ListTagsForCertificate$/;

export const iam: Check = async ({ probes, settings }) => {
  const all = await probes();
  const denied = all.filter(({ verdict }) => verdict === "denied").map(({ action }) => action);
  const unknown = all.filter(({ verdict }) => verdict === "unknown");
  const allowed = all.length - denied.length - unknown.length;
  const isOptional = (action: string): boolean =>
    OPTIONAL_ACTIONS.test(action) ||
    (action === "acm:ListCertificates" && settings.certificateDiscovery === "off");
  const findings = denied.map((action): Finding => ({
    level: isOptional(action) ? "warning" : "error",
    message: `IAM denies ${action}.`,
    fix: "Add it to the role's policy. iam-policy.json has the whole list.",
  }));
  return [
    ...orOk(findings, `These credentials may make ${counted(allowed, "type of read", "types of read")}.`),
    ...unknown.map(({ action, error }) => unchecked(`${action}: ${error}`)),
    {
      level: "unchecked",
      message:
        "Writes are not checked, nor is the controller's role if you use another. That would need iam:SimulatePrincipalPolicy, which Albedo does not ask for.",
      fix: "Compare the controller's role with iam-policy.json, and run this in its pod.",
    },
  ];
};

export const subnets: Check = async ({ settings, aws, probes, plans }) => {
  await probes();
  const deployer = await aws();
  const facts = {
    subnets: await deployer.fact("subnets", settings),
    publicSubnets: await deployer.fact("publicSubnets", settings),
  };
  if ("error" in facts.subnets) throw new Error(facts.subnets.error);
  const diagnostics = (await plans().catch(() => [])).flatMap(({ build }) => build.diagnostics);
  return (["internet-facing", "internal"] satisfies Scheme[]).map((scheme): Finding => {
    const { result, refusals: details } = surveySubnets(scheme, facts, settings, ingressSource.words);
    if ("ids" in result)
      return { level: "ok", message: `A new ${scheme} ALB gets ${result.ids.join(", ")}.`, details };
    // Many VPCs need only one of the schemes, so this is an error only if an Ingress asks for the scheme.
    const isNeeded = diagnostics.some(({ message }) => message === result.message);
    return { level: isNeeded ? "error" : "warning", message: result.message, fix: result.fix, details };
  });
};

export const nodeSecurityGroups: Check = async ({ aws, probes, cluster }) => {
  await probes();
  const [deployer, { view, settings }] = [await aws(), await cluster()];
  const nodes = view.nodes();
  const targets = nodes.flatMap(({ instanceId: id }) => (id ? [{ id, port: 1 }] : []));
  // Ask which security groups would be opened for a target group that holds every node.
  const { grants, errors } = await deployer.accessFor({
    arn: "",
    demands: [{ targets, inboundRules: [{ source: "", protocol: "tcp", port: "traffic" }] }],
    isShared: false,
    groupTags: settings.targetSecurityGroupTags,
    previous: undefined,
  });
  const findings = errors.map((message): Finding => ({
    level: "error",
    message,
    fix: "Each node must be in this VPC, with one security group or exactly one that has the cluster's tag. Until then, ALBs cannot reach it.",
  }));
  const others = nodes.filter(({ instanceId }) => !instanceId).map(({ name }) => name);
  const groups = grants.map(({ group }) => group).join(", ");
  const gap: Finding = {
    level: "unchecked",
    message: others.length > 0 ? "These nodes are not EC2 instances." : "The cluster has no nodes.",
    details: others,
    fix: "Run albedo plan once an Ingress has pods there. It looks at each pod's own interface.",
  };
  if (targets.length === 0) return [gap];
  return [
    ...orOk(findings, `The rules that admit ALBs to ${counted(targets.length, "node")} go in ${groups}.`),
    ...(others.length > 0 ? [gap] : []),
  ];
};
