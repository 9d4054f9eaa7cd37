// After every single write, each request must go where it went before the change, or where it goes after it.
// The real deployer writes to the sandbox, whose own matcher is the judge.
import { assignGroups, defaultSettings, projectIngress, stackOf } from "@albedo/model";
import { matchRule, startAws } from "@albedo/sandbox";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Deployer } from "../../packages/deployer/src/index.ts";
import { IS_LONG } from "../support/seeds.ts";

const PAIRS = IS_LONG ? 2000 : 150;
const SEED = 20261225;
const HOSTS = ["a.example.com", "b.example.com", "other.test"];
const PATHS = ["/", "/a", "/a/b", "/a/c", "/b", "/c"];
const requests = HOSTS.flatMap((host) => PATHS.map((path) => ({ host, path })));

const answer = fc.constantFrom("red", "green", "blue");
const route = fc.record({
  host: fc.constantFrom(undefined, "a.example.com", "*.example.com"),
  path: fc.constantFrom("/", "/a", "/a/b", "/b"),
  pathType: fc.constantFrom("Prefix", "Exact"),
  answer,
});
const member = fc.record({
  routes: fc.array(route, { minLength: 1, maxLength: 3 }),
  isAuthenticated: fc.boolean(),
});
const wholeSpec = fc.record({
  members: fc.tuple(member, member),
  fallback: fc.option(answer, { nil: undefined }),
});

/** Unrelated specs share no rules, so most are small edits of the one before: those reorder, modify and insert. */
function specs(count) {
  const edits = fc.sample(fc.tuple(fc.nat(6), fc.nat(1), fc.nat(2), route, wholeSpec), {
    seed: SEED,
    numRuns: count,
  });
  let spec = edits[0][4];
  return edits.map(([kind, who, at, added, fresh]) => {
    const { routes, isAuthenticated } = spec.members[who];
    const edited = (change) => ({
      ...spec,
      members: spec.members.with(who, { routes, isAuthenticated, ...change }),
    });
    spec = [
      fresh,
      edited({ routes: routes.slice(-3).toSpliced(at, 0, added) }),
      edited({ routes: routes.toSpliced(at, 1, added).toReversed() }),
      edited({ routes: routes.toSpliced(at, 1, added) }),
      edited({ isAuthenticated: !isAuthenticated }),
      { members: spec.members.toReversed(), fallback: fresh.fallback },
      { ...edited(fresh.members[0]), fallback: fresh.fallback },
    ][kind];
    return spec;
  });
}

function ingressesOf({ members, fallback }, certificate) {
  const backend = (name) => ({ service: { name, port: { name: "use-annotation" } } });
  const say = (body) =>
    JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "200", messageBody: body } });
  const cognito = {
    userPoolARN: "arn:aws:cognito-idp:us-west-2:123456789012:userpool/us-west-2_x",
    userPoolClientID: "id",
    userPoolDomain: "x",
  };
  return members.map(({ routes, isAuthenticated }, at) => {
    const annotations = {
      "group.name": "all",
      "certificate-arn": certificate,
      ...Object.fromEntries(["red", "green", "blue"].map((name) => [`actions.${name}`, say(name)])),
      ...(isAuthenticated && { "auth-type": "cognito", "auth-idp-cognito": JSON.stringify(cognito) }),
    };
    const prefixed = Object.entries(annotations).map(([key, value]) => [
      `alb.ingress.kubernetes.io/${key}`,
      value,
    ]);
    return projectIngress({
      metadata: {
        namespace: "test",
        name: `m${at}`,
        uid: `${at}`,
        annotations: { ...Object.fromEntries(prefixed), "kubernetes.io/ingress.class": "alb" },
      },
      spec: {
        defaultBackend: at === 0 && fallback ? backend(fallback) : undefined,
        rules: routes.map(({ host, path, pathType, answer: name }) => ({
          host,
          http: { paths: [{ path, pathType, backend: backend(name) }] },
        })),
      },
    });
  });
}

/** Deploys each spec in turn. Gives the requests that, at some moment, went a third way. */
async function thirdRoutes(all, tamper = (plan) => plan) {
  const aws = await startAws({ timings: { provisioningMs: 0 } });
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
  const limitOverrides = [
    { serviceId: "Elastic Load Balancing v2", operations: /./, burst: 1e6, perSecond: 1e6 },
  ];
  const deployer = new Deployer({
    region: aws.region,
    vpcId: aws.vpcId,
    clusterName: "sandbox",
    settleMs: 0,
    limitOverrides,
  });
  onTestFinished(async () => {
    deployer.close();
    vi.unstubAllEnvs();
    await aws.close();
  });
  const settings = { ...defaultSettings, clusterName: "sandbox", enableBackendSecurityGroup: false };
  const certificate = aws.network.addCertificate({ names: ["*.example.com"] });
  const outcomes = () => {
    const rules = aws.state().loadBalancers[0]?.listeners[0]?.rules ?? [];
    const describe = ({ Type, FixedResponseConfig }) => FixedResponseConfig?.MessageBody ?? Type;
    return requests.map((request) => matchRule(rules, request)?.Actions.map(describe).toSorted().join());
  };
  let moments = [];
  aws.onCall(({ write }) => {
    if (write) moments.push(outcomes());
  });

  const found = [];
  let record;
  for (const [turn, spec] of all.entries()) {
    const group = assignGroups(
      { ingresses: ingressesOf(spec, certificate), ingressClasses: [] },
      settings,
    ).get("all");
    const before = outcomes();
    moments = [];
    // Now and then a write fails, or takes effect unanswered, and the next plan starts from wherever that left things.
    const operation = ["CreateRule", "ModifyRule", "SetRulePriorities", "DeleteRule"][turn % 20];
    if (operation) aws.faults.inject({ operation, times: 1, effect: turn % 40 < 20 ? "fail" : "lose-reply" });
    for (let isDone = false, attempt = 1; !isDone; attempt++) {
      expect(attempt).toBeLessThanOrEqual(2);
      const input = { settings, record, service() {}, secrets: new Map() };
      const planned = await deployer.planStack({ ...input, stack: stackOf(group, input) });
      expect(planned.build.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
      record = planned.record;
      isDone =
        (await deployer.applyStack({ ...planned, plan: turn > 0 ? tamper(planned.plan) : planned.plan }))
          .failures.length === 0;
    }
    aws.faults.clear();
    aws.calls.length = 0;
    const after = outcomes();
    const isThird = (at) => moments.some((moment) => moment[at] !== before[at] && moment[at] !== after[at]);
    if (turn > 0)
      found.push(...requests.filter((_, at) => isThird(at)).map((request) => ({ turn, ...request })));
  }
  return found;
}

test(`over ${PAIRS} pairs of specs, no write sends a request a third way`, { timeout: 480_000 }, async () => {
  expect(await thirdRoutes(specs(PAIRS + 1))).toEqual([]);
});

test("the same check fails when deletes are put first", async () => {
  const deletesFirst = (plan) => {
    const steps = plan.steps.toSorted(
      (left, right) => Number(right.label === "DeleteRule") - Number(left.label === "DeleteRule"),
    );
    return { ...plan, steps: steps.map((step, at) => ({ ...step, after: at > 0 ? [at - 1] : [] })) };
  };
  expect(await thirdRoutes(specs(40), deletesFirst)).not.toEqual([]);
});
