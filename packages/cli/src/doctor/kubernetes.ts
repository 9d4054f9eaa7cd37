import { lbcTypes, permissionsFor, type Permission } from "@albedo/controller";
import { hasStatus, resourceType, usesServiceAccount } from "@albedo/kube";
import { oidcSecretsOf, secretsOf, servesGateways, tlsSecretsOf, tlsSecretsOfGateway } from "@albedo/model";
import { filterAsync, pick } from "es-toolkit";
import { leaseOf } from "../connect/cluster.ts";
import { ok, orOk, type Check, type Finding } from "./check.ts";

const AUTHORIZATION = "authorization.k8s.io/v1";
const OWN_REVIEW = resourceType(AUTHORIZATION, "SelfSubjectAccessReview", "selfsubjectaccessreviews", false);
const REVIEW = resourceType(AUTHORIZATION, "SubjectAccessReview", "subjectaccessreviews", false);
type Review = { metadata: object; spec: object; status?: { allowed: boolean } };

const CONNECTION_FIX = "Use a kubeconfig that reaches the cluster, and may list what the controller watches.";

export const connection: Check = ({ cluster }) =>
  cluster().then(
    () => [ok("Every kind that the controller watches can be listed.")],
    ({ message }: Error) => [{ level: "error", message, fix: CONNECTION_FIX }],
  );

export const rbac: Check = async ({ flags, serviceAccount, controllerNamespace, ...context }) => {
  const [client, options] = [await context.client(), await context.options()];
  const { view, ingresses, gateways } = (await context.cluster().catch(() => undefined)) ?? {};
  const [namespace, name] = serviceAccount?.split("/") ?? [];
  const served = [...(ingresses?.groups().values() ?? [])].flatMap(({ members }) => members);
  const secrets = new Set(served.flatMap(({ ingress }) => (view ? secretsOf(ingress, view.service) : [])));
  for (const group of ingresses?.groups().values() ?? [])
    for (const key of group.members.flatMap((it) => tlsSecretsOf(it, group, context.settings)))
      secrets.add(key);
  for (const group of gateways?.groups().values() ?? [])
    for (const key of [
      ...oidcSecretsOf(group),
      ...(context.settings.importTlsSecrets ? tlsSecretsOfGateway(group) : []),
    ])
      secrets.add(key);
  const webhook = flags["webhook-name"];
  const lease = pick(leaseOf(flags, controllerNamespace), ["namespace", "name"]);
  const needed = permissionsFor({
    watchNamespace: options.watchNamespace,
    recordNamespace: flags["record-namespace"] || controllerNamespace,
    besideLbc: context.settings.besideLbc,
    servesGateways: servesGateways(context.settings),
    lease: flags["enable-leader-election"] ? lease : undefined,
    webhookSecret:
      webhook && !flags["webhook-cert-dir"] ? { namespace: controllerNamespace, name: webhook } : undefined,
    secrets: [...secrets]
      .map((key) => key.split("/"))
      .map(([space = "", secret = ""]) => ({ namespace: space, name: secret })),
  });

  const subject = serviceAccount && {
    user: `system:serviceaccount:${namespace}:${name}`,
    groups: ["system:serviceaccounts", `system:serviceaccounts:${namespace}`, "system:authenticated"],
  };
  const isAllowed = async (resourceAttributes: Permission): Promise<boolean> => {
    const review: Review = { metadata: {}, spec: { ...subject, resourceAttributes } };
    return (await client.create(subject ? REVIEW : OWN_REVIEW, review)).status?.allowed ?? false;
  };
  const details = (await filterAsync(needed, async (it) => !(await isAllowed(it)))).map(describe);
  const who = serviceAccount ? `ServiceAccount ${serviceAccount}` : "This kubeconfig's user";
  const lack: Finding = {
    level: "error",
    message: `${who} may not do all that the controller does.`,
    details,
    fix: "Install the chart with rbac.create=true and the same namespaces, and name each Secret in oidcSecrets or tlsSecrets.",
  };
  const isOwnPod = usesServiceAccount(flags.kubeconfig, flags.context);
  const gap: Finding = {
    level: "unchecked",
    message: "The controller's own rights are not checked, if it runs as another user.",
    fix: "Pass --service-account NAMESPACE/NAME.",
  };
  return [
    details.length > 0 ? lack : ok(`${who} may do all that the controller does.`),
    ...(serviceAccount || isOwnPod ? [] : [gap]),
  ];
};

function describe({ verb, resource, subresource, name, namespace }: Permission): string {
  const what = [verb, subresource ? `${resource}/${subresource}` : resource, name].filter(Boolean).join(" ");
  return namespace ? `${what} in ${namespace}` : what;
}

const IF_MISSING = {
  targetGroupBinding: "Argo Rollouts cannot verify targets, and no target group made elsewhere can be served",
  ingressClassParams: "an IngressClass cannot have parameters",
};

export const crds: Check = async (context) => {
  const client = await context.client();
  const { besideLbc } = context.settings;
  const findings: Finding[] = [];
  for (const [name, consequence] of Object.entries(IF_MISSING)) {
    const type = lbcTypes[name as keyof typeof IF_MISSING];
    await client.listPage(type, { limit: 1 }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      const isFatal = besideLbc && type === lbcTypes.targetGroupBinding;
      findings.push({
        level: isFatal ? "error" : "warning",
        message: `The ${type.kind} CRD is not installed, so ${isFatal ? "LBC cannot register the targets of Albedo's ALBs" : consequence}.`,
        fix: besideLbc
          ? "Install LBC's CRDs: helm show crds eks/aws-load-balancer-controller --version VERSION | kubectl apply -f -"
          : `kubectl apply -f charts/albedo/crds/${type.plural}.yaml`,
      });
    });
  }
  return orOk(findings, "TargetGroupBinding and IngressClassParams are installed.");
};
