import { realClock, type Clock } from "@albedo/clock";
import type { ServedCertificates } from "@albedo/deployer";
import { describeMember, formatField, nearest, quote } from "@albedo/model";
import { Command } from "commander";
import type { Setup } from "../connect/setup.ts";
import type { Alb, Desired } from "../desired/alb.ts";
import { desiredByFiles } from "../desired/files.ts";
import { certificateReports, hasChoice, type CertificateQuery } from "../explain/certificates.ts";
import { explain, type Explanation, type Locate } from "../explain/explanation.ts";
import { requestOf, type RequestOptions } from "../explain/request.ts";
import { explanationLines } from "../explain/text.ts";
import {
  addControllerFlags,
  addOutputFlag,
  CLUSTER_FLAGS,
  FILE_SETTINGS,
  withDefaults,
} from "../flags/commands.ts";
import { repeatable } from "../flags/parsers.ts";
import type { FlagTexts } from "../flags/table.ts";
import { addFileFlags } from "../input/flags.ts";
import { addExamples } from "../output/help.ts";
import { argumentOf, stackIdNamed } from "../output/names.ts";
import { hasErrors, noteLines, type Note } from "../output/notes.ts";
import { print, printJson } from "../output/print.ts";
import { withProgress } from "../output/progress.ts";
import { paragraphs } from "../output/text.ts";
import { assumedLines, ignoredLines } from "../render/text.ts";

export function explainCommand(clock = realClock): Command {
  const command = new Command("explain")
    .description("Show which rule and backend get a request, and why others do not. Sends no request.")
    .argument("<url>", "Such as https://shop.example.com/cart?id=1.")
    .option("-X, --method <method>", "The request's method. The default is GET.")
    .option("--grpc", "The request is a gRPC call, and the URL's path is /SERVICE/METHOD.")
    .option("-H, --header <header>", 'A header, as "Name: value". Can be repeated.', repeatable)
    .option("--source-ip <address>", "The client's address, as the ALB sees it.")
    .option(
      "--group <name>",
      "Use the ALB of this group, ungrouped Ingress (NAMESPACE/NAME) or Gateway (gateway:NAMESPACE/NAME).",
    );
  const readFiles = addFileFlags(command);
  const readFormat = addOutputFlag(command, ["text", "json"]);
  const readFlags = addControllerFlags(command, {
    "Which cluster, without -f:": CLUSTER_FLAGS,
    ...FILE_SETTINGS,
  });
  addExamples(command, {
    "In the cluster": "albedo explain https://shop.example.com/cart",
    "In manifests, with no cluster": "albedo explain https://shop.example.com/cart -f manifests/",
    "With a method, a header and a client":
      'albedo explain shop.example.com/api -X POST -H "X-Beta: yes" --source-ip 203.0.113.7',
    "A gRPC call": "albedo explain --grpc rpc.example.com/shop.Cart/Add",
    "Only the backends": "albedo explain shop.example.com/cart -f manifests/ -o json | jq .backends",
  });

  return command.action(async (url: string, options: RequestOptions & { group?: string }) => {
    const request = requestOf(url, options);
    const manifests = await readFiles();
    const { desired, setup } = manifests
      ? { desired: desiredByFiles(manifests, withDefaults(readFlags()).settings), setup: undefined }
      : await readCluster(readFlags(), clock);
    const locate: Locate = ({ ingress, field }) =>
      manifests?.positionOf(describeMember(ingress), field) ?? {};
    const routing = explain(chosen(desired.albs, options.group), request, locate);
    const { problems, ...tls } = await explainTls(routing, request.host, desired, setup, clock);
    const explanation = { ...routing, ...tls };
    // Show errors and file problems, because a refused or misread Ingress or route may be the one that was meant to get the request.
    const notes = [...desired.notes, ...problems].filter(
      (note) => note.severity === "error" || note.ingress === undefined || explainsAnswer(note, explanation),
    );
    const ofFiles = new Set([...(manifests?.problems ?? []), ...(manifests?.gatewayProblems ?? [])]);
    if (explanation.group === null || hasErrors(notes.filter((it) => ofFiles.has(it)))) process.exitCode = 1;

    const { assumed, assumedObjects } = desired;
    if (readFormat() === "json")
      return printJson({ ...explanation, assumed, assumedObjects, diagnostics: notes });
    const spec = desired.albs.find(({ group }) => group === explanation.group)?.spec;
    const unanswered = (explanation.ingress ?? explanation.route) ? [] : ignoredLines(desired);
    const answer = explanationLines(request, explanation, spec);
    print(paragraphs([answer, assumedLines(desired), unanswered, noteLines(notes)]));
  });
}

/** A rule of a route answers with an error if it names something that is missing or not permitted. */
function explainsAnswer({ object, field = [] }: Note, { route, rule }: Explanation): boolean {
  return (
    object === route && field.length >= 3 && Boolean(rule?.field?.startsWith(formatField(field.slice(0, 3))))
  );
}

async function readCluster(typed: FlagTexts, clock: Clock): Promise<{ desired: Desired; setup: Setup }> {
  const { setupFromCluster } = await import("../connect/setup.ts");
  const setup = await setupFromCluster(typed, clock, { needsClusterName: false });
  const { desiredByCluster } = await import("../desired/cluster.ts");
  return { desired: await withProgress("Reading the cluster", () => desiredByCluster(setup)), setup };
}

/** AWS is read only if the listener has several certificates. If that fails, the answer goes on without, and says so. */
async function explainTls(
  { group, listener, ingress }: Explanation,
  host: string,
  { albs }: Desired,
  setup: Setup | undefined,
  clock: Clock,
): Promise<Pick<Explanation, "certificates"> & { problems: Note[] }> {
  const alb = albs.find((it) => it.group === group);
  if (!alb || listener?.protocol !== "HTTPS") return { problems: [] };
  const query = { alb, port: listener.port, host, ingress };
  const problems: Note[] = [];
  const noteFailure = (error: Error): undefined => {
    const message = `The listener's certificates could not be read, so it is unknown which one this host gets. ${error.message}`;
    const fix = "Use AWS credentials that may describe the cluster's load balancers and certificates.";
    problems.push({ severity: "warning", code: "CertificatesUnread", message, fix });
  };
  const served = setup && hasChoice(query) ? await readServed(setup, query).catch(noteFailure) : undefined;
  return { certificates: certificateReports(query, served, clock.now()), problems };
}

async function readServed(
  setup: Setup,
  { alb, port }: CertificateQuery,
): Promise<ServedCertificates | undefined> {
  const { deployerOptionsOf, readingAws } = await import("../connect/online.ts");
  const names = [...alb.hostnames, alb.spec.loadBalancer.name];
  return readingAws(setup, await deployerOptionsOf(setup), ({ deployer }) =>
    deployer.servedCertificates(names, port, setup.settings),
  );
}

function chosen(albs: readonly Alb[], name: string | undefined): readonly Alb[] {
  if (name === undefined || albs.length === 0) return albs;
  // A Gateway's prefix may be left out, unless an Ingress has the same name.
  const named = [name, `gateway:${name}`].flatMap((it) =>
    albs.filter(({ group }) => group === stackIdNamed(it)),
  );
  if (named.length > 0) return named.slice(0, 1);
  const groups = albs.map(({ group }) => argumentOf(group));
  const meant = nearest(name, groups);
  throw new Error(
    `No ALB has the group ${quote(name)}. ${meant ? `Did you mean ${meant}?` : `For example, there is ${groups[0]}.`}`,
  );
}
