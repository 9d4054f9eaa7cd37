// How AWS misbehaves for one seed. Each seed has only some of the faults, so that none hides the others.
import { defaultUnconfirmed, Random } from "@albedo/sandbox";
import { isControllers, MINUTE, SECOND } from "./rig.ts";

/** The other possible values of each unconfirmed behaviour that is not a boolean. */
const ALTERNATIVES = {
  defaultStickinessType: ["app_cookie"],
  arnsPerDescribe: [100],
  defaultPageSize: [2],
  ec2ThrottleStatus: [400],
  tagsOfRepeatedCreate: ["applied", "compared"],
  unissuedCertificateCode: ["CertificateNotFound"],
  omittedOrder: ["one"],
  omittedExtraParams: ["empty"],
  omittedMutualAuthentication: ["absent"],
  defaultSslPolicy: ["ELBSecurityPolicy-TLS13-1-2-2021-06"],
  exactCertificateName: ["beats-wildcard", "ignored"],
};

export const READINGS = Object.fromEntries(
  Object.entries(defaultUnconfirmed).map(([name, usual]) => {
    const others = typeof usual === "boolean" ? [!usual] : ALTERNATIVES[name];
    if (!others) throw new Error(`Add the other readings of ${name} to ALTERNATIVES.`);
    return [name, [usual, ...others]];
  }),
);

/** A behaviour with n possible values has each of them once in every n seeds. */
export function unconfirmedFor(seed) {
  const entries = Object.entries(READINGS).map(([name, readings], position) => {
    const round = Math.floor(seed / readings.length);
    const first = new Random(round * 1000 + position).below(readings.length);
    return [name, readings[(first + seed) % readings.length]];
  });
  return Object.fromEntries(entries);
}

const READS = /^(Describe|Get|List)/;
const WRITES = /^(?!Describe|Get|List)/;
const ANY = /./;

function faultsOf({ ec2ThrottleStatus }) {
  const throttled = (service, code, status) => ({ operation: ANY, service, error: { code, status } });
  return {
    throttling: [
      throttled("elasticloadbalancing", "Throttling", 400),
      throttled("ec2", "RequestLimitExceeded", ec2ThrottleStatus),
      throttled("tag", "ThrottledException", 400),
      ...["acm", "wafv2", "shield"].map((service) => throttled(service, "ThrottlingException", 400)),
    ],
    "server errors": [
      { operation: ANY },
      { operation: ANY, error: { code: "ServiceUnavailable", status: 503 } },
    ],
    timeouts: [
      { operation: ANY, effect: "hang", share: 0.2 },
      { operation: WRITES, effect: "withhold-reply" },
    ],
    "lost replies": [
      { operation: WRITES, effect: "lose-reply" },
      { operation: WRITES, effect: "lose-reply", error: { code: "InternalFailure", status: 500 } },
    ],
    "short pages": [0, 1].map((pageSize) => ({ operation: READS, effect: "short-page", pageSize, share: 2 })),
    "stale reads": [{ operation: READS, effect: "stale", share: 5 }],
  };
}

/** Starts the faults. Returns a function that ends them. */
export function startAwsFaults(rig, random) {
  const { aws, clock } = rig;
  const rate = random.pick([0.03, 0.08, 0.15]);
  const kinds = [];
  const has = (kind) => random.chance(0.5) && kinds.push(kind);
  const usual = { ...aws.timings };
  // The faults get their own random numbers, so that the order of calls cannot change the seed's edits.
  const dice = new Random(random.below(2 ** 32));

  for (const [kind, faults] of Object.entries(faultsOf(aws.unconfirmed))) {
    for (const { service, share = 1, ...fault } of has(kind) ? faults : []) {
      const isAimedAt = (call) => isControllers(call) && (service ?? call.service) === call.service;
      aws.faults.inject({ ...fault, when: (_, call) => isAimedAt(call) && dice.chance(rate * share) });
    }
  }
  if (kinds.includes("stale reads")) aws.timings.staleReadMs = random.pick([2, 20]) * SECOND;
  if (has("unseen creates")) aws.timings.readAfterWriteMs = random.pick([1, 10]) * SECOND;
  if (has("a stale tagging API"))
    Object.assign(aws.timings, { taggingLagMs: 10 * MINUTE, deadListingMs: Infinity });
  if (has("denied actions")) rig.denies = denialsBy(clock, dice, rate / 3);
  const stopSlowing = has("slow replies") && aws.onCall(() => clock.sleep(dice.fraction() ** 4 * 2 * SECOND));
  rig.tell(`Faults at a rate of ${rate}: ${kinds.join(", ")}.`);

  return () => {
    rig.tell("The faults end.");
    aws.faults.clear();
    Object.assign(aws.timings, usual);
    rig.denies = () => false;
    if (stopSlowing) stopSlowing();
  };
}

/** An action that is taken out of the policy stays out for a while. */
function denialsBy(clock, dice, rate) {
  const deniedUntil = {};
  return (call) => {
    if (!isControllers(call)) return false;
    if (dice.chance(rate)) deniedUntil[call.operation] ??= clock.now() + dice.fraction() * 2 * MINUTE;
    return clock.now() < deniedUntil[call.operation];
  };
}
