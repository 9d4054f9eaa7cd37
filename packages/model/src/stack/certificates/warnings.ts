// Warns of certificates that expire soon, and of those that the ALB could present in place of a better one.

import { compact, memoize, minBy, partition, uniq } from "es-toolkit";
import type { ListenerSpec } from "../../spec/alb.ts";
import type { Attached } from "../../spec/attachment.ts";
import {
  covering,
  EXPIRY_WARNING_MS,
  inOrderOfAlb,
  isEcdsa,
  rankOnAlb,
  timeLeft,
} from "../../spec/certificates.ts";
import { uniqueBy } from "../../spec/collections.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { diagnose, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import type { Certificate } from "../../spec/facts.ts";
import { hasHttpsPort, isHttps } from "../../spec/ports.ts";
import { quote } from "../../spec/text.ts";
import { timeText } from "../../spec/tls-secret.ts";
import type { Build } from "../build.ts";
import { certificatesOf, routedHostsOf } from "../imports.ts";
import type { Stack } from "../source.ts";
import { asksFor } from "./listener.ts";

interface Input {
  readonly stack: Stack;
  readonly build: Pick<Build, "spec" | "accepted">;
  readonly attached: Attached | undefined;
  /** A certificate that has not been read gets no warning. */
  readonly certificateOf: (arn: string) => Certificate | undefined;
  readonly now: number;
}

/** A problem with one of the member's own certificates. */
type Finding = Omit<Problem, "field"> & { readonly arn: string };

/** One member on one listener. */
interface Use {
  readonly own: readonly Certificate[];
  /** The member's certificates that the listener does without, because others cover their hosts. */
  readonly leftOut: readonly Certificate[];
  readonly hosts: readonly string[];
  isAsked(arn: string): boolean;
  /** The listener's certificates for the host, in the ALB's order. */
  rankedFor(host: string): readonly Certificate[];
}

const ONE_FOR_EACH_HOST =
  "Use one certificate for this host on the whole listener, or serve the host from an ALB of its own.";
const RENEWALS = {
  "amazon-issued":
    "ACM should have renewed it by now. Check its renewal status, and its validation records in DNS.",
  private: "ACM should have renewed it by now. Check its renewal status, and that ACM may use its authority.",
  imported:
    "ACM never renews an imported certificate. Renew its TLS Secret if it has one, or else import a new one.",
};

export function certificateWarnings({ stack, build, attached, certificateOf, now }: Input): Diagnostic[] {
  const { words } = stack.source;
  const arnsOn = ({ port, certificates = [] }: ListenerSpec): string[] =>
    uniq([...certificates, ...(attached?.alb?.listenerCertificates?.[port]?.listed ?? [])]);
  const listeners = build.spec?.listeners.filter(isHttps) ?? [];
  if (listeners.length === 0) return [];
  const members = new Map(stack.members.map((it) => [it.id, it]));

  const warningsOn = (listener: ListenerSpec): Diagnostic[] => {
    const listed = compact(arnsOn(listener).map(certificateOf));
    const present = new Set([
      ...arnsOn(listener),
      attached?.alb?.listenerCertificates?.[listener.port]?.defaultArn,
    ]);
    const rankedFor = memoize((host: string) => inOrderOfAlb(listed, host, now));
    const ofMember = (version: Contribution): Diagnostic[] => {
      const [own, leftOut] = partition(compact(certificatesOf(version).map(certificateOf)), ({ arn }) =>
        present.has(arn),
      );
      const use: Use = {
        own,
        leftOut,
        hosts: listed.length + leftOut.length > 1 ? routedHostsOf(version) : [],
        isAsked: (arn) => asksFor(arn, version, members.get(version.member)),
        rankedFor,
      };
      const findings = [expiry(use, now), privateBesidePublic(use), contest(use, now) ?? privateInstead(use)];
      return compact(findings).map(({ arn, ...problem }) => {
        const topic = version.tls ? "spec" : use.isAsked(arn) ? "certificates" : "routes";
        return diagnose(words.kind, "warning", version.member, { ...problem, field: words.fieldOf(topic) });
      });
    };
    return Object.values(build.accepted)
      .filter(({ member, ports }) => members.has(member) && hasHttpsPort(ports, listener.port))
      .flatMap(ofMember);
  };
  // Listeners with the same members and certificates have the same warnings, and a stack may have 50 listeners.
  const distinct = uniqueBy(listeners, (it) => [...it.askedBy, ...arnsOn(it)].join());
  return uniqueBy(distinct.flatMap(warningsOn), ({ ingress, message }) => `${ingress} ${message}`);
}

function expiry({ own }: Use, now: number): Finding | undefined {
  const due = own.filter((it) => timeLeft(it, now) < EXPIRY_WARNING_MS);
  const soonest = minBy(due, (it) => timeLeft(it, now));
  if (soonest?.notAfter === undefined) return undefined;
  const { arn, names, type = "imported", notAfter } = soonest;
  const code = notAfter > now ? "CertificateExpiring" : "CertificateExpired";
  const verb = notAfter > now ? "expires" : "expired";
  const others = due.length > 1 ? ` It is the first of ${due.length} with under 14 days left.` : "";
  const message = `The certificate ${arn} for ${quote(names[0] ?? "")} ${verb} at ${timeText(notAfter)}.${others}`;
  return { arn, code, message, fix: RENEWALS[type] };
}

function privateBesidePublic(use: Use): Finding | undefined {
  const unasked = use.own.filter(({ arn }) => !use.isAsked(arn));
  if (!unasked.some(({ type }) => type === "private")) return undefined;
  const discovered = new Set(unasked.map(({ arn }) => arn));
  for (const host of use.hosts) {
    const found = use.rankedFor(host).filter(({ arn }) => discovered.has(arn));
    const [privateOne, other] = [true, false].map((is) =>
      found.find(({ type }) => (type === "private") === is),
    );
    if (!privateOne || !other) continue;
    return {
      arn: privateOne.arn,
      code: "PrivateCertificateAttached",
      message: `Discovery attached the private certificate ${privateOne.arn} for ${quote(host)}, beside ${other.arn}. The ALB does not choose by trust, so browsers may get the private one.`,
      fix: "Name the certificate that you want, or run the controller with --certificate-discovery=best.",
    };
  }
  return undefined;
}

/** Under `best`, a sibling's private certificate makes the member's public one needless. */
function privateInstead(use: Use): Finding | undefined {
  if (use.leftOut.length === 0) return undefined;
  for (const host of use.hosts) {
    const [presented] = use.rankedFor(host);
    const wanted = covering(use.leftOut, host).find(({ type }) => type !== "private");
    if (presented?.type !== "private" || !wanted) continue;
    return {
      arn: wanted.arn,
      code: "OtherCertificatePreferred",
      message: `${quote(host)} gets the private certificate ${presented.arn}, which is already on the listener, instead of ${wanted.arn}.`,
      fix: ONE_FOR_EACH_HOST,
    };
  }
  return undefined;
}

function contest(use: Use, now: number): Finding | undefined {
  const own = new Set(use.own.map(({ arn }) => arn));
  const isSound = (it: Certificate): boolean => it.type === "amazon-issued" && timeLeft(it, now) > 0;
  for (const host of use.hosts) {
    const ranked = use.rankedFor(host);
    const wanted = ranked.find(({ arn }) => own.has(arn));
    if (!wanted) continue;
    const lead = (rival: Certificate): number => rankOnAlb(rival, now) - rankOnAlb(wanted, now);
    // Groups often have one of Amazon's wildcards beside Amazon's certificates for single hosts, and every client trusts both.
    const isHarmless = (rival: Certificate): boolean =>
      isSound(rival) &&
      (!use.isAsked(wanted.arn) || (isSound(wanted) && lead(rival) === 0 && !rival.names.includes(host)));
    const rival = ranked.find((it) => !own.has(it.arn) && lead(it) >= 0 && !isHarmless(it));
    if (!rival) continue;
    const reason = isEcdsa(rival) === isEcdsa(wanted) ? "has not expired" : "has an ECDSA key";
    const which = `${rival.arn}, which is on the same listener`;
    return {
      arn: wanted.arn,
      code: "OtherCertificatePreferred",
      message:
        lead(rival) > 0
          ? `For ${quote(host)} the ALB prefers ${which} and ${reason}, to ${wanted.arn}.`
          : `For ${quote(host)} the ALB could prefer ${which}, to ${wanted.arn}.`,
      fix: ONE_FOR_EACH_HOST,
    };
  }
  return undefined;
}
