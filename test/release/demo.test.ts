import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { SHORT_LIVED } from "../support/short-lived.ts";

const DEMO = [...SHORT_LIVED, "--import", "tsx", "scripts/demo/main.ts"];

test("the demo serves the examples, changes them and leaves nothing", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, DEMO);
  expect(stdout).toMatch(/->  200 from pod hello-/);
  expect(stdout).toMatch(
    /60 -> 120\n\n +Plan: 0 to add, 1 to change, 0 to delete. 1 AWS call.[^]*Applying it/,
  );
  expect(stdout).toMatch(/ModifyLoadBalancerAttributes +idle_timeout.timeout_seconds=60\n/);
  expect(stdout).toContain("healthy targets: 2 -> 4");
  expect(stdout).toContain("left in AWS: 0 ALBs, 0 target groups, 0 security groups");
});

test("with --keep, what it prints is enough to run the commands, and to reach an ALB that is made later", async () => {
  const demo = spawn(process.execPath, [
    ...DEMO,
    "-f",
    "examples/hello.yaml",
    "-f",
    "examples/gateway/hello.yaml",
    "--keep",
  ]);
  onTestFinished(() => void demo.kill());
  let stdout = "";
  demo.stdout.on("data", (text) => (stdout += text));
  await expect.poll(() => stdout, { timeout: 80_000 }).toMatch(/export KUBECONFIG=[^]*alb-curl/);

  expect(stdout).toMatch(/^ +Gateway gateway-hello\/hello +Programmed +k8s-/m);
  const urls = stdout.match(/(?<=curl ')http:\/\/127\.0\.0\.1:.*(?=')/g);
  expect(await Promise.all(urls.map(async (url) => (await fetch(url)).json()))).toMatchObject([
    { namespace: "hello" },
    { namespace: "gateway-hello" },
  ]);

  const [, script] = /run "\. (.*env\.sh)"/.exec(stdout);
  const run = async (command) =>
    (await promisify(execFile)("sh", ["-ec", `. ${script}; ${command}`], { env: { PATH: process.env.PATH } }))
      .stdout;
  await run(`
    kubectl -n hello create ingress later --class=alb --rule='later.example.com/*=hello:80' \\
      --annotation alb.ingress.kubernetes.io/target-type=ip \\
      --annotation "alb.ingress.kubernetes.io/certificate-arn=$CERTIFICATE_ARN" \\
      --annotation "alb.ingress.kubernetes.io/load-balancer-attributes=access_logs.s3.enabled=true,access_logs.s3.bucket=$LOG_BUCKET"`);
  const address =
    "kubectl -n hello get ingress later -o jsonpath='{.status.loadBalancer.ingress[0].hostname}'";
  await expect
    .poll(() => run(`alb-curl -sS -H 'Host: later.example.com' "https://$(${address})/"`))
    .toContain('"namespace":"hello"');
  expect(await run("albedo status hello/later")).toMatch(/^hello\/later +active /m);
  expect(await run("kubectl get targetgroupbindings -n hello")).toContain("k8s-hello-");
  const [cluster, vpc] = (await run('echo "$CLUSTER $VPC"')).trim().split(" ");
  expect(await run('cat "$CONTROLLER_LOG"')).toMatch(new RegExp(`"cluster":"${cluster}".*"vpc":"${vpc}"`));
  demo.kill("SIGINT");
  expect(await once(demo, "exit")).toEqual([0, null]);
});

test("a path that does not exist gives one line and starts nothing", async () => {
  await expect(promisify(execFile)(process.execPath, [...DEMO, "-f", "nowhere.yaml"])).rejects.toMatchObject({
    stdout: "",
    stderr: expect.stringMatching(/^error: .*nowhere\.yaml.*\n$/),
  });
});
