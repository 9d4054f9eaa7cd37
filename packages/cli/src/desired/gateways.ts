// Decides which Gateways in the files are Albedo's, and fills in what they need. The feature gate need not be on.
import * as model from "@albedo/model";
import { omit, partition, uniq, uniqBy } from "es-toolkit";
import type { Manifests } from "../input/manifests.ts";
import { unservedWarnings } from "../input/unserved-kinds.ts";
import type { Note } from "../output/notes.ts";
import type { ObjectReason } from "./alb.ts";
import { ASSUMED_CLASS, withAssumedParents } from "./gateway-parents.ts";
import { missingConfigurations, missingGrants, missingNamespaces } from "./gateway-references.ts";

const NAMED_FOR_ALBS = /(?:^|[-.])alb(?:edo)?(?:$|[-.])/;
/** The usual names of other controllers' classes. */
const NAMED_FOR_OTHERS =
  /(?:^|[-.])(?:nlb|istio|cilium|envoy|eg|nginx|traefik|kong|contour|gke|lattice)(?:$|[-.])/;
const HOW_TO_CHECK = "To check it, pass --feature-gates=ALBGatewayAPI=true.";

export interface GatewaysInFiles {
  readonly groups: readonly model.GatewayGroup[];
  readonly assumed: readonly ObjectReason[];
  readonly ignored: readonly ObjectReason[];
  readonly notes: readonly Note[];
}

/** Files that hold Ingresses of Albedo's may hold another controller's routes. Those are then not assumed to be Albedo's. */
export function gatewaysInFiles(
  manifests: Manifests,
  settings: model.Settings,
  hasIngresses: boolean,
): GatewaysInFiles {
  const written = manifests.of("GatewayClass");
  const configurations = manifests.of(
    "LoadBalancerConfiguration",
    "TargetGroupConfiguration",
    "ListenerRuleConfiguration",
  );
  const isExpected =
    !hasIngresses ||
    settings.featureGates.ALBGatewayAPI ||
    configurations.length > 0 ||
    written.some(model.isOwnClass);
  const controllers = new Map(written.map(({ name, controller }) => [name, controller]));
  const whyIgnored = ({ className, deleting }: model.Gateway): string | undefined => {
    const controller = controllers.get(className);
    if (deleting) return "It is being deleted.";
    if (controller === model.GATEWAY_CONTROLLER) return undefined;
    if (controller !== undefined) return `Its class, ${className}, belongs to ${controller}.`;
    if (NAMED_FOR_ALBS.test(className)) return undefined;
    if (NAMED_FOR_OTHERS.test(className))
      return `Its class, ${className}, is named like another controller's. If it is Albedo's, add it to the files.`;
    return isExpected ? undefined : `Its class, ${className}, is not in the files. ${HOW_TO_CHECK}`;
  };

  const asWritten = {
    gateways: manifests.of("Gateway"),
    listenerSets: manifests.of("ListenerSet"),
    routes: manifests.of("HTTPRoute", "GRPCRoute"),
  };
  const parents = isExpected
    ? withAssumedParents(asWritten)
    : { ...asWritten, configurations: [], assumed: [], warnings: [] };
  const [own, others] = partition(parents.gateways, (it) => whyIgnored(it) === undefined);
  const classless = own.filter(({ className }) => !controllers.has(className));
  const objects = {
    ...parents,
    gatewayClasses: [...written, ...classless.map(({ className }) => placeholderClass(className))],
    gateways: own.map((it) => ({ ...it, annotations: omit(it.annotations, [model.DRY_RUN_ANNOTATION]) })),
    configurations: [...configurations, ...parents.configurations],
    ingressClasses: manifests.of("IngressClass"),
  };
  const first = [...model.assignGateways(objects).values()];
  const [empty, grants, namespaces] = [
    missingConfigurations(first, objects.configurations),
    missingGrants(first, manifests),
    missingNamespaces(first, manifests),
  ];
  const groups = [
    ...model
      .assignGateways({
        ...objects,
        configurations: [...objects.configurations, ...empty.configurations],
        grants: [...manifests.of("ReferenceGrant"), ...grants.grants],
        namespaces: [...manifests.of("Namespace"), ...namespaces.namespaces],
      })
      .values(),
  ];

  const about = (object: Parameters<typeof model.describeObject>[0], reason = ""): ObjectReason => ({
    object: model.describeObject(object),
    reason,
  });
  const children = new Set(
    groups.flatMap(({ sets, routes }) => [
      ...sets.map(({ set }) => set),
      ...routes.map(({ route }) => route),
    ]),
  );
  const assumed = [
    ...classless
      .filter(({ className }) => className !== ASSUMED_CLASS)
      .map(({ className: name }) =>
        about(
          { kind: "GatewayClass", name },
          "It is not in the files. It is assumed to be Albedo's, with no parameters.",
        ),
      ),
    ...own
      .filter(({ annotations }) => annotations[model.DRY_RUN_ANNOTATION] === "true")
      .map((it) =>
        about(it, `It is shown as it would be without the annotation ${model.DRY_RUN_ANNOTATION}.`),
      ),
    ...groups.flatMap((it) => {
      const former = model.adoptedGroupOf(it);
      return former
        ? about(
            it.gateway,
            `It is shown with an ALB of its own, but it would take the ALB of group ${former}.`,
          )
        : [];
    }),
    ...parents.assumed,
    ...grants.assumed,
    ...namespaces.assumed,
  ];
  // Files with no Gateway of Albedo's must not fail because of what another controller's objects hold.
  const mayBeOwn =
    groups.length > 0 || settings.featureGates.ALBGatewayAPI || (isExpected && others.length === 0);
  const [problems, ofOthers] = mayBeOwn ? [manifests.gatewayProblems, []] : [[], manifests.gatewayProblems];
  return {
    groups,
    assumed: uniqBy(assumed, ({ object, reason }) => object + reason),
    ignored: [
      ...others.map((it) => about(it, whyIgnored(it))),
      ...[...parents.listenerSets, ...parents.routes]
        .filter((it) => !children.has(it))
        .map((it) =>
          about(
            it,
            isExpected
              ? "It names no Gateway of Albedo's."
              : `It names no Gateway that is known to be Albedo's. ${HOW_TO_CHECK}`,
          ),
        ),
      ...uniq(ofOthers.flatMap(({ severity, object }) => (severity === "error" && object) || [])).map(
        (object) => ({
          object,
          reason: `It has errors, but is not known to be Albedo's. ${HOW_TO_CHECK}`,
        }),
      ),
      ...manifests.unserved.map(({ id, reason }) => ({ object: id, reason })),
    ],
    notes: [
      ...problems,
      ...[...parents.warnings, ...empty.warnings].map((it) => manifests.place(it)),
      ...unservedWarnings(manifests.unserved, groups),
    ],
  };
}

function placeholderClass(name: string): model.GatewayClass {
  return model.projectGatewayClass({
    metadata: { name },
    spec: { controllerName: model.GATEWAY_CONTROLLER },
  });
}
