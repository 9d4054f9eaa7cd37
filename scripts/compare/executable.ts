import { access, constants } from "node:fs/promises";
import { whereTyped } from "../docs/project.ts";

export async function executableAt(path: string, usage: string): Promise<string> {
  const program = whereTyped(path);
  await access(program, constants.X_OK).catch((cause: unknown) => {
    throw new Error(`${program} is not an executable file.\n${usage}`, { cause });
  });
  return program;
}
