import { expect, test } from "vitest";
import { importing, tlsSecret } from "../../../test/support/tls-secrets.ts";
import { CertificateFactory } from "../../sandbox/src/certificate-factory.ts";
import { renderCommand } from "../src/commands/render.ts";
import { runOn } from "./support.ts";

const HOST = "shop.example.com";
const made = await new CertificateFactory().leaf([HOST]);
const IMPORTED = /HTTPS:443[^]*\(imported from Secret default\/tls\)/;

test.for([
  ["is not in the files", [], IMPORTED],
  ["is in the files", [tlsSecret("tls", made)], IMPORTED],
  ["is unusable", [tlsSecret("tls", made, { "tls.crt": made.key })], /tls.crt holds a private key/],
])("render shows the import of a Secret that %s", async ([, secrets, shown]) => {
  const objects = [importing("main", [HOST]), secrets];
  const { stdout, stderr } = await runOn(renderCommand, objects, "--import-tls-secrets");
  expect(stdout + stderr).toMatch(shown);
  expect((stdout + stderr).includes("no warnings")).toBe(shown === IMPORTED);
  expect(stdout + stderr).not.toContain(made.key.split("\n")[2]);
});
