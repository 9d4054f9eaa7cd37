const SECOND = 1000;

/** AWS's delays, at roughly the lengths that its users report. */
export const AWS_LAGS = {
  provisioningMs: 30 * SECOND,
  targetGroupLingerMs: 3 * SECOND,
  interfaceLingerMs: 20 * SECOND,
  registrationMs: 5 * SECOND,
  rulePropagationMs: 10 * SECOND,
  deregistrationLagMs: 5 * SECOND,
  certificateLingerMs: 10 * SECOND,
  deletedCertificateListingMs: 10 * SECOND,
  reimportPropagationMs: 10 * SECOND,
  wafUnavailableMs: 10 * SECOND,
};
