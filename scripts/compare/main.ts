import { parseArgs } from "node:util";
import { isolated } from "@albedo/sandbox";
import { executableAt } from "../support/controller.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { compare } from "./compare.ts";
import { lbc } from "./controllers.ts";
import { hasPassed, report } from "./report.ts";

const USAGE = "Usage: npm run compare -- PATH_TO_LBC";

await runScript(async () => {
  const [path, ...rest] = parseArgs({ allowPositionals: true }).positionals;
  if (!path || rest.length > 0)
    throw new Error(`Name one executable of the AWS Load Balancer Controller.\n${USAGE}`);
  const program = await executableAt(path, USAGE);

  process.exitCode = await isolated(async () => {
    const comparison = await compare(lbc(program), heading);
    say(`\n${report(comparison)}`);
    return hasPassed(comparison) ? 0 : 1;
  }, say);
});
