// Finds the files that -f names, and reads them as text.
import { isUtf8 } from "node:buffer";
import { createReadStream, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { inMib, InputError, inputLimits, LimitError } from "./limits.ts";

/** Standard input's name in positions. */
export const STDIN = "<stdin>";

const MANIFEST_FILE = /\.(?:ya?ml|json)$/i;

/** Reads each file once, and enforces the input limits over all files together. */
export class Files {
  readonly #seen = new Set<string>();
  readonly #used = { bytes: 0, documents: 0, entries: 0 };

  /** The file itself, or the manifests under a folder in the order of their paths. */
  list(path: string): string[] {
    const name = path === "-" ? STDIN : path;
    try {
      const found = path === "-" ? undefined : statSync(path);
      // A pipe, as in `-f <(helm template .)`, has no real path.
      const identity = found?.isFile() || found?.isDirectory() ? realpathSync.native(path) : name;
      if (this.#seen.has(identity)) return [];
      this.#seen.add(identity);
      if (this.#seen.size > inputLimits.files) {
        const message = `There are more than ${inputLimits.files} files and folders.`;
        throw new LimitError(
          { file: name },
          message,
          "Name the folders that hold Ingresses, Gateways or routes.",
        );
      }
      return found?.isDirectory() ? this.#under(path) : [name];
    } catch (error) {
      throw unreadable(name, error);
    }
  }

  async read(file: string): Promise<string> {
    const text = decode(await this.#bytesOf(file), file);
    for (const start = /^(?:---|\{)/gm; start.test(text);) this.#spend("documents", 1, file);
    for (const entry = /[\n,[{]|[-?] /g; entry.test(text);) this.#spend("entries", 1, file);
    return text;
  }

  async #bytesOf(file: string): Promise<Buffer> {
    try {
      const found = file === STDIN ? undefined : statSync(file);
      if (found?.isFile()) {
        this.#spend("bytes", found.size, file);
        return readFileSync(file);
      }
      const chunks: Buffer[] = [];
      for await (const chunk of (found ? createReadStream(file) : process.stdin) as AsyncIterable<Buffer>) {
        this.#spend("bytes", chunk.length, file);
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } catch (error) {
      throw unreadable(file, error);
    }
  }

  #under(folder: string): string[] {
    // Hidden entries belong to editors and tools: .git, .github, macOS's "._" companions.
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
      .filter(
        (entry) =>
          MANIFEST_FILE.test(entry.name) ||
          entry.isDirectory() ||
          (entry.isSymbolicLink() &&
            statSync(join(folder, entry.name), { throwIfNoEntry: false })?.isDirectory()),
      )
      .map(({ name }) => join(folder, name))
      .sort()
      .flatMap((path) => this.list(path));
  }

  #spend(what: "bytes" | "documents" | "entries", amount: number, file: string): void {
    this.#used[what] += amount;
    if (this.#used[what] <= inputLimits[what]) return;
    const limit = what === "bytes" ? inMib(inputLimits.bytes) : `${inputLimits[what]} ${what}`;
    const fix = "Give only the Ingresses, Gateways and routes, and the objects that they name.";
    throw new LimitError({ file }, `With this file, the input has more than ${limit}.`, fix);
  }
}

function unreadable(file: string, error: unknown): unknown {
  const { errno } = error as NodeJS.ErrnoException;
  if (errno === undefined) return error;
  const cause = getSystemErrorMap().get(errno)?.[1] ?? `error ${errno}`;
  const fix = /^https?:/.test(file)
    ? "Download it, and pipe it to -f -."
    : "Check the path and its permissions.";
  return new InputError("UnreadableFile", { file }, `It cannot be read: ${cause}.`, fix);
}

/** Reads UTF-8, or UTF-16 with a byte order mark, as kubectl does. Normalises line ends, and drops the mark. */
function decode(bytes: Buffer, file: string): string {
  // Files that were joined together keep a byte order mark each.
  const text = legacyHookDecode(bytes)
    .replace(/\r\n?/g, "\n")
    .replace(/^\uFEFF+/gm, "");
  // Another encoding decodes to U+FFFD or NUL characters. Refuse the file, rather than check the garbled text.
  const damaged = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (damaged < 0) return text;
  const line = text.slice(0, damaged).split("\n").length;
  const message = "This is neither UTF-8, nor UTF-16 with a byte order mark.";
  throw new InputError("InvalidEncoding", { file, line }, message, "Save the file as UTF-8.");
}
