// The HTTP-01 challenges of a group: the paths of its solvers, and the paths that cert-manager's edit-in-place has
// added to its members. Neither kind gets a login, condition, transform or health check from an annotation.

import type { Contribution, DeclaredTargetGroup } from "../../../spec/contribution.ts";
import type { Diagnostic } from "../../../spec/diagnostic.ts";
import { LONGEST_TAG_VALUE } from "../../../spec/identity.ts";
import { keyOf, portOf } from "../../../spec/objects.ts";
import { CHALLENGE_WAITING, type Challenge, type Reason } from "../../../stack/challenges.ts";
import { hasAlbAnnotations, reader, textsOf } from "../annotations/read.ts";
import type { Group, IngressMember } from "../groups.ts";
import { distinctTargetGroupId, targetGroupName } from "../identity.ts";
import type { Ingress, IngressPath } from "../objects.ts";
import type { ServiceReference } from "../references.ts";
import { diagnoseIngress, Report } from "../../common/report.ts";
import { isChallengePath, isOnlySolver, namesHost, type Solver } from "../solvers.ts";
import type { GroupObjects } from "./context.ts";
import { classTextsOf } from "./parameters.ts";

const SOLVER_NAME_PREFIX = "cm-acme-http-solver-";

type Objects = Pick<GroupObjects, "group" | "settings" | "service">;

interface WrittenChallenge {
  readonly ingress: Ingress;
  readonly field: Diagnostic["field"];
  readonly host: string;
  readonly path: IngressPath;
}

export interface SeparatedChallenges {
  /** The group without the paths of edit-in-place, so that a challenge is no edit of a member. */
  readonly group: Group;
  readonly challenges: readonly Challenge[];
  /** What is wrong with the solvers themselves. */
  readonly diagnostics: readonly Diagnostic[];
}

export function separateChallenges(objects: Objects): SeparatedChallenges {
  const { group: given, settings, service } = objects;
  if (!settings.importTlsSecrets) return { group: given, challenges: [], diagnostics: [] };
  const { solvers = [] } = given;
  const written = solvers.flatMap(({ ingress, problem }) => (problem ? [] : challengesIn(ingress)));

  const members = given.members.map((member) => {
    const { ingress } = member;
    // cert-manager deletes the Service before it takes the path out again.
    const isSolvers = ({ path }: WrittenChallenge): boolean => {
      const name = path.backend.service?.name ?? "";
      const found = service(ingress.namespace, name);
      return found ? found.isSolver === true : name.startsWith(SOLVER_NAME_PREFIX);
    };
    const added = ingress.isSolver ? [] : challengesIn(ingress).filter(isSolvers);
    if (member.state !== "deleted") for (const each of added) written.push(each);
    return added.length > 0 ? { ...member, ingress: without(ingress, added) } : member;
  });

  const group = { ...given, members };
  const staying = new Map(members.flatMap((it) => (it.state === "deleted" ? [] : [[keyOf(it.ingress), it]])));
  return {
    group,
    challenges: written.map((each) => challengeOf(each, staying, { ...objects, group })),
    diagnostics: solvers.flatMap((solver) => diagnosticsOf(solver, objects)),
  };
}

function challengesIn(ingress: Ingress): WrittenChallenge[] {
  return ingress.rules.flatMap(({ host, paths }, ruleIndex) =>
    paths.flatMap((path, index) =>
      host !== undefined && isChallengePath(host, path)
        ? [{ ingress, field: ["spec", "rules", ruleIndex, "http", "paths", index], host, path }]
        : [],
    ),
  );
}

/** For a host that has no rule, cert-manager adds a whole rule, which is left out too. */
function without(ingress: Ingress, challenges: readonly WrittenChallenge[]): Ingress {
  const added = new Set(challenges.map(({ path }) => path));
  const rules = ingress.rules.flatMap((rule) => {
    const paths = rule.paths.filter((path) => !added.has(path));
    return paths.length === 0 && rule.paths.length > 0 ? [] : [{ ...rule, paths }];
  });
  return { ...ingress, rules };
}

function challengeOf(
  { ingress, field, host, path }: WrittenChallenge,
  members: ReadonlyMap<string, IngressMember>,
  objects: Objects,
): Challenge {
  const askedBy = keyOf(ingress);
  const backend = path.backend.service as ServiceReference;
  const targetGroupId = distinctTargetGroupId(ingress, backend.name, backend.port);
  return {
    askedBy,
    field,
    host,
    path: path.path,
    targetGroupId,
    isNamedBy(id) {
      const named = members.get(id)?.ingress;
      return named !== undefined && !named.isSolver && (id === askedBy || namesHost(named, host));
    },
    targetGroupLike(version) {
      const like = { member: members.get(version.member) as IngressMember, version };
      return targetGroupOf({ id: targetGroupId, ingress, backend }, like, objects);
    },
  };
}

/** The solver's pod speaks plain HTTP and answers 200 on `/`. It is reached the way that the host's own pods are. */
function targetGroupOf(
  { id, ingress, backend }: { id: string; ingress: Ingress; backend: ServiceReference },
  { member, version }: { member: IngressMember; version: Contribution },
  { group, settings, service: serviceNamed }: Objects,
): DeclaredTargetGroup | Reason {
  const { namespace } = ingress;
  const service = serviceNamed(namespace, backend.name);
  const servicePort = service && portOf(service, backend.port);
  const subject = `Service ${keyOf({ namespace, name: backend.name })}`;
  if (!service || !servicePort) {
    return {
      message: `${subject} ${service ? `has no port ${backend.port}` : "does not exist"}.`,
      fix: "cert-manager makes that Service for a challenge, and deletes it afterwards. If this lasts, run: kubectl describe challenges",
    };
  }
  if (id.length > LONGEST_TAG_VALUE) {
    return {
      message: `The target group's id would be longer than a tag's ${LONGEST_TAG_VALUE} characters.`,
      fix: "Give the Ingress a shorter name.",
    };
  }

  const { imposed } = classTextsOf(member.parameters, new Report(version.member));
  const own = reader([imposed, textsOf(member.ingress)], settings);
  const like = version.targetGroups[0]?.backend ?? {
    targetType: own("target-type"),
    nodeLabels: own("target-node-labels"),
    ipAddressType: "ipv4",
  };
  const { targetType } = like;
  const port = targetType === "instance" ? servicePort.nodePort : servicePort.targetPort;
  if (port === undefined) {
    return {
      message: `Ingress ${version.member} has instance targets, but ${service.type} ${subject} has no node port.`,
      fix: "Set serviceType to NodePort in the issuer's http01 solver.",
    };
  }
  const isDualStack = service.ipFamilies.length > 1;
  const fixed = {
    port: typeof port === "number" ? port : 1,
    protocol: "HTTP",
    protocolVersion: "HTTP1",
    backend: {
      namespace,
      service: service.name,
      port: backend.port,
      targetType,
      ipAddressType: isDualStack ? like.ipAddressType : service.ipFamilies[0] === "IPv6" ? "ipv6" : "ipv4",
      nodeLabels: targetType === "instance" ? like.nodeLabels : {},
    },
  } as const;
  const usual = reader([], settings);
  // No Ingress can have this name, so the target group's name differs from that of any ordinary backend.
  const owner = { ...ingress, name: `${ingress.name}/challenge` };
  return {
    id,
    name: targetGroupName({ ...settings, groupId: group.id, ingress: owner, service }, fixed),
    ...fixed,
    healthCheck: {
      protocol: "HTTP",
      port: "traffic-port",
      path: "/",
      successCodes: "200",
      intervalSeconds: usual("healthcheck-interval-seconds"),
      timeoutSeconds: usual("healthcheck-timeout-seconds"),
      healthyThreshold: usual("healthy-threshold-count"),
      unhealthyThreshold: usual("unhealthy-threshold-count"),
    },
    attributes: { "deregistration_delay.timeout_seconds": "0" },
    tags: version.settings.tags?.value ?? {},
  };
}

function diagnosticsOf({ ingress, inAlbedoClass, problem }: Solver, { settings }: Objects): Diagnostic[] {
  const key = keyOf(ingress);
  if (problem)
    return [diagnoseIngress(problem.code === CHALLENGE_WAITING ? "warning" : "error", key, problem)];
  if (settings.besideLbc && !inAlbedoClass) return [diagnoseIngress("warning", key, ALSO_SERVED_BY_LBC)];
  const hasUnused = isOnlySolver(ingress, settings) && hasAlbAnnotations(ingress);
  return hasUnused ? [diagnoseIngress("warning", key, UNUSED_ANNOTATIONS)] : [];
}

const ALSO_SERVED_BY_LBC = {
  code: "SolverInLbcClass",
  field: ["spec", "ingressClassName"],
  message: "This solver has LBC's class, so LBC builds an ALB for it that nothing uses.",
  fix: "Set ingressClassName to albedo in the issuer's http01 solver.",
  effect: "Albedo answers the challenge all the same.",
};

const UNUSED_ANNOTATIONS = {
  code: "UnusedAnnotation",
  field: ["metadata", "annotations"],
  message:
    "A solver's ALB annotations have no effect, because it uses the ALB of the Ingress that has its host.",
  fix: "Remove them from the issuer's ingressTemplate.",
};
