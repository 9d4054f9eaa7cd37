import { CredentialsUnavailable, GIVE_POD_A_ROLE } from "./credential-advice.ts";
import { iamActionOf, isForImports, type OperationName } from "./operations.ts";

/** The error codes of each class, without the SDK's `Exception` suffix. A code can be in several classes. */
const CLASSES = {
  /** IAM does not allow the call. */
  denied: ["AccessDenied", "UnauthorizedOperation"],
  throttled: ["Throttling", "Throttled", "RequestLimitExceeded", "PriorRequestNotComplete"],
  /** AWS rejects the credentials or the signature, whatever the call. */
  unauthenticated: [
    "AuthFailure",
    "ExpiredToken",
    "IncompleteSignature",
    "InvalidClientTokenId",
    "InvalidSignature",
    "MissingAuthenticationToken",
    "RequestExpired",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
    "UnrecognizedClient",
  ],
  /** What a member asks for can cause these. Only they roll a member back: after any other, the call is retried. */
  input: [
    // Elastic Load Balancing
    "AvailabilityZoneNotSupported",
    "CapacityUnitsLimitExceeded",
    "CertificateNotFound",
    "DuplicateLoadBalancerName",
    "DuplicateTagKeys",
    "DuplicateTargetGroupName",
    "IncompatibleProtocols",
    "InvalidConfigurationRequest",
    "InvalidLoadBalancerAction",
    "InvalidScheme",
    "InvalidSecurityGroup",
    "InvalidSubnet",
    "SSLPolicyNotFound",
    "SubnetNotFound",
    "TargetGroupAssociationLimit",
    "TargetGroupNotFound",
    "TooManyActions",
    "TooManyCertificates",
    "TooManyListeners",
    "TooManyLoadBalancers",
    "TooManyRegistrationsForTargetId",
    "TooManyRules",
    "TooManyTags",
    "TooManyTargetGroups",
    "TooManyTargets",
    "TooManyUniqueTargetGroupsPerLoadBalancer",
    "TrustStoreNotFound",
    "UnsupportedCertificate",
    "UnsupportedProtocol",
    "ValidationError",
    // EC2
    "InvalidParameterValue",
    "InvalidPrefixListID.NotFound",
    "RulesPerSecurityGroupLimitExceeded",
    "TagLimitExceeded",
    // WAFv2
    "WAFInvalidParameter",
    "WAFLimitsExceeded",
    "WAFNonexistentItem",
  ],
  /** The ALB or the account has no room for another listener, certificate or target group. */
  overQuota: [
    "TooManyCertificates",
    "TooManyListeners",
    "TooManyTargetGroups",
    "TooManyUniqueTargetGroupsPerLoadBalancer",
  ],
  /** The missing resource is of a kind that Albedo never creates, so the cache is not at fault. */
  missingElsewhere: ["ResourceNotFound", "CertificateNotFound", "SSLPolicyNotFound", "TrustStoreNotFound"],
  /** A single target can cause these, and AWS then refuses the whole batch. */
  badTarget: ["InvalidTarget", "TooManyRegistrationsForTargetId", "ValidationError"],
  /** The resource cannot be deleted yet. */
  inUse: ["ResourceInUse", "DependencyViolation"],
};

export function isOfClass(error: unknown, errorClass: keyof typeof CLASSES): boolean {
  return error instanceof Error && CLASSES[errorClass].includes(codeOf(error));
}

/** Albedo itself refuses a step because of what a member asks for. */
export class InputError extends Error {}

export function isCausedByInput(error: Error): boolean {
  return error instanceof AwsError ? error.refused && isOfClass(error, "input") : error instanceof InputError;
}

export interface SdkError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

function codeOf({ name, code = name }: SdkError): string {
  return String(code).replace(/Exception$/, "");
}

export class AwsError extends Error {
  readonly operation: OperationName;
  readonly code: string;
  /** Absent when no reply came. */
  readonly status: number | undefined;
  readonly throttled: boolean;
  /** AWS understood the call and refused it, so an immediate retry would fail too. */
  readonly refused: boolean;
  /** False when a write may have taken effect despite the error. */
  readonly hadNoEffect: boolean;

  constructor(operation: OperationName, cause: SdkError) {
    const code = codeOf(cause);
    // EC2 appends an encoded text that differs on each call. With it, every retry would write a new Event and status.
    const message = cause.message.replace(/\s*Encoded authorization failure message:.*/s, "");
    const advice = isOfClass(cause, "denied") ? ` ${adviceOnDenial(operation, message)}` : "";
    super(`${operation} failed with ${code}: ${message.replace(/\.?$/, ".")}${advice}`);
    this.operation = operation;
    this.code = code;
    this.status = cause.$metadata?.httpStatusCode;
    this.throttled = isOfClass(cause, "throttled");
    this.refused = this.status !== undefined && this.status < 500 && !this.throttled;
    this.hadNoEffect = this.refused || this.throttled;
  }

  get denied(): boolean {
    return isOfClass(this, "denied");
  }
}

function adviceOnDenial(operation: OperationName, message: string): string {
  // One call can need several actions, such as AddTags for a create, and AWS names the one that is missing.
  const action = /to perform: ([\w-]+:\w+)/.exec(message)?.[1] ?? iamActionOf(operation);
  const file = isForImports(operation) ? "iam-policy-import.json" : "iam-policy.json";
  const advice = `Allow ${action} in the controller's IAM policy; ${file} has the whole list.`;
  // A pod that has no role falls back on its node's role, whose sessions are named after the instance.
  return /:assumed-role\/\S+\/i-[0-9a-f]+\b/.test(message)
    ? `${advice} The call was made with an EC2 instance's role. If that is not intended: ${GIVE_POD_A_ROLE}`
    : advice;
}

/** Credentials could not be fetched, or AWS rejected them. The call had no effect, and may itself be valid. */
export class CredentialsError extends AwsError {
  override readonly refused = false;
  override readonly hadNoEffect = true;
  /** The message is `problem` followed by `advice`. */
  readonly problem: string;
  readonly advice: string;

  constructor(operation: OperationName, cause: SdkError) {
    super(operation, cause);
    this.problem = this.message;
    this.advice =
      cause instanceof CredentialsUnavailable
        ? cause.advice
        : "Check that the controller's AWS credentials are current and for this region, and that its clock is right.";
    this.message = `${this.problem} ${this.advice}`;
  }
}

/** Wraps any error that the SDK throws during a call. */
export function toAwsError(operation: OperationName, cause: SdkError): AwsError {
  const isAboutCredentials = cause instanceof CredentialsUnavailable || isOfClass(cause, "unauthenticated");
  return new (isAboutCredentials ? CredentialsError : AwsError)(operation, cause);
}

export function hasCode(error: unknown, ...codes: readonly string[]): error is AwsError {
  return error instanceof AwsError && codes.includes(error.code);
}

/** Makes a `catch` handler that turns the error with this code into undefined. */
export function ignoring(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, code)) throw error;
  };
}

/** A resource of a kind that Albedo creates is gone, or is too new for AWS to show. */
export function isNotFound(error: unknown): boolean {
  if (!(error instanceof AwsError) || isOfClass(error, "missingElsewhere")) return false;
  return /NotFound$|^InvalidSecurityGroup$/.test(error.code);
}

/** A `catch` handler for calls where a missing resource is no failure. */
export function ignoreNotFound(error: unknown): undefined {
  if (isNotFound(error)) return undefined;
  throw error;
}

/** The SDK types every member as optional, even those that AWS always sends. */
export function required<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new Error(`AWS's reply lacks ${what}.`);
  return value;
}
