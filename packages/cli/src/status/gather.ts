import { backendStatus, eachOf, planFor, type BackendStatus, type Snapshot } from "@albedo/controller";
import { endpointKey, type Binding, type Deployer, type GroupPlan, type Holding } from "@albedo/deployer";
import {
  compare,
  formatDiagnostic,
  keyOf,
  quotaUse,
  targetsOf,
  type Ingress,
  type Quotas,
} from "@albedo/model";
import { reportedStatus, type ReportedStatus } from "./reported.ts";

export interface IngressStatus extends Pick<ReportedStatus, "problems" | "holds"> {
  readonly ingress: string;
  /** As the controller reports it. Unknown if it has not reported on this version. */
  readonly state: ReportedStatus["state"] | "Unknown";
  readonly backends: Readonly<Record<string, BackendStatus>>;
}

export interface GroupStatus {
  readonly id: string;
  readonly isOrphan: boolean;
  readonly loadBalancers: readonly {
    readonly name: string;
    readonly arn: string;
    readonly hostname: string;
    readonly scheme: string;
    readonly state: string;
    /** Another has taken its place, or is about to. */
    readonly isRetiring: boolean;
  }[];
  /** `limit` and `free` are absent where the account's quota cannot be read. */
  readonly quotas: Partial<
    Record<keyof Quotas, { readonly used: number; readonly limit?: number; readonly free?: number }>
  >;
  readonly ingresses: readonly IngressStatus[];
}

/** It reads the listings and each target group's health, and not the ALBs' parts: comparing those is a plan's job. */
export async function gatherStatus(snapshot: Snapshot, deployer: Deployer): Promise<GroupStatus[]> {
  const { view, settings } = snapshot;
  const holdings = (await deployer.holdings(settings)).filter(({ isShared }) => !isShared);
  const fact = await deployer.fact("quotas", settings);
  const limits = "value" in fact ? fact.value : {};

  const orphans = holdings
    .filter(({ id }) => !view.groups().has(id))
    .map((it): GroupStatus => ({
      id: it.id,
      isOrphan: true,
      loadBalancers: loadBalancersOf(it),
      quotas: {},
      ingresses: [],
    }));
  const served = await eachOf([...view.groups().values()], async (group): Promise<GroupStatus> => {
    const planned = await planFor({ ...snapshot, deployer }, group, { cachedOnly: true });
    const { spec } = planned.build;
    const quotas = Object.entries(spec ? quotaUse(spec) : {}).map(([name, used]) => {
      const limit = limits[name as keyof Quotas];
      return [name, { used, limit, free: limit && limit - Number(used) }];
    });
    return {
      id: group.id,
      isOrphan: false,
      loadBalancers: loadBalancersOf(planned.stack.owned, planned),
      quotas: Object.fromEntries(quotas),
      ingresses: await Promise.all(
        group.members.map(({ ingress }) => ingressStatus(ingress, planned, snapshot, deployer)),
      ),
    };
  });
  return [...orphans, ...served].toSorted((a, b) => compare(a.id, b.id));
}

function loadBalancersOf(
  { loadBalancers }: Pick<Holding, "loadBalancers">,
  planned?: GroupPlan,
): GroupStatus["loadBalancers"] {
  const staying = Object.values(planned?.plan.handles ?? {});
  return loadBalancers.map(({ name, handle: arn, hostname, scheme, state }) => ({
    name,
    arn,
    hostname,
    scheme,
    state,
    isRetiring: planned?.build.spec !== undefined && !staying.includes(arn),
  }));
}

async function ingressStatus(
  ingress: Ingress,
  { bindings, build }: GroupPlan,
  { view }: Snapshot,
  deployer: Deployer,
): Promise<IngressStatus> {
  const key = keyOf(ingress);
  const healthOf = async (binding: Binding): Promise<[string, BackendStatus]> => {
    const { backend, isStandby = false } = binding;
    const name = `${backend.service}:${backend.port}`;
    const idle = new Set(
      targetsOf(backend, view)
        .filter((it) => it.idle)
        .map(endpointKey),
    );
    return [
      name,
      backendStatus({
        name,
        targets: await deployer.readHealth(binding, "health"),
        idle,
        isAttached: true,
        isStandby,
      }),
    ];
  };
  const own = bindings.filter(({ askedBy, retiring }) => !retiring && askedBy.includes(key));
  const backends = (await Promise.all(own.map(healthOf))).toSorted(([a], [b]) => compare(a, b));

  const reported = reportedStatus(view.ingress(key)?.status);
  const { state, problems, holds } =
    reported?.observedGeneration === ingress.generation
      ? reported
      : {
          state: "Unknown" as const,
          problems: build.diagnostics
            .filter((it) => it.ingress === key)
            .map((it) => ({ code: it.code, message: formatDiagnostic(it) })),
          holds: build.holds
            .filter((it) => it.ingress === key)
            .map(({ token, message }) => ({ token, message })),
        };
  return { ingress: key, state, backends: Object.fromEntries(backends), problems, holds };
}
