import { listenerAttributes } from "../../../../spec/attributes/rows.ts";
import { attributeMap } from "../../../../spec/attributes/table.ts";
import { boolean, cidr, portNumber, setOf, typed } from "../../../../spec/syntax.ts";
import { examplePlaceholders as example, onHttps } from "../examples.ts";
import { ofIngress, ofSetting } from "../row.ts";
import { mutualAuthentication } from "../../../common/authentication.ts";
import { certificateArn, prefixListId, sslPolicyName } from "../../../common/values.ts";
import { listenPorts } from "../values.ts";

export const listenerRows = {
  "listen-ports": ofIngress({
    value: listenPorts,
    otherwise:
      "HTTP 80; HTTPS 443 with certificate-arn or create-acm-cert; both with albedo.ingress/import-tls",
    summary: "The listeners that carry this Ingress's rules.",
    example: '[{"HTTP": 80}, {"HTTP": 8080}]',
  }),
  "ssl-redirect": ofSetting("sslRedirect", {
    value: portNumber,
    summary: "Makes every HTTP listener of the group redirect to this HTTPS port, and carry no rules.",
    example: "443",
    exampleNeeds: { ...onHttps, "listen-ports": '[{"HTTP": 80}, {"HTTPS": 443}]' },
  }),
  "certificate-arn": ofSetting("certificates", {
    value: setOf(certificateArn),
    otherwise: "discovered in ACM by host",
    summary: "The certificates of the HTTPS listeners. The first one of the first member is the default.",
    example: example.certificateArn,
  }),
  "create-acm-cert": ofIngress({
    // LBC reads it only behind a feature gate, so a bad value must not stop an Ingress that LBC served.
    value: typed("boolean", (text) => {
      const parsed = boolean(text);
      if ("value" in parsed) return parsed;
      const message = `create-acm-cert has no effect, because ${parsed.error}.`;
      return { value: false, warnings: [{ code: "UnusedAnnotation", message, fix: "Remove it." }] };
    }),
    default: () => false,
    summary:
      "Uses the certificate that LBC requested for this Ingress, unless certificate-arn is set. Albedo requests and deletes none.",
    example: "true",
  }),
  "albedo.ingress/import-tls": ofIngress({
    on: ["Ingress", "IngressClass"],
    value: boolean,
    default: () => false,
    summary:
      "Imports the Secrets of spec.tls into ACM and serves them, unless certificate-arn is set. It needs --import-tls-secrets. See [the guide](certificates.md).",
    example: "false",
  }),
  "ssl-policy": ofSetting("sslPolicy", {
    value: sslPolicyName,
    flag: "--default-ssl-policy",
    summary: "The TLS versions and ciphers of the HTTPS listeners.",
    example: "ELBSecurityPolicy-TLS13-1-2-2021-06",
    exampleNeeds: onHttps,
  }),
  "mutual-authentication": ofSetting("mutualAuthentication", {
    value: mutualAuthentication,
    summary:
      "Mutual TLS for each HTTPS port: off, passthrough, or verify against a trust store, by name or ARN.",
    example: `[{"port": 443, "mode": "verify", "trustStore": "${example.trustStoreName}"}]`,
    exampleNeeds: onHttps,
  }),
  "inbound-cidrs": ofSetting("inboundCidrs", {
    value: setOf(cidr),
    summary: "The networks that may reach this Ingress's ports. With no CIDR and no prefix list, all may.",
    example: "10.0.0.0/8, 192.0.2.0/24",
  }),
  "security-group-prefix-lists": ofSetting("prefixLists", {
    value: setOf(prefixListId),
    summary: "The prefix lists that may reach this Ingress's ports.",
    example: example.prefixList,
  }),
  "listener-attributes.*": ofSetting("listenerAttributes", {
    value: attributeMap(listenerAttributes),
    summary: "Attributes of the listener that the suffix names, such as HTTP-80.",
    example: "routing.http.response.server.enabled=false",
    exampleSuffix: "HTTP-80",
  }),
};
