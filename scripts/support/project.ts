import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";

export function inProject(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

/** npm runs scripts in the package's folder, but a path means what it meant where it was typed. */
export function whereTyped(path: string): string {
  return resolve(process.env["INIT_CWD"] ?? ".", path);
}

/** Reads YAML or JSON. */
export function readData(path: string): unknown {
  return parse(readFileSync(inProject(path), "utf8"));
}
