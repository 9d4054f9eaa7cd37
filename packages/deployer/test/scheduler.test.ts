import { realClock } from "@albedo/clock";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { limits } from "../src/aws/limits.ts";
import { Scheduler } from "../src/aws/scheduler.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function ask(scheduler, granted, count, limit, priority) {
  for (let call = 0; call < count; call++)
    void scheduler.turn("elb", limits[limit](), priority).then((end) => {
      granted.push(priority);
      end();
    });
}

test.for([
  { limit: "elbRead", priority: "edit", burst: 40, perSecond: 10 },
  { limit: "elbWrite", priority: "edit", burst: 20, perSecond: 3 },
  { limit: "elbTargets", priority: "targets", burst: 20, perSecond: 4 },
  { limit: "elbRead", priority: "background", burst: 10, perSecond: 2.5 },
])(
  "$limit at $priority priority uses its $perSecond a second, and no more",
  async ({ limit, priority, burst, perSecond }) => {
    const granted = [];
    ask(new Scheduler(realClock), granted, 500, limit, priority);
    await vi.advanceTimersByTimeAsync(20_000);
    expect(granted.length).toBeLessThanOrEqual(burst + perSecond * 20);
    expect(granted.length).toBeGreaterThanOrEqual(perSecond * 20);
  },
);

test("when tokens are short, targets go first, then edits, then background reads", async () => {
  const [scheduler, granted] = [new Scheduler(realClock), []];
  scheduler.throttled(limits.elbRead());
  for (const priority of ["background", "edit", "targets"]) ask(scheduler, granted, 1, "elbRead", priority);
  await vi.runAllTimersAsync();
  expect(granted).toEqual(["targets", "edit", "background"]);
});

test.for([
  { waiting: ["background", "health"], shares: { health: 36, background: 12 } },
  { waiting: ["background", "health", "routing"], shares: { routing: 36, health: 9, background: 3 } },
])("$waiting share the background budget as $shares", async ({ waiting, shares }) => {
  const [scheduler, granted] = [new Scheduler(realClock), []];
  ask(scheduler, [], 9, "elbRead", "background");
  await vi.advanceTimersByTimeAsync(0);
  for (const priority of waiting) ask(scheduler, granted, 100, "elbRead", priority);
  await vi.advanceTimersByTimeAsync(40_000);
  const counted = granted.slice(32, 80);
  expect(Object.fromEntries(waiting.map((it) => [it, counted.filter((one) => one === it).length]))).toEqual(
    shares,
  );
});

test("a call that waits for its own bucket holds up no other", async () => {
  const [scheduler, granted] = [new Scheduler(realClock), []];
  ask(scheduler, [], 15, "elbIntensive", "edit");
  ask(scheduler, granted, 1, "elbRead", "background");
  await vi.advanceTimersByTimeAsync(0);
  expect(granted).toEqual(["background"]);
});

/** Makes one call after another, for ever. */
async function keepCalling(scheduler, granted, share) {
  for (;;) {
    const end = await scheduler.turn("elb", limits.elbWrite(), "edit", share);
    end();
    granted.push(share.tenant);
  }
}

test("a tenant with 500 calls waiting gets no more of the rate than one that calls one at a time", async () => {
  const [scheduler, granted] = [new Scheduler(realClock), []];
  scheduler.throttled(limits.elbWrite());
  for (let call = 0; call < 500; call++) void keepCalling(scheduler, granted, { tenant: "many" });
  void keepCalling(scheduler, granted, { tenant: "one" });
  await vi.advanceTimersByTimeAsync(20_000);
  expect(granted.filter((tenant) => tenant === "one").length).toBeGreaterThanOrEqual(28);
});

test("an endless run of small plans does not starve a large one", async () => {
  const [scheduler, granted] = [new Scheduler(realClock), []];
  scheduler.throttled(limits.elbWrite());
  void keepCalling(scheduler, granted, { tenant: "small", steps: 1 });
  void keepCalling(scheduler, granted, { tenant: "large", steps: 90 });
  await vi.advanceTimersByTimeAsync(120_000);
  expect(granted.filter((tenant) => tenant === "large").length).toBeGreaterThanOrEqual(90);
});

test("calls that get no reply hold up only further calls of their own service and priority", async () => {
  const scheduler = new Scheduler(realClock);
  const ends = [];
  for (let call = 0; call < 60; call++)
    void scheduler.turn("elb", limits.elbRead(), "edit").then((end) => ends.push(end));
  await vi.advanceTimersByTimeAsync(20_000);
  expect(ends).toHaveLength(20);

  await scheduler.turn("elb", limits.elbTargets(), "targets");
  await scheduler.turn("ec2", limits.ec2Read("DescribeSubnets"), "edit");
  ends[0]();
  await vi.advanceTimersByTimeAsync(20_000);
  expect(ends).toHaveLength(21);
});
