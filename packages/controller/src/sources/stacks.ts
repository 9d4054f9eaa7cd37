import * as model from "@albedo/model";
import type { Subject } from "../events.ts";
import { emptyGatewayStack, gatewayStack, type GatewayInputs } from "./gateway/stack.ts";
import { ingressStack, type IngressInputs } from "./ingress/stack.ts";
import type { WatchedStack } from "./watched-stack.ts";

/** The stacks of all sources, by id: the groups of Ingresses, and the Gateways. */
export class Stacks {
  readonly #inputs: IngressInputs & GatewayInputs;

  constructor(inputs: IngressInputs & GatewayInputs) {
    this.#inputs = inputs;
  }

  /** Those that this controller serves. */
  ids(): string[] {
    const { ingresses, gateways } = this.#inputs;
    return [...ingresses.groups().keys(), ...gateways.groups().keys()];
  }

  has(id: string): boolean {
    const { ingresses, gateways } = this.#inputs;
    return ingresses.groups().has(id) || gateways.groups().has(id);
  }

  /** A stack that has no objects left is empty, not missing: its ALB may still have to be deleted. */
  get(id: string): WatchedStack {
    const { ingresses, gateways } = this.#inputs;
    if (!model.isGatewayStack(id)) return this.ofGroup(ingresses.group(id));
    const group = gateways.groups().get(id);
    if (!group) return emptyGatewayStack(this.#inputs, id);
    const former = ingresses.groups().get(model.adoptedGroupOf(group) ?? "");
    if (!former || !model.isInvitedBy(group, former)) return gatewayStack(this.#inputs, group);
    return Object.assign(gatewayStack(this.#inputs, group, former), { former: this.ofGroup(former) });
  }

  /** The Gateways that ask for the group's ALB. */
  adoptersOf(id: string): string[] {
    const groups = [...this.#inputs.gateways.groups().values()];
    return groups.flatMap((group) => (model.adoptedGroupOf(group) === id ? group.id : []));
  }

  /** Like `get`, for a plan that will be applied. No watch may then be behind on what the stack's objects name. */
  async confirmed(id: string): Promise<WatchedStack> {
    await this.#inputs.gateways.confirmMissingReferences(id);
    return this.get(id);
  }

  ofGroup(group: model.Group): WatchedStack {
    return ingressStack(this.#inputs, group);
  }

  idsUsing(service: string): string[] {
    const { ingresses, gateways } = this.#inputs;
    return [...ingresses.groupIdsUsing(service), ...gateways.groupsUsing(service).map(({ id }) => id)];
  }

  /** The stacks that may have targets in the namespace. */
  idsIn(namespace: string): string[] {
    const { ingresses, gateways } = this.#inputs;
    return [
      ...ingresses.in(namespace).flatMap((it) => ingresses.groupIdsOf(model.keyOf(it))),
      ...gateways.groupsWithServicesIn(namespace).map(({ id }) => id),
    ];
  }

  /** Whether this controller, and not another Albedo, serves what belongs to the stack. Undefined stands for no stack. */
  readonly serves = (id: string | undefined): boolean => {
    const { ingresses, settings } = this.#inputs;
    return id !== undefined && model.isGatewayStack(id)
      ? model.servesGateways(settings)
      : ingresses.servesGroup(id);
  };

  /** Whether a member has been edited since its status was written. A Gateway's status does not show every edit. */
  mayHaveUnreportedEdit(id: string): boolean {
    return model.isGatewayStack(id) || this.#inputs.ingresses.hasUnreportedEdit(id);
  }

  /** The object that gets a member's Events. */
  subjectOf(member: model.MemberId): Subject | undefined {
    const { ingresses, gateways, gatewayWriter } = this.#inputs;
    const { object } = gateways.get(member) ?? {};
    return object && "namespace" in object ? gatewayWriter.subjectOf(object) : ingresses.get(member);
  }

  /** The claims to hosts of a stack that has no record, which may be another controller's. */
  presumedClaims(id: string): Map<string, model.HostClaim[]> {
    const [group, gateway] = [
      this.#inputs.ingresses.allGroups().get(id),
      this.#inputs.gateways.groups().get(id),
    ];
    return group ? model.presumedClaims(group) : gateway ? model.presumedGatewayClaims(gateway) : new Map();
  }

  /** What a new TargetGroupBinding of the stack gets besides Albedo's own labels. */
  bindingMetadataOf(id: string): model.Gateway["infrastructure"] {
    return this.#inputs.gateways.groups().get(id)?.gateway.infrastructure;
  }
}
