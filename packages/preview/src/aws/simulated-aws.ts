// Answers writes locally, and passes reads on to AWS. The deployer's cache replays each write over later reads, so only
// two things have to be invented: a handle for each new resource, and an empty answer to reads of that resource.
import { AsyncLocalStorage } from "node:async_hooks";
import {
  isWrite,
  referencesInRequest,
  type Input,
  type OperationName,
  type Role,
  type SendToAws,
  type AwsTransport,
} from "@albedo/deployer";
import { IMPORT_TAG, placeholderArnOf } from "@albedo/model";

type Replies = { readonly [Name in OperationName]?: (input: Input<Name>, name: Namer) => object };
/** Makes a handle unique, and notes that its resource exists only in the simulation. */
type Namer = (handle: string) => string;

const arn = (type: string, name: unknown): string => `arn:(new):${type}/${String(name)}/`;

/** The deployer reads the replies of these writes. Any other write gets an empty reply. */
const replies: Replies = {
  CreateSecurityGroup: ({ GroupName }, name) => ({ GroupId: name(`sg-(new ${GroupName})`) }),
  CreateLoadBalancer: (input, name) => ({
    LoadBalancers: [
      {
        ...input,
        LoadBalancerArn: name(arn("loadbalancer/app", input.Name)),
        LoadBalancerName: input.Name,
        DNSName: `(new ${input.Name})`,
        State: { Code: "active" },
        AvailabilityZones: input.Subnets?.map((SubnetId) => ({ SubnetId })),
      },
    ],
  }),
  CreateTargetGroup: (input, name) => ({
    TargetGroups: [
      { ...input, TargetGroupArn: name(arn("targetgroup", input.Name)), TargetGroupName: input.Name },
    ],
  }),
  CreateListener: (input, name) => ({
    Listeners: [{ ...input, ListenerArn: name(arn("listener", input.Port)) }],
  }),
  ImportCertificate: ({ CertificateArn, Tags }, name) => ({
    CertificateArn:
      CertificateArn ?? name(placeholderArnOf(Tags?.find(({ Key }) => Key === IMPORT_TAG)?.Value ?? "")),
  }),
  ModifyListener: (input) => ({ Listeners: [input] }),
  ModifyRule: (input) => ({ Rules: [input] }),
  CreateRule: (input, name) => ({
    Rules: [{ ...input, RuleArn: name(arn("listener-rule", input.Priority)) }],
  }),
};

/** The writes of the running step. All simulations share this, because Node 20 never frees an AsyncLocalStorage. */
export const currentCalls = new AsyncLocalStorage<OperationName[]>();

/** AWS's replies, by request. */
export type ReadLog = Map<string, object>;

export interface ReadSharing {
  /** Receives the reply to each read. */
  readonly recordsReadsIn?: ReadLog;
  /** A read that is in this log is not sent. */
  readonly replaysReadsFrom?: ReadLog;
}

export class SimulatedAws implements AwsTransport {
  /** The target groups that have been read or written. */
  readonly targetGroups = new Set<string>();
  /** By handle, the request that created it, and the reply. */
  readonly #created = new Map<string, { readonly input: object; readonly reply: () => object }>();
  readonly #changedAlbs = new Set<string>();
  readonly #sharing: ReadSharing;

  constructor(sharing: ReadSharing) {
    this.#sharing = sharing;
  }

  async answer(operation: OperationName, input: () => object, send: SendToAws, role?: Role): Promise<object> {
    // Calling `input` closes a batch. Doing so before the call's turn would make more and smaller batches.
    if (operation === "GetResources" || (operation === "DescribeTags" && this.#created.size === 0))
      return send(input);
    const request = input();
    const { TargetGroupArn } = request as { TargetGroupArn?: string };
    if (TargetGroupArn) this.targetGroups.add(TargetGroupArn);
    if (isWrite(operation)) return this.#write(operation, request);
    if (operation === "DescribeTags") return this.#tags(request as Input<"DescribeTags">, send);
    const [subject] = referencesInRequest(request).flatMap((it) => this.#created.get(it) ?? []);
    if (subject) return operation === "DescribeLoadBalancers" ? subject.reply() : {};
    const key = JSON.stringify([operation, request, role]);
    const reply = this.#sharing.replaysReadsFrom?.get(key) ?? (await send(() => request));
    this.#sharing.recordsReadsIn?.set(key, reply);
    return operation === "DescribeCertificate" ? this.#withoutPlannedUsers(reply) : reply;
  }

  #write(operation: OperationName, input: object): object {
    currentCalls.getStore()?.push(operation);
    const { LoadBalancerArn, ListenerArn } = input as { LoadBalancerArn?: string; ListenerArn?: string };
    const alb = LoadBalancerArn ?? ListenerArn?.replace(/:listener(.*)\/\w+$/, ":loadbalancer$1");
    if (alb) this.#changedAlbs.add(alb);
    const name: Namer = (wanted) => {
      const handle = wanted.endsWith("/") ? `${wanted}${this.#created.size}` : wanted;
      this.#created.set(handle, { input, reply: () => reply });
      return handle;
    };
    const reply: object = replies[operation]?.(input as never, name) ?? {};
    return reply;
  }

  /** ACM still shows the ALBs that the simulation has changed or deleted as users of their certificates. */
  #withoutPlannedUsers(reply: { Certificate?: { InUseBy?: string[] } }): object {
    const InUseBy = reply.Certificate?.InUseBy?.filter((user) => !this.#changedAlbs.has(user));
    return InUseBy ? { ...reply, Certificate: { ...reply.Certificate, InUseBy } } : reply;
  }

  /** One call may name both real and simulated resources. */
  async #tags({ ResourceArns = [] }: Input<"DescribeTags">, send: SendToAws): Promise<object> {
    const real = ResourceArns.filter((it) => !this.#created.has(it));
    const { TagDescriptions = [] }: { TagDescriptions?: object[] } =
      real.length > 0 ? await send(() => ({ ResourceArns: real })) : {};
    const made = ResourceArns.flatMap((ResourceArn) => {
      const input = this.#created.get(ResourceArn)?.input as { Tags?: object } | undefined;
      return input ? [{ ResourceArn, Tags: input.Tags }] : [];
    });
    return { TagDescriptions: [...TagDescriptions, ...made] };
  }
}
