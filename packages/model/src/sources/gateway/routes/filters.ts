// The filters of a route's rule. A filter that an ALB cannot apply makes the rule invalid, and is never skipped.

import { escapeRegExp } from "es-toolkit";
import { LONGEST_REWRITE } from "../../../routing/patterns.ts";
import type { Redirect, Transform } from "../../../spec/alb.ts";
import { canonical, matching, oneOf, portNumber, type Parser } from "../../../spec/syntax.ts";
import { quote } from "../../../spec/text.ts";
import {
  anyText,
  convert,
  fields,
  optional,
  refuse,
  scalar,
  someText,
  under,
  variant,
  type Shape,
} from "../../common/json.ts";
import { impossible, read, UNSUPPORTED, withDefault } from "../fields.ts";
import { CONFIGURATION_API } from "../objects.ts";

export interface Filter {
  readonly type: string;
  readonly redirect?: Redirect;
  readonly transforms?: readonly Transform[];
  /** What replaces the prefix that was matched. */
  readonly newPrefix?: string;
  /** The name of a ListenerRuleConfiguration. */
  readonly configuration?: string;
}

export interface LoginHints {
  readonly hasExternalAuth: boolean;
  /** The names in ExtensionRefs. */
  readonly extensions: readonly string[];
}

const DEFAULT_PORTS = { http: "80", https: "443" };

const preciseHostname = scalar(
  matching(/^(?=.{1,128}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/, "a hostname of at most 128 characters"),
);

// In a redirect `#` starts a placeholder and `*` and `?` are wildcards. In a rewrite `$` names a group.
const redirectPath = matching(
  /^\/(?:(?![#*?])[!-~]){0,127}$/,
  "a path of at most 128 ASCII characters with no #, * or ?",
);
const rewrittenPath = matching(
  new RegExp(String.raw`^(?:/(?:(?![$#?\\])[!-~]){0,${LONGEST_REWRITE - 3}})?$`),
  "a path that starts with / and has no $, #, ? or backslash",
);

function pathModifier(fullPath: Parser<string>): Shape<{ fullPath?: string; newPrefix?: string }> {
  return variant("type", {
    ReplaceFullPath: convert(under("replaceFullPath", scalar(fullPath)), (it) => ({ fullPath: it })),
    ReplacePrefixMatch: convert(under("replacePrefixMatch", scalar(rewrittenPath)), (it) => ({
      newPrefix: it,
    })),
  });
}

const statusCode: Parser<Redirect["statusCode"]> = (text) =>
  text === "301" || text === "302"
    ? { value: `HTTP_${text}` }
    : { error: `an ALB cannot redirect with the status ${quote(text)}`, fix: "Use 301 or 302." };

const redirect = convert(
  fields({
    scheme: optional(scalar(oneOf("http", "https"))),
    hostname: optional(preciseHostname),
    port: optional(scalar(canonical(portNumber))),
    path: optional(pathModifier(redirectPath)),
    statusCode: withDefault(scalar(statusCode), "HTTP_302"),
  }),
  ({
    scheme,
    hostname: host,
    port = scheme && DEFAULT_PORTS[scheme],
    path,
    ...given
  }): Omit<Filter, "type"> => ({
    redirect: {
      type: "redirect",
      statusCode: given.statusCode,
      ...(scheme && { protocol: scheme.toUpperCase() }),
      ...(host && { host }),
      ...(port && { port }),
      ...(path?.fullPath && { path: path.fullPath }),
    },
    newPrefix: path?.newPrefix,
  }),
);

const rewrite = convert(
  fields({ hostname: optional(preciseHostname), path: optional(pathModifier(rewrittenPath)) }),
  ({ hostname, path }): Omit<Filter, "type"> => {
    const transforms: Transform[] = [];
    if (hostname) transforms.push({ type: "host-header-rewrite", regex: ".*", replace: hostname });
    if (path?.fullPath !== undefined)
      transforms.push({ type: "url-rewrite", regex: "^([^?]*)", replace: path.fullPath || "/" });
    return { transforms, newPrefix: path?.newPrefix };
  },
);

const extension = convert(
  fields({ group: optional(anyText), kind: someText, name: someText }),
  (given, place) => {
    if (given.group === CONFIGURATION_API && given.kind === "ListenerRuleConfiguration")
      return { configuration: given.name };
    const fix = `Name a ListenerRuleConfiguration of the group ${CONFIGURATION_API}, or remove the filter.`;
    return refuse(
      place,
      `names the kind ${quote(given.kind)} of the group ${quote(given.group ?? "")}, which Albedo does not know`,
      fix,
    );
  },
);

const IN_BACKEND = "Remove the filter, and do that in the backend.";
const FOR_A_PORT =
  "Remove the filter. The listenerAttributes of a LoadBalancerConfiguration can set some headers for a whole port.";

export const filter: Shape<Filter> = variant("type", {
  RequestRedirect: under("requestRedirect", redirect),
  URLRewrite: under("urlRewrite", rewrite),
  ExtensionRef: under("extensionRef", extension),
  RequestHeaderModifier: impossible("change request headers", IN_BACKEND),
  ResponseHeaderModifier: impossible("change the response headers of one rule", FOR_A_PORT),
  CORS: impossible("answer CORS for one rule", FOR_A_PORT),
  RequestMirror: impossible("mirror requests", IN_BACKEND),
  ExternalAuth: impossible(
    "call an authorization service",
    "Remove the filter. A ListenerRuleConfiguration can add a login by OIDC or Cognito, or check a JWT.",
  ),
});

const loginHint = fields({ type: optional(anyText), extensionRef: optional(under("name", anyText)) });

/** What these filters ask for that may be a login, even if they are invalid or misplaced. */
export function loginHintsIn(written: readonly unknown[]): LoginHints {
  const hints = written.flatMap((it) => read(loginHint, it, { code: UNSUPPORTED, path: "" }).value ?? []);
  return {
    hasExternalAuth: hints.some(({ type }) => type === "ExternalAuth"),
    extensions: hints.flatMap(({ extensionRef }) => extensionRef ?? []),
  };
}

/** Equals LBC's transform wherever LBC's is right. `prefix` has no last slash. */
export function prefixRewrite(prefix: string, newPrefix: string): Transform {
  const replacement = newPrefix.replace(/\/$/, "");
  // The rule's condition has matched the prefix already, so a dot needs no escape.
  const escaped = prefix.split(".").map(escapeRegExp).join(".");
  return {
    type: "url-rewrite",
    regex: `(^${escaped}(/)?)`,
    replace: replacement === "" ? "/" : `${replacement}$2`,
  };
}
