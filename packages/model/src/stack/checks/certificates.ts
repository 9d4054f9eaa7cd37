import { versionOn } from "../../spec/contribution.ts";
import { hasPort } from "../../spec/ports.ts";
import { sentence } from "../../spec/text.ts";
import { lacksCertificate } from "../merge.ts";
import type { Check } from "./check.ts";

export const noCertificate: Check = ({ listeners }, { words, stack }) => {
  // A listener whose member waits for an import is made once that certificate exists.
  const lacking = listeners.filter(
    (it) => lacksCertificate(it) && !it.members.some(({ tls, opensNoPort }) => tls && !opensNoPort),
  );
  return lacking.map(({ port }) => ({
    partOf(version) {
      const { ports, settings, opensNoPort, member } = versionOn(port, version);
      if (!hasPort(ports, port) && member !== stack.parent) return "";
      return settings.certificates?.value.join() ?? (opensNoPort || member === stack.parent ? "" : "none");
    },
    problem: {
      code: "CertificateNotFound",
      field: words.fieldOf("ports"),
      message: `There can be no HTTPS listener on port ${port}: no ${words.member} there names a certificate, or a host to find one by.`,
      fix: sentence(words.addCertificate),
    },
  }));
};
