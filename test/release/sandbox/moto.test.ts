import {
  DescribeLoadBalancersCommand,
  ElasticLoadBalancingV2Client,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { expect, onTestFinished, test } from "vitest";
import { startMoto } from "../../../packages/sandbox/src/moto.ts";

test("moto answers the real SDK client on loopback", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.close());
  const reply = await new ElasticLoadBalancingV2Client(moto.clientConfig).send(
    new DescribeLoadBalancersCommand(),
  );
  expect(reply.LoadBalancers).toEqual([]);
  expect(moto.env.AWS_ENDPOINT_URL).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
});
