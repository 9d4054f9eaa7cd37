// Resolves the authentication that the ALB requires of a backend's clients over HTTPS.

import type { OidcAuthentication, Session } from "../../../spec/alb.ts";
import { CLOSED, type Answer } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps } from "../../../spec/ports.ts";
import { oidcClientIn } from "../../common/authentication.ts";
import { annotationField, unusedAnnotation } from "../annotations/read.ts";
import { authenticationRows } from "../annotations/rows/rule.ts";
import type { Subject } from "./subject.ts";
import { annotate, bearerOf, type Annotated, type AnnotatedService } from "./values.ts";

const DETAILS = [
  "auth-idp-cognito",
  "auth-idp-oidc",
  "auth-on-unauthenticated-request",
  "auth-scope",
  "auth-session-cookie",
  "auth-session-timeout",
];

/** `sole` is the Service that the backend forwards to, if it forwards to nothing else. */
export function resolveAuthentication(
  sole: AnnotatedService | undefined,
  subject: Subject,
): Answer["authentication"] {
  const { ports, report } = subject;
  const problems: Problem[] = [];
  const annotated = annotate(sole, subject, {
    error: (problem) => void problems.push(problem),
    warn: (problem) => report.warn(problem),
  });
  const type = annotated.read("auth-type");
  const jwt = annotated.read("jwt-validation");

  if (type === "none" && jwt === undefined && problems.length === 0) {
    warnOfStrayDetails(annotated, sole, subject);
    return undefined;
  }
  if (!ports.some(isHttps)) {
    // No listener would authenticate, so a provider is not looked at, as in LBC.
    for (const problem of problems) report.error(problem);
    return "unavailable";
  }
  if (type !== "none" && jwt) {
    const message = `An ALB rule cannot have both jwt-validation and auth-type ${type}.`;
    annotated.refuse("jwt-validation", message, "Remove one of them.");
  }
  const built = type === "none" ? jwt : signIn(type, annotated, subject);
  for (const problem of problems) report.error({ ...problem, ...CLOSED });
  return built && problems.length === 0 ? built : "unavailable";
}

/** For a Service that shares an action with other targets. */
export function warnOfIgnoredAuthentication(
  { service, texts }: AnnotatedService,
  action: string,
  { report }: Subject,
): void {
  const ignored = Object.keys(authenticationRows).find((name) => name in texts);
  if (ignored === undefined) return;
  report.warn({
    code: "AuthenticationIgnored",
    object: `Service ${keyOf(service)}`,
    field: annotationField(ignored),
    message: `This Service's authentication annotations have no effect in actions.${action}, which has several targets.`,
    fix: "Move them to the Ingress, where they apply to all of its backends.",
  });
}

/** With no auth-type anywhere, a provider was probably meant to protect something. */
function warnOfStrayDetails(
  { texts }: Annotated,
  sole: AnnotatedService | undefined,
  { report }: Subject,
): void {
  if ("auth-type" in texts) return;
  const fix = "Set auth-type to oidc or cognito, or to none.";
  for (const name of DETAILS.filter((each) => each in texts))
    report.warn({ ...unusedAnnotation(name, "auth-type is not set", fix), object: bearerOf(name, sole) });
}

function signIn(type: "cognito" | "oidc", annotated: Annotated, subject: Subject): Answer["authentication"] {
  const { texts, read, refuse } = annotated;
  const name = `auth-idp-${type}`;
  if (!(name in texts)) refuse("auth-type", `auth-type is ${type}, but ${name} is not set.`, "Add it.");
  const session: Omit<Session, "extraParams"> = {
    onUnauthenticatedRequest: read("auth-on-unauthenticated-request"),
    scope: read("auth-scope"),
    sessionCookieName: read("auth-session-cookie"),
    sessionTimeout: read("auth-session-timeout"),
  };
  if (type === "cognito") {
    const pool = read("auth-idp-cognito");
    return pool && { type: "authenticate-cognito", ...pool, ...session };
  }
  const given = read("auth-idp-oidc");
  if (given === undefined) return undefined;
  const { secretName, ...provider } = given;
  const client = clientIn(secretName, annotated, subject);
  return client && { type: "authenticate-oidc", ...provider, ...client, ...session };
}

function clientIn(
  name: string,
  annotated: Annotated,
  { ingress: { namespace }, context }: Subject,
): Pick<OidcAuthentication, "clientId" | "secret"> | undefined {
  const client = oidcClientIn({ namespace, name }, context.secret(namespace, name));
  if (!("message" in client)) return client;
  annotated.refuse("auth-idp-oidc", client.message, client.fix, client.recheck);
  return undefined;
}
