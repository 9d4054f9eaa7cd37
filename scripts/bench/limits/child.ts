// Runs one case of Ingresses in a process of its own, and prints the longest stretch of CPU in each phase as JSON.
import { setTimeout as sleep } from "node:timers/promises";
import { decodeRecord, type StackPlan, type StackRecord } from "@albedo/deployer";
import * as model from "@albedo/model";
import { warnAboutIngress } from "../../../packages/controller/src/sources/ingress/warnings.ts";
import { cases } from "./cases.ts";
import { deployer, encoded, finish, job, longestStretch, service, services, settings } from "./harness.ts";

const ingressClasses = [
  model.projectIngressClass({
    metadata: { name: "alb", annotations: cases[job.index]?.classAnnotations },
    spec: { controller: model.CONTROLLER },
  }),
];

/** The Secret `mN/tls` has the Nth certificate, which has no trusted authority and 100 names. */
const imported = (settings.importTlsSecrets ? job.certificates : []).map(
  (arn, at): model.ImportedCertificate => {
    const names = Array.from(
      { length: 100 },
      (_, name) => `m${at}${name === 0 ? "" : `-${name}`}.example.com`,
    );
    const traits = {
      digest: arn,
      fingerprints: [arn],
      keyType: "",
      usages: [],
      notBefore: 0,
      notAfter: Infinity,
    };
    return { ...traits, arn, names, isPublic: false };
  },
);
const importedByArn = new Map(imported.map((it) => [it.arn, it]));
const imports: model.Imports = {
  stateOf: (secret) => ({ current: imported[Number.parseInt(secret.slice(1))], replaced: [] }),
  withArn: (arn) => importedByArn.get(arn),
};

let stored: string | undefined;
let record: StackRecord | undefined;

async function plan(ingresses: readonly model.Ingress[]): Promise<StackPlan> {
  const group =
    model.assignGroups({ ingresses, ingressClasses }, settings).get("shared") ?? model.emptyGroup("shared");
  const input = {
    settings,
    service,
    secrets: new Map(),
    record,
    ...(settings.importTlsSecrets && { imports }),
  };
  const planned = await deployer.planStack({ ...input, stack: model.stackOf(group, input) });
  record = planned.record;
  stored = encoded(record);
  return planned;
}

function rawIngresses(edition: number): model.RawIngress[] {
  return cases[job.index]?.ingresses?.(edition, job.certificates) ?? [];
}

let ingresses = rawIngresses(0).map(model.projectIngress);
let [served, rules] = [0, 0];
let published: model.Ingress["published"] = [];
const deploy = await longestStretch(async () => {
  for (let round = 0; round < 2; round++) {
    const planned = await plan(ingresses);
    const { spec, accepted } = planned.build;
    [served, rules] = [Object.keys(accepted).length, spec ? model.quotaUse(spec).rules : 0];
    if (cases[job.index]?.losesRecord && planned.loadBalancer) published = [planned.loadBalancer];
    await deployer.applyStack(planned);
    await sleep(1);
  }
});

const object = rawIngresses(1).at(-1) ?? {};
const near = { services: [...services.values()], ingresses, bindings: [] };
const gates = await longestStretch(() =>
  model.podBackendsOf([{ labels: { app: "web" }, namedPorts: [] }], near, { ingressClasses }, settings),
);
const webhook = await longestStretch(() => {
  const watched = { all: () => ingresses, classSources: () => ({ ingressClasses }) };
  const dependencies = {
    view: { service },
    records: { peek: () => record },
    ingresses: watched,
    podBackends: { current: async () => near },
    settings,
  };
  return warnAboutIngress(dependencies as never, { uid: "1", namespace: "shop", object });
});

// The edit is planned as after a restart, from the stored record.
near.ingresses = [];
ingresses = rawIngresses(1).map((raw) => ({ ...model.projectIngress(raw), published }));
const edit = await longestStretch(async () => {
  record =
    stored === undefined || cases[job.index]?.losesRecord
      ? undefined
      : decodeRecord(stored, model.ingressSource);
  await sleep(1);
  await plan(ingresses);
});
finish({ served, rules, longestMs: { deploy, edit, webhook, gates } });
