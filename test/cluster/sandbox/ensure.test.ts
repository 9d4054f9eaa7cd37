import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { closeServer, listen } from "../../../packages/sandbox/src/loopback.ts";
import { ensureTool } from "../../../packages/sandbox/src/tools/ensure.ts";

const PROGRAM = "#!/bin/sh\necho working\n";
const API_SERVER = "/v1.34.3/bin/linux/amd64/kube-apiserver";

let root, cache, sources, site, published, requests;

beforeEach(async () => {
  root = await mkdtemp(join(tmpdir(), "albedo-tools-"));
  cache = join(root, "cache");
  published = new Map();
  requests = [];
  site = createServer(({ url }, response) => {
    requests.push(url);
    response.writeHead(published.has(url) ? 200 : 404, { connection: "close" }).end(published.get(url));
  });
  sources = {
    env: { PATH: join(root, "bin"), ALBEDO_CACHE_DIR: cache },
    platform: { os: "linux", arch: "amd64" },
    releaseBaseUrl: `http://127.0.0.1:${await listen(site)}`,
  };
});

afterEach(async () => {
  await closeServer(site);
  await rm(root, { recursive: true });
});

const ensure = (name, overrides = {}) => ensureTool(name, undefined, { ...sources, ...overrides });
const sha256 = (content) => createHash("sha256").update(content).digest("hex");
const run = (program) => execFileSync(program, { encoding: "utf8" }).trim();

async function writeProgram(path, content = PROGRAM) {
  await mkdir(dirname(join(root, path)), { recursive: true });
  await writeFile(join(root, path), content, { mode: 0o755 });
  return join(root, path);
}

async function archiveOf(member) {
  await writeProgram(join("archive", member));
  return execFileSync("tar", ["-czf", "-", "-C", join(root, "archive"), member]);
}

function publishApiServer(checksum = sha256(PROGRAM)) {
  published.set(API_SERVER, PROGRAM).set(`${API_SERVER}.sha256`, checksum);
}

/** A conda client that logs its arguments and installs both Kubernetes programs. */
const writeCondaClient = (name) =>
  writeProgram(
    `bin/${name}`,
    `#!/bin/sh
     PATH=/usr/bin:/bin
     echo "$@" >> "${root}/conda.log"
     mkdir -p "$5/bin"
     for program in kube-apiserver kube-controller-manager; do
       printf '${PROGRAM}' > "$5/bin/$program" && chmod +x "$5/bin/$program"
     done`,
  );

test("a program on PATH is used as it is", async () => {
  const path = await writeProgram("bin/etcd");
  expect(await ensure("etcd")).toBe(path);
  expect(requests).toEqual([]);
});

test.each(["micromamba", "mamba", "conda"])(
  "%s installs a package once, from conda-forge alone",
  async (client) => {
    await writeCondaClient(client);
    const progress = [];
    expect(run(await ensureTool("kube-apiserver", (line) => progress.push(line), sources))).toBe("working");
    expect(run(await ensure("kube-controller-manager"))).toBe("working");
    expect(progress).toEqual([`Installing kube-apiserver 1.34.3 from conda-forge with ${client}`]);
    expect(await readFile(join(root, "conda.log"), "utf8")).toMatch(
      /^create .* --override-channels --channel conda-forge kubernetes-server=1.34.3\n$/,
    );
  },
);

test("the maker's release is used when conda fails", async () => {
  await writeProgram("bin/conda", "#!/bin/sh\nexit 1\n");
  publishApiServer();
  expect(run(await ensure("kube-apiserver"))).toBe("working");
});

test.each([
  {
    name: "etcd",
    folder: "/v3.4.16/",
    file: "etcd-v3.4.16-linux-amd64.tar.gz",
    checksums: "SHA256SUMS",
    member: "etcd-v3.4.16-linux-amd64/etcd",
  },
  {
    name: "helm",
    folder: "/",
    file: "helm-v3.19.0-linux-amd64.tar.gz",
    checksums: "helm-v3.19.0-linux-amd64.tar.gz.sha256sum",
    member: "linux-amd64/helm",
  },
])("$name is unpacked from its maker's archive", async ({ name, folder, file, checksums, member }) => {
  const archive = await archiveOf(member);
  published.set(folder + file, archive);
  published.set(folder + checksums, `${sha256("other")}  other.zip\n${sha256(archive)}  ${file}\n`);
  expect(run(await ensure(name))).toBe("working");
});

test.each([
  {
    problem: "differs",
    checksum: sha256("another build"),
    message: /has the checksum .* but its maker published/,
  },
  { problem: "is for another file", checksum: `${sha256(PROGRAM)}  kubectl`, message: /no SHA-256 checksum/ },
  { problem: "is an error page", checksum: "<html>", message: /no SHA-256 checksum/ },
])("nothing is kept when the checksum $problem", async ({ checksum, message }) => {
  publishApiServer(checksum);
  await expect(ensure("kube-apiserver")).rejects.toThrow(message);
  expect(await readdir(cache)).toEqual([]);
});

test("callers that start together share one download", async () => {
  publishApiServer();
  const paths = await Promise.all([1, 2, 3, 4].map(() => ensure("kube-apiserver")));
  expect(paths.map(run)).toEqual(["working", "working", "working", "working"]);
  expect(requests).toEqual([`${API_SERVER}.sha256`, API_SERVER]);
});

test("the lock of an install that was killed is taken over", async () => {
  publishApiServer();
  await mkdir(join(cache, "install.lock"), { recursive: true });
  await utimes(join(cache, "install.lock"), 0, 0);
  expect(run(await ensure("kube-apiserver"))).toBe("working");
});

test("the cache defaults to the XDG cache folder", async () => {
  publishApiServer();
  expect(await ensure("kube-apiserver", { env: { XDG_CACHE_HOME: root } })).toBe(
    join(root, "albedo/kube-apiserver-1.34.3/bin/kube-apiserver"),
  );
});

test("with no way to install, one error says what was tried and what to do", async () => {
  await expect(ensure("kube-apiserver", { platform: { os: "darwin", arch: "arm64" } })).rejects.toThrow(
    /none of micromamba, mamba, conda[^]*no build for darwin\/arm64[^]*Put kube-apiserver 1.34.3 on PATH, or install micromamba/,
  );
  expect(requests).toEqual([]);
});
