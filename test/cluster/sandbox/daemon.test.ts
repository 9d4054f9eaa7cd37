import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { closeServer, listen, onFreePort } from "../../../packages/sandbox/src/loopback.ts";
import { startDaemon } from "../../../packages/sandbox/src/tools/daemon.ts";

const serverOn = (port) => ({
  program: process.execPath,
  args: [
    "-e",
    `http.createServer((_, r) => r.end("up")).listen(${port}, "127.0.0.1", () => console.log("ready"))`,
  ],
  isReady: (output) => output.startsWith("ready"),
});
const answerAt = (port) =>
  fetch(`http://127.0.0.1:${port}`).then(
    (response) => response.text(),
    () => "down",
  );

test("a program that ends early is reported with its last words", async () => {
  const failing = { program: "/bin/sh", args: ["-c", "echo bad flag >&2"], isReady: () => false };
  await expect(startDaemon(failing)).rejects.toThrow("/bin/sh ended before it was ready:\nbad flag");
});

test("a program that loses the race for its port gets another", async () => {
  const rival = createServer();
  const { port, daemon } = await onFreePort(async (port) => {
    if (!rival.listening) await listen(rival, port);
    return { port, daemon: await startDaemon(serverOn(port)) };
  });
  await closeServer(rival);
  expect(await answerAt(port)).toBe("up");
  await daemon.stop();
  expect(await answerAt(port)).toBe("down");
});

test("programs and folders go when their owner is killed", async () => {
  const port = await onFreePort(async (free) => free);
  const script = `
    import { startDaemon, temporaryDirectory } from "${new URL("../../../packages/sandbox/src/tools/daemon.ts", import.meta.url).href}";
    await startDaemon({ ...${JSON.stringify(serverOn(port))}, isReady: (output) => output.startsWith("ready") });
    console.log((await temporaryDirectory("albedo-test-")).path);`;
  const owner = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script]);
  const folder = String((await once(owner.stdout, "data"))[0]).trim();
  const state = async () => [await answerAt(port), existsSync(folder)];
  expect(await state()).toEqual(["up", true]);
  owner.kill("SIGKILL");
  await expect.poll(state).toEqual(["down", false]);
});
