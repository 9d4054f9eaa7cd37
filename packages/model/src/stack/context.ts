import { once } from "es-toolkit";
import type { MemberId } from "../spec/alb.ts";
import type { Attached } from "../spec/attachment.ts";
import type { Compaction } from "../spec/compaction.ts";
import type { Accepted, Contribution } from "../spec/contribution.ts";
import {
  FactReader,
  type Facts,
  type LiveLoadBalancer,
  type LiveTargetGroup,
  type SecretImportAnswer,
} from "../spec/facts.ts";
import type { Imports } from "../spec/imports.ts";
import type { Settings } from "../spec/settings.ts";
import { compare } from "../spec/text.ts";
import { claimsBefore, type Claims, type HostFacts } from "./hosts/claims.ts";
import { servedIn } from "./served.ts";
import type { Stack, Words } from "./source.ts";

/** What the record and AWS tell the model. */
export interface BuildState {
  readonly facts: Facts;
  readonly live: readonly LiveLoadBalancer[];
  /** Present if the stack uses an ALB that another tool owns. Once that ALB is found, it is in `live` too. */
  readonly attached?: Attached;
  readonly liveTargetGroups?: readonly LiveTargetGroup[];
  /** Present if TLS Secrets are imported. */
  readonly imports?: Imports;
  /** In milliseconds since the epoch. Absent only if there are no facts either. */
  readonly now?: number;
  /** Undefined until the certificate's tags are read. The caller then reads them, and builds again. */
  readonly isSecretImport?: (arn: string) => SecretImportAnswer | undefined;
  /** Each member's last accepted version. */
  readonly accepted: Accepted;
  /** Members that stay as recorded for now, even if they are leaving. */
  readonly waiting?: ReadonlySet<MemberId>;
  /** Members whose current version AWS refuses. */
  readonly refused?: ReadonlySet<MemberId>;
  /** Those of them whose new paths get no blocker. AWS refuses that too, which would hold up the listener's other rules. */
  readonly withoutBlockers?: ReadonlySet<MemberId>;
  /** The caller shows the recorded versions by listing every member in `refused`. AWS has refused none of them. */
  readonly isFromRecord?: boolean;
  /** Members that are known to serve nothing yet, although they may own resources. */
  readonly newcomers?: ReadonlySet<MemberId>;
  /** Members that own one of the stack's resources, by evidence other than `accepted` and their status. */
  readonly owners?: ReadonlySet<MemberId>;
  /** Entries of `accepted` that stay in force although their members are gone. */
  readonly vanished?: ReadonlySet<MemberId>;
  /** For a build that stands in for the record, and so must accept what members had before they were limited. */
  readonly ignoresTenantLimits?: boolean;
  readonly hosts?: HostFacts;
  /** The `compaction` of the previous build, unless the deployer has ended its switch. */
  readonly compaction?: Compaction;
  /** The `guards` of the previous build. */
  readonly guards?: Accepted;
  /** Another stack's accepted versions. Without this, a move between stacks is not checked for lost guards. */
  readonly versionsOf?: (stackId: string) => Accepted | undefined;
  /** The ARN of the ALB that another stack is attached to, if it is. */
  readonly attachedAlbOf?: (stackId: string) => string | undefined;
}

/** What every step of one build can read. `live` is sorted, oldest first. */
export interface Context extends Omit<BuildState, "facts"> {
  readonly stack: Stack;
  readonly settings: Settings;
  readonly words: Words;
  readonly facts: FactReader;
  /** The members that the ALB is known to serve. Only these may approve a change to the ALB. */
  readonly served: ReadonlySet<MemberId>;
  /** The claims to hosts that the members had before this build. */
  readonly hostClaims: () => Claims;
  /** Settings that are assumed for members with no version in force. Each counts only if no other member sets it. */
  readonly assumed: readonly Contribution[];
  /** The members that the ALB serves, but that have neither a valid version nor a recorded one. */
  readonly invalidUnrecorded: readonly MemberId[];
}

export function contextOf(stack: Stack, settings: Settings, state: BuildState): Context {
  return {
    ...state,
    stack,
    settings,
    words: stack.source.words,
    facts: new FactReader(state.facts),
    live: state.live.toSorted((a, b) => a.createdAt - b.createdAt || compare(a.arn, b.arn)),
    served: servedIn({ ...state, stack }),
    hostClaims: once(() => claimsBefore(state.accepted, state.hosts)),
    assumed: [],
    invalidUnrecorded: [],
  };
}
