import { hasPort } from "../../spec/ports.ts";
import { sentence } from "../../spec/text.ts";
import { lacksCertificate } from "../merge.ts";
import type { Check } from "./check.ts";

export const noCertificate: Check = ({ listeners }, { words }) => {
  // A listener whose member waits for an import is made once that certificate exists.
  const lacking = listeners.filter((it) => lacksCertificate(it) && !it.members.some(({ tls }) => tls));
  return lacking.map(({ port }) => ({
    partOf: ({ ports, settings }) =>
      hasPort(ports, port) ? (settings.certificates?.value.join() ?? "none") : "",
    problem: {
      code: "CertificateNotFound",
      field: words.fieldOf("ports"),
      message: `There can be no HTTPS listener on port ${port}: no ${words.kind} there names a certificate, or a host to find one by.`,
      fix: sentence(words.addCertificate),
    },
  }));
};
