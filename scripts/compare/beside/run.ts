// The scenario in which Albedo runs beside LBC. One LBC installation serves all of its steps.
import { heading } from "../../support/terminal.ts";
import { Findings } from "../findings.ts";
import { testLock } from "./lock.ts";
import { testManyGroups } from "./many-groups.ts";
import { testMove } from "./move.ts";
import { testNewIngress } from "./new-ingress.ts";
import { isOwnClusterWrite } from "./ownership.ts";
import { startRig, type Rig } from "./rig.ts";

interface Step {
  readonly name: string;
  readonly title: string;
  run(rig: Rig, findings: Findings): Promise<void>;
}

const STEPS: readonly Step[] = [
  { name: "lock", title: "LBC meets a lock", run: testLock },
  { name: "new-ingress", title: "An Ingress of class albedo comes and goes", run: testNewIngress },
  {
    name: "move",
    title: "A group moves to Albedo and back",
    run: (rig, findings) => testMove(rig, findings, false),
  },
  {
    name: "crashes",
    title: "The same, with Albedo killed at each write and LBC at each stage",
    run: (rig, findings) => testMove(rig, findings, true),
  },
  {
    name: "many-groups",
    title: "Groups that use most annotations move to Albedo and back",
    run: testManyGroups,
  },
];

export const BESIDE_STEPS = STEPS.map(({ name }) => name);

/** The names of the Ingress and the Service that stay LBC's, and of their Events and bindings. */
const LBCS_OBJECTS = /^(bystander|broker|k8s-shop-(blog|broker))\b/;

/** Runs the named steps. The controllers' logs go to `folder`. */
export async function besidePasses(
  executable: string,
  names: readonly string[],
  folder: string,
): Promise<boolean> {
  heading("LBC starts, and makes an NLB and an ALB that stay its own");
  const rig = await startRig(executable, folder);
  const findings = new Findings();
  try {
    for (const step of STEPS.filter(({ name }) => names.includes(name))) {
      heading(step.title);
      await step.run(rig, findings);
    }
  } finally {
    await rig.close();
    judgeWrites(rig, findings);
  }
  return findings.hasPassed;
}

function judgeWrites({ awsWrites, clusterWrites }: Rig, findings: Findings): void {
  heading("All steps together");
  findings.expectNone(
    `writes to what is the other controller's, of ${awsWrites.length} to AWS`,
    awsWrites.flatMap(({ call, stack = "a shared security group", isAllowed }) =>
      isAllowed ? [] : `${call.operation} by ${call.accessKeyId} to ${stack}`,
    ),
  );
  findings.expectNone(
    `writes to what is LBC's, of Albedo's ${clusterWrites.length} to the cluster`,
    clusterWrites.flatMap((it) => (isOwnClusterWrite(it, LBCS_OBJECTS) ? [] : `${it.method} ${it.path}`)),
  );
}
