// Keeps a folder of text files and links to them as declared. It owns the entries whose names end in `.managed`.
import { readdir, readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defineKind, type Handle, type Live, type Observed } from "../src/index.ts";

type Folder = string;

const OWNED = ".managed";

const file = defineKind<Folder, { name: string; text: string }>({
  name: "File",
  fields: { name: { change: "replace" }, text: { change: "update" } },
  async create(folder, { name, text }) {
    await writeFile(join(folder, name + OWNED), text, { flag: "wx" });
    return join(folder, name + OWNED);
  },
  update: (_, path, { text }) => writeFile(path, text),
  delete: (_, path) => rm(path),
});

const link = defineKind<Folder, { name: string; to: Handle }>({
  name: "Link",
  fields: { name: { change: "replace" }, to: { change: "update" } },
  references: ({ to }) => [to],
  async create(folder, { name, to }) {
    await symlink(to, join(folder, name + OWNED));
    return join(folder, name + OWNED);
  },
  async update(_, path, { to }) {
    await rm(path);
    await symlink(to, path);
  },
  delete: (_, path) => rm(path),
});

export const kinds = [file, link];

export async function observe(folder: Folder): Promise<Observed> {
  const live: Live[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const handle = join(folder, entry.name);
    const owned = entry.name.endsWith(OWNED);
    const name = owned ? entry.name.slice(0, -OWNED.length) : entry.name;
    if (entry.isSymbolicLink()) {
      live.push({ kind: "Link", id: name, handle, owned, spec: { name, to: await readlink(handle) } });
    } else if (entry.isFile()) {
      live.push({
        kind: "File",
        id: name,
        handle,
        owned,
        spec: { name, text: await readFile(handle, "utf8") },
      });
    }
  }
  return { live };
}
