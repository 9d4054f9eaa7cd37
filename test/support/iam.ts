// IAM for the sandbox, by an evaluator that shares no code with Albedo. It is AGPL, and so stays in the tests.
import { runSimulation, runUnsafeSimulation } from "@cloud-copilot/iam-simulate";
import policy from "../../iam-policy.json" with { type: "json" };
import importPolicy from "../../iam-policy-import.json" with { type: "json" };
import { lbcPolicy } from "./iam-lbc.ts";
import { ACCOUNT, memoised, requestsOf, SHARED_WITH_CLASSIC } from "./iam-requests.ts";

export async function allows(document, { action, resource, context }) {
  const simulation = {
    request: {
      principal: `arn:aws:iam::${ACCOUNT}:role/albedo`,
      action,
      resource: { resource, accountId: ACCOUNT },
      contextVariables: context,
    },
    identityPolicies: [{ name: "policy", policy: document }],
    serviceControlPolicies: [],
    resourceControlPolicies: [],
  };
  // "Unsafe" skips only the check of the request against the reference data.
  if (SHARED_WITH_CLASSIC.test(action)) return runUnsafeSimulation(simulation, {}) === "Allowed";
  const { errors, overallResult } = await runSimulation(simulation, {});
  if (errors) throw new Error(`${action} on ${resource} cannot be judged: ${JSON.stringify(errors)}`);
  return overallResult === "Allowed";
}

const isOfImport = (action) => importPolicy.Statement.some(({ Action }) => Action.includes(action));

const refuserOf = memoised(async (request) => {
  // LBC imports no certificates, so its policy is not asked.
  if (isOfImport(request.action))
    return (await allows(importPolicy, request)) ? undefined : "iam-policy-import.json";
  if (!(await allows(policy, request))) return "iam-policy.json";
  return (await allows(lbcPolicy, request)) ? undefined : "LBC's policy";
});

const USUAL_POLICIES = JSON.stringify([policy, lbcPolicy]);
const IMPORT_POLICY = JSON.stringify(importPolicy);
const isAllowedBy = memoised(allows);

/** The evaluator is slow, so requests share a result if they differ only in ids, names and tags no policy reads. */
function simplified({ action, resource, context }) {
  const policies = isOfImport(action) ? IMPORT_POLICY : USUAL_POLICIES;
  return {
    action,
    resource: resource
      .replace(/:certificate\/.*/, ":certificate/id")
      .replace(/\b(?!\d{12}\b)[0-9a-f]{10,}\b/g, "0")
      .replace(/\/k8s-[\w-]+/, "/name"),
    context: Object.fromEntries(Object.entries(context).filter(([key]) => policies.includes(`"${key}"`))),
  };
}

const CLUSTER_TAG = "aws:ResourceTag/elbv2.k8s.aws/cluster";

async function lacksOnlyTheTag(request) {
  if (!/:listener(-rule)?\//.test(request.resource) || CLUSTER_TAG in request.context) return false;
  const context = { ...request.context, [CLUSTER_TAG]: "any" };
  return !(await refuserOf(simplified({ ...request, context })));
}

/** Authorizes the calls of every access key that starts with "albedo". Others are administrators. */
export class Iam {
  /** Actions that a test has taken out of the policy. Their denial is expected, and not recorded. */
  withheld = new Set();
  /** Actions that a test has added to the policy, as an operator would. */
  added = new Set();
  /** The evaluator is slow. A test may skip it if it makes thousands of calls, of kinds that other tests cover. */
  isJudging = true;
  /** If set to a list, collects each request, for a test that checks them against another policy. */
  requests = undefined;
  /** If set, this policy alone judges each request. */
  policy = undefined;
  used = new Set();
  /** The denied writes to untagged listeners and rules. The controller tags those and tries again, so no test fails for one. */
  deniedUntilTagged = [];
  #denials = new Set();

  authorize = async (call, resources) => {
    if (!this.isJudging || !call.accessKeyId?.startsWith("albedo")) return undefined;
    try {
      for (const request of await requestsOf(call, resources)) {
        this.requests?.push(request);
        if (this.withheld.has(request.action)) return request;
        if (this.added.has(request.action)) continue;
        const refuser = await this.#refuserOf(request);
        if (!refuser) continue;
        if (!this.policy && (await lacksOnlyTheTag(request))) this.deniedUntilTagged.push(request.action);
        else this.#denials.add(`${refuser} denies ${request.action} on ${request.resource}`);
        return request;
      }
    } catch (error) {
      this.#denials.add(error.message);
      throw error;
    }
    // A test's own client says nothing about what the controller needs.
    if (call.accessKeyId === "albedo") this.used.add(`${call.service}:${call.operation}`);
    return undefined;
  };

  async #refuserOf(request) {
    if (!this.policy) return refuserOf(simplified(request));
    return (await isAllowedBy(this.policy, request)) ? undefined : "the test's policy";
  }

  takeDenials() {
    const denials = [...this.#denials];
    this.#denials.clear();
    return denials;
  }
}
