// Moves a random group to a Gateway through AWS faults and crashes, and checks every answer after every write.
import { Random } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE, SECOND } from "../support/deployer/site.ts";
import { startAwsFaults } from "../support/faults/aws-faults.ts";
import { GATEWAYS_ON, withGateways } from "../support/gateways.ts";
import { app, oidc, secret } from "../support/manifests.ts";
import { otherAnswersThan, strayAnswers } from "../support/moves/answers.ts";
import { approve, heldToken, loginConfiguration, tracesOfGroup } from "../support/moves/steps.ts";
import * as story from "../support/moves/story.ts";
import { seeds } from "../support/seeds.ts";

const PATIENT = { timeout: 60 * MINUTE };

const isWrite = ({ write, accessKeyId }) => write && accessKeyId === "albedo";

/** Kills the controller just before or just after some of its next writes. Gives a function that ends that. */
function crashAtRandomWrites(site, random, start) {
  const positions = [random.below(4), 4 + random.below(30)];
  const effect = random.pick(["hang", "withhold-reply"]);
  let writes = 0;
  let restarted = Promise.resolve();
  const when = (_, call) => {
    if (!isWrite(call) || site.sandbox.isControllerDead || !positions.includes(writes++)) return false;
    restarted = restarted.then(() => site.kill()).then(start);
    return true;
  };
  const lift = site.aws.faults.inject({ operation: /./, effect, when });
  return () => (lift(), restarted);
}

function startFaults({ aws, clock }, random) {
  const rig = { aws, clock, denies: () => false, tell() {} };
  const error = { code: "AccessDenied", status: 403 };
  aws.faults.inject({ operation: /./, when: (_, call) => rig.denies(call), error });
  return startAwsFaults(rig, random);
}

test.for(seeds(1))("move seed %i", async (seed, { site, onTestFailed }) => {
  const random = new Random(Math.imul(seed + 1, 0x2c1b3c6d));
  const log = [];
  onTestFailed(() => void process.stderr.write(`${log.join("\n")}\n`));
  const flags = {
    ...GATEWAYS_ON,
    "host-ownership": random.pick(["warn", "enforce"]),
    "drift-interval": "5m",
  };
  await site.startWithLag(flags);
  // Shortens the draining of target groups, which would take most of the CPU.
  site.aws.timings.secondMs = 200;
  const gateways = await withGateways(site);
  // The redirect to HTTPS is a route of this namespace, for every host.
  await site.cluster.patch("GatewayClass", "alb", {
    metadata: { annotations: { "albedo.ingress/share-all-hosts": "test" } },
  });
  const team = await site.inNamespace("team");
  for (const each of [site, team])
    await each.apply(
      ...story.servicesIn(each.namespace).map((it) => app(it)),
      secret("s"),
      loginConfiguration(),
    );
  const aws = { login: oidc(site), webAcl: site.aws.network.addWebAcl("acl") };
  const alb = () => site.aws.inspect()[0];
  const serves = (version) =>
    expect.poll(() => alb() && otherAnswersThan(alb(), version), PATIENT).toEqual([]);

  // The group is edited while the Gateway waits, and the Gateway may be edited during the move.
  const first = story.randomVersion(random);
  const old = random.chance(0.3) ? story.edited(random, first) : first;
  const next = story.translated(random, old);
  const last = random.chance(0.3) && !next.sites[0].hasRoutePerPath ? story.edited(random, next) : next;
  log.push(...[first, old, next, last].map((it) => JSON.stringify(it)));
  await site.apply(story.ingressesOf(first, aws, false));
  await serves(first);
  await site.apply(story.gatewayObjectsOf(next, aws), story.ingressesOf(old, aws, true));
  await serves(old);
  await site.clock.sleep(MINUTE);
  await heldToken(gateways);
  const { dnsName } = alb();

  const versions = [old, next];
  const strays = [];
  const stopChecking = site.aws.onCall((call) => {
    if (!isWrite(call)) return;
    log.push(`${call.operation} ${call.fault ?? ""} ${JSON.stringify(call.input).slice(0, 400)}`);
    if (strays.length > 0) return;
    strays.push(...strayAnswers(alb(), versions).slice(0, 3));
    log.push(...strays);
  });
  const stopCrashing = crashAtRandomWrites(site, random, () => site.start(flags));
  const stopFaults = startFaults(site, random);
  await approve(gateways);
  await expect.poll(() => alb().tags.has("gateway.k8s.aws.alb/stack"), PATIENT).toBe(true);
  await site.clock.sleep(random.below(40) * SECOND);
  versions.push(last);
  await site.apply(story.gatewayObjectsOf(last, aws).filter(({ kind }) => kind === "HTTPRoute"));
  await expect.poll(() => tracesOfGroup(site), PATIENT).toEqual([]);
  await stopCrashing();
  stopFaults();
  await serves(last);
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
  stopChecking();
  expect(strays).toEqual([]);

  const hostnames = (await site.cluster.list("Ingress")).map(
    (it) => it.status.loadBalancer.ingress[0].hostname,
  );
  expect(new Set([...hostnames, await gateways.hostname()])).toEqual(new Set([dnsName.toLowerCase()]));
  const leftovers = async () => {
    const { loadBalancers, targetGroups } = site.aws.state();
    const unused = targetGroups.filter(({ LoadBalancerArns }) => LoadBalancerArns.length === 0);
    const bindings = await site.cluster.list("TargetGroupBinding");
    return [loadBalancers.length - 1, unused.length, bindings.length - targetGroups.length];
  };
  await expect.poll(leftovers).toEqual([0, 0, 0]);
  await site.swept();
  site.mark();
  await site.swept();
  expect(site.written()).toEqual([]);
});
