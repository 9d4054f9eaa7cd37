import { ATTACH, IMPORT_PREFIX, IMPORT_TAG, offerTagOf, TAG } from "@albedo/model";
import { partition as partitionBy, uniq } from "es-toolkit";
import { statementsOf, type Grant, type Statement } from "./iam-statements.ts";
import { iamActionOf, isForImports, isWrite, operations, type OperationName } from "./operations.ts";
import { indirectActions, resourceTypes } from "./permissions.ts";
import type { Condition, Needs, ResourceType, TagRule } from "./permissions.ts";

export interface IamPolicy {
  readonly Version: "2012-10-17";
  readonly Statement: readonly Statement[];
}

export interface IamPolicyOptions {
  readonly partition: string;
  /** The value that the cluster tag must have. If absent, any value is allowed, so clusters can share the policy. */
  readonly clusterName?: string;
  /** Allows no write to a listener, rule, target group or security group unless a tag names `clusterName`. */
  readonly isStrict?: boolean;
  /**
   * Makes the policy strict, and allows only what it takes to attach to these ALBs, which others own.
   * Each is `NAME`, `NAME/ID` or, for one listener, `NAME/ID/LISTENER_ID`. It needs `clusterName`.
   */
  readonly attachTo?: readonly string[];
}

/** The longest managed policy that IAM accepts, without white space. */
export const MANAGED_POLICY_CHARACTERS = 6144;

/** Whoever owns a resource can put this tag on it, with any value, to deny the controller's role access to it. */
const EXCLUDE_TAG = "albedo.ingress/exclude";
const NOT_EXCLUDED: Condition = { Null: { [`aws:ResourceTag/${EXCLUDE_TAG}`]: "true" } };
const CLUSTER_TAG_ON_RESOURCE = `aws:ResourceTag/${TAG.cluster}`;
const [IMPORT_OPERATIONS, OPERATIONS] = partitionBy(Object.keys(operations) as OperationName[], isForImports);

/** The smallest policy that allows every declared operation. */
export function iamPolicy(options: IamPolicyOptions): IamPolicy {
  const { partition, attachTo } = options;
  const arnsOf = (type: ResourceType): string[] => {
    const pattern = `arn:${partition}:${resourceTypes[type]}`;
    return type === "rule" && attachTo
      ? attachTo.map((path) => pattern.replace(/\*$/, `${path}/*`))
      : [pattern];
  };
  const allowed = statementsOf(grantsOf({ ...options, ...(attachTo && { isStrict: true }) }), arnsOf);
  return shortenedToFit({
    Version: "2012-10-17",
    Statement: [...allowed, ...denials(options, arnsOf("listener"))],
  });
}

/** What --import-tls-secrets needs beside `iamPolicy`. The stack tag keeps it off the certificates that LBC requested. */
export function importIamPolicy({
  partition,
  clusterName,
}: Pick<IamPolicyOptions, "partition" | "clusterName">): IamPolicy {
  const allow = (
    actions: readonly string[],
    where: "RequestTag" | "ResourceTag",
    more?: Condition,
  ): Statement => ({
    Effect: "Allow",
    Action: actions.toSorted(),
    Resource: `arn:${partition}:${resourceTypes.certificate}`,
    Condition: {
      ...hasClusterTag(where, clusterName),
      StringLike: { [`aws:${where}/${IMPORT_TAG}`]: `${IMPORT_PREFIX}*` },
      ...more,
    },
  });
  // IAM may check the tags of a first import as AddTagsToCertificate.
  const isNoOtherStacks = { StringLikeIfExists: { [`aws:ResourceTag/${IMPORT_TAG}`]: `${IMPORT_PREFIX}*` } };
  return {
    Version: "2012-10-17",
    Statement: [
      allow([iamActionOf("ImportCertificate"), "acm:AddTagsToCertificate"], "RequestTag", isNoOtherStacks),
      allow(IMPORT_OPERATIONS.map(iamActionOf), "ResourceTag"),
    ],
  };
}

function grantsOf(options: IamPolicyOptions): Grant[] {
  const conditions = conditionsFor(options);
  const grantsFor = (action: string, needs: Needs, own?: Condition): Grant[] => {
    if (needs === "account") {
      const isLeftOut = options.attachTo && isWrite(action.replace(/.*:/, ""));
      return isLeftOut ? [] : [{ action, types: [], checkedOn: [], condition: own }];
    }
    return Object.entries(conditions).flatMap(([rule, alternatives]) => {
      const types = typesIn(needs, rule).filter((type) => !options.attachTo || isUsedToAttach(type, rule));
      if (types.length === 0) return [];
      return alternatives.map((condition) => ({ action, types, checkedOn: typesIn(needs), condition }));
    });
  };
  const direct = OPERATIONS.flatMap((name) => grantsFor(iamActionOf(name), operations[name].needs));
  const granted = OPERATIONS.filter((name) => direct.some(({ action }) => action === iamActionOf(name)));
  return [
    ...direct,
    taggingOnCreation("AddTags", granted, ["CreateListener", "CreateRule"]),
    taggingOnCreation("CreateTags", granted),
    ...(options.isStrict ? [] : [taggingUntagged(options)]),
    ...Object.entries(indirectActions).flatMap(([action, { needs = "account", condition }]) =>
      grantsFor(action, needs, condition),
    ),
  ];
}

function isUsedToAttach(type: ResourceType, rule: string): boolean {
  return type === "listener" ? rule === "offered" : type !== "loadBalancer" && type !== "protection";
}

function typesIn(needs: Needs, rule?: string): ResourceType[] {
  if (needs === "account") return [];
  return (Object.keys(needs) as ResourceType[]).filter((type) => !rule || needs[type] === rule);
}

function hasClusterTag(where: "RequestTag" | "ResourceTag", clusterName: string | undefined): Condition {
  const key = `aws:${where}/${TAG.cluster}`;
  return clusterName ? { StringEquals: { [key]: clusterName } } : { Null: { [key]: "false" } };
}

/** Without a cluster's name, this is a second tag that the owner may add beside the offer. */
function hasOfferTag(clusterName: string | undefined): Condition {
  const key = clusterName ? offerTagOf(clusterName) : ATTACH.loadBalancer;
  return { Null: { [`aws:ResourceTag/${key}`]: "false" } };
}

/** A call is allowed if it meets any one of its rule's conditions. */
function conditionsFor({
  clusterName,
  isStrict,
  attachTo,
}: IamPolicyOptions): Record<TagRule, (Condition | undefined)[]> {
  const owned = hasClusterTag("ResourceTag", clusterName);
  const usedByCluster = { Null: { [`aws:ResourceTag/kubernetes.io/cluster/${clusterName}`]: "false" } };
  return {
    new: [hasClusterTag("RequestTag", clusterName)],
    owned: [owned],
    // A condition cannot match part of a tag's key, so a policy for any cluster cannot demand the offer. That policy
    // already lets the role put the cluster tag on any listener that is not excluded.
    offered: [...(attachTo ? [] : [owned]), clusterName ? hasOfferTag(clusterName) : NOT_EXCLUDED],
    retag: [
      {
        ...owned,
        // A DeleteTags that names no key removes them all.
        Null: { ...owned["Null"], "aws:TagKeys": "false" },
        "ForAllValues:StringNotEquals": { "aws:TagKeys": TAG.cluster },
      },
    ],
    // Without `owned`, a tenant could lock the controller out by setting the exclude tag in an annotation.
    shared: [owned, isStrict ? usedByCluster : NOT_EXCLUDED],
    notExcluded: [NOT_EXCLUDED],
    any: [undefined],
  };
}

/**
 * IAM checks the tags in a create as a call of the service's tagging action. The create's own statement limits the resource.
 * `children` are the creates that IAM checks on the parent resource, and that so declare nothing as `new`.
 */
function taggingOnCreation(
  operation: OperationName,
  granted: readonly OperationName[],
  children: readonly OperationName[] = [],
): Grant {
  const creates = granted.filter((name) => {
    const { service, needs } = operations[name];
    return (
      service === operations[operation].service &&
      (children.includes(name) || typesIn(needs, "new").length > 0)
    );
  });
  const action = iamActionOf(operation);
  const condition = { StringEquals: { [action.replace(operation, "CreateAction")]: creates } };
  return { action, types: [], checkedOn: [], condition };
}

/** A listener or rule that was added to an owned ALB by hand has no tags, and IAM does not look at the ALB's tags. */
function taggingUntagged({ clusterName }: IamPolicyOptions): Grant {
  const requested = hasClusterTag("RequestTag", clusterName);
  const condition = {
    ...requested,
    Null: { ...requested["Null"], ...NOT_EXCLUDED["Null"] },
    ...(clusterName && { StringEqualsIfExists: { [CLUSTER_TAG_ON_RESOURCE]: clusterName } }),
  };
  const checkedOn = typesIn(operations.AddTags.needs);
  return { action: iamActionOf("AddTags"), types: ["listener", "rule"], checkedOn, condition };
}

/** Keeps an offered listener, and the offer, as the owner made them. A denial also holds if the role has LBC's policy too. */
function denials({ clusterName }: IamPolicyOptions, listeners: readonly string[]): Statement[] {
  const deny = (rules: readonly TagRule[], Resource: readonly string[], Condition: Condition): Statement => {
    const denied = OPERATIONS.filter((name) =>
      rules.some((rule) => typesIn(operations[name].needs, rule).includes("listener")),
    );
    return { Effect: "Deny", Action: denied.map(iamActionOf).toSorted(), Resource, Condition };
  };
  // AWS may check a new rule's tags as AddTags on the rule's listener, and denying that would deny every rule.
  const isNoCreate = { "elasticloadbalancing:CreateAction": "true" };
  return [
    deny(["owned", "retag"], listeners, { Null: { ...hasOfferTag(clusterName)["Null"], ...isNoCreate } }),
    deny(["retag"], ["*"], { "ForAnyValue:StringLike": { "aws:TagKeys": `${ATTACH.loadBalancer}*` } }),
  ];
}

/** A cluster's name can make the policy too long. One wildcard then stands for ELB's reads. */
function shortenedToFit(policy: IamPolicy): IamPolicy {
  if (JSON.stringify(policy).length <= MANAGED_POLICY_CHARACTERS) return policy;
  const shorten = (action: string): string => action.replace(/(?<=^elasticloadbalancing:Describe).*/, "*");
  return {
    ...policy,
    Statement: policy.Statement.map((it) => ({ ...it, Action: uniq(it.Action.map(shorten)) })),
  };
}
