// What one TLS Secret needs in ACM. test/deployer/imported-certificates.test.ts runs such plans against the sandbox.
import { defaultSettings } from "@albedo/model";
import { describe, expect, test } from "vitest";
import { AwsError } from "../../src/aws/errors.ts";
import { planImport, recordAfter } from "../../src/plan/import.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const NOW = Date.UTC(2030, 0, 1);
const SECRET = "shop/tls";
const TRAITS = {
  fingerprints: [],
  names: ["a.test"],
  keyType: "RSA 2048",
  usages: [],
  notAfter: NOW + 90 * DAY,
};
const OLD = { ...TRAITS, digest: "old", arn: "arn:old", importedAt: 0 };
const NAMED = [{ secrets: new Map([[SECRET, ["shop/web"]]]), arns: [OLD.arn], hosts: ["a.test"] }];

/** By default the Secret holds a renewal of the certificate `OLD`. */
function planned({ traits, record, others = [], most = 500, ...input } = {}) {
  return planImport({
    secret: SECRET,
    settings: { ...defaultSettings, clusterName: "prod", maxImportsPerNamespace: most },
    wanted: {
      traits: { ...TRAITS, digest: "new", ...traits },
      leaf: "",
      chain: [],
      key: { export: () => "" },
    },
    needs: NAMED,
    record: { certificates: [OLD], imports: [], ...record },
    otherImports: () => others,
    now: NOW,
    ...input,
  });
}

const actionsOf = ({ plan }) => plan.steps.flatMap(({ action, held }) => (held ? [] : action));
const times = (count, ago) => Array.from({ length: count }, () => NOW - ago);

describe("limits", () => {
  test.for([
    { why: "four imports today", record: { imports: times(4, HOUR) } },
    { why: "five imports today", record: { imports: times(5, HOUR) }, failure: /5 times in 24 hours/ },
    { why: "five imports yesterday", record: { imports: times(5, DAY) } },
    { why: "499 imports of the namespace", others: times(499, DAY) },
    {
      why: "500 imports of the namespace, one of them its own",
      record: { imports: times(1, 364 * DAY) },
      others: times(499, DAY),
      failure: /namespace has used its 500 imports/,
    },
    { why: "500 imports over a year ago", others: times(500, 365 * DAY) },
    { why: "500 imports with no limit", others: times(500, DAY), most: 0 },
  ])("after $why", ({ why: _, failure, ...input }) => {
    const result = planned(input);
    expect(actionsOf(result)).toEqual(failure ? [] : ["update"]);
    expect(result.record.failure?.message ?? "none").toMatch(failure ?? "none");
  });

  test("a raised limit counts within an hour, and the record stays as it is meanwhile", () => {
    const others = times(500, DAY);
    const { record } = planned({ others });
    expect(planned({ others, record, now: NOW + MINUTE }).record).toEqual(record);
    expect(actionsOf(planned({ others, record, most: 501, now: NOW + HOUR }))).toEqual(["update"]);
  });
});

test("an unused certificate is deleted after an hour, and its import counts for a year", () => {
  const unnamed = (record, now) => planned({ needs: [], record, now });
  const { record } = unnamed({ imports: [NOW] }, NOW);
  expect(actionsOf(unnamed(record, NOW + HOUR - 1))).toEqual([]);
  const due = unnamed(record, NOW + HOUR);
  expect(actionsOf(due)).toEqual(["delete"]);

  const left = recordAfter(due, [{ status: "done", step: due.plan.steps[0] }], undefined, NOW + HOUR);
  expect(unnamed(left, NOW + 364 * DAY).record).toEqual({ certificates: [], imports: [NOW] });
  expect(unnamed(left, NOW + 365 * DAY).record).toBeUndefined();
});

test.for([
  { why: "another key type", traits: { keyType: "ECDSA P-256" } },
  { why: "a first extended key usage", traits: { usages: ["1.3.6.1.5.5.7.3.1"] } },
  { why: "a refused renewal", record: { notRenewable: "new" } },
  {
    why: "a new name on a shared ALB",
    traits: { names: ["a.test", "b.test"] },
    needs: [{ ...NAMED[0], isShared: true }],
  },
])("$why takes a second certificate", ({ why: _, ...input }) => {
  expect(actionsOf(planned(input))).toEqual(["create"]);
});

describe("a failed import", () => {
  function after(error) {
    const result = planned();
    return recordAfter(result, [{ status: "failed", step: result.plan.steps[0], error }], undefined, NOW);
  }
  const refusal = (name) =>
    new AwsError(
      "ImportCertificate",
      Object.assign(new Error(), { name, $metadata: { httpStatusCode: 400 } }),
    );

  test("may have taken effect if no reply came", () => {
    expect(after(new Error("reset"))).toMatchObject({ intent: { digest: "new" }, imports: [NOW] });
  });

  test("waits an hour at ACM's quota, and does not count", () => {
    expect(after(refusal("LimitExceeded"))).toMatchObject({
      intent: undefined,
      imports: [],
      failure: { retryAt: NOW + HOUR, fix: expect.stringMatching(/raise ACM's quotas/) },
    });
  });
});
