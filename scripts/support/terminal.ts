const startedAt = performance.now();

export function say(line = ""): void {
  process.stdout.write(`${line}\n`);
}

export function heading(title: string): void {
  say(`\n[${((performance.now() - startedAt) / 1000).toFixed(1).padStart(4)} s] ${title}`);
}

/** A failure ends the script with its message, and no stack trace. */
export async function runScript(main: () => void | Promise<void>): Promise<void> {
  process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] ??= "true";
  try {
    await main();
  } catch (error) {
    process.stderr.write(`error: ${(error as Error).message}\n`);
    process.exitCode = 1;
  }
}
