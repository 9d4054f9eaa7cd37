// Which listeners of a Gateway and of its ListenerSets are valid. The codes of their problems are the API's reasons.

import { uniq } from "es-toolkit";
import type { MemberId } from "../../spec/alb.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { keyOf } from "../../spec/objects.ts";
import { quote } from "../../spec/text.ts";
import { kubernetesHost } from "../common/conditions.ts";
import { isGranted, notGranted } from "./grants.ts";
import type { Hostname } from "./hostnames.ts";
import {
  describe,
  GATEWAY_API,
  idOf,
  type AllowedNamespaces,
  type DeclaredListener,
  type Gateway,
  type ListenerSet,
  type ReferenceGrant,
  type RouteKind,
} from "./objects.ts";

type Field = Problem["field"];

export interface GatewayListener extends Pick<DeclaredListener, "name" | "port" | "protocol"> {
  /** Each listener is a member of its own, so that a fault in one leaves the others alone. */
  readonly member: MemberId;
  readonly declaredBy: Gateway | ListenerSet;
  readonly field: Field;
  readonly hostname: Hostname;
  readonly allowedNamespaces: AllowedNamespaces;
  readonly supportedKinds: readonly RouteKind[];
  readonly hasCertificateRefs: boolean;
  /** The Secrets of its certificateRefs that it may use, each as `namespace/name`. */
  readonly secrets: readonly { readonly key: string; readonly field: Field }[];
  /** Why it is not served. */
  readonly refusal?: Problem;
  readonly unresolved: readonly Problem[];
}

/** An ALB carries gRPC only over TLS. */
const KINDS = new Map<string, readonly RouteKind[]>([
  ["HTTP", ["HTTPRoute"]],
  ["HTTPS", ["HTTPRoute", "GRPCRoute"]],
]);

/** `sets` are in order of precedence. */
export function listenersOf(
  gateway: Gateway,
  sets: readonly ListenerSet[],
  grants: readonly ReferenceGrant[],
): GatewayListener[] {
  // The valid listeners of a port have one protocol, so only the first and the one with the same hostname can conflict.
  const served = new Map<string, GatewayListener>();
  const keysOf = ({ port, hostname }: GatewayListener): string[] => [`${port}`, `${port} ${hostname ?? ""}`];
  return [gateway, ...sets].flatMap((declaredBy) => {
    const own = declaredBy.listeners.map((it, at) =>
      listenerOf(it, ["spec", "listeners", at], declaredBy, gateway, grants),
    );
    const lost = own.map((it) =>
      conflictOf(
        it,
        keysOf(it).flatMap((key) => served.get(key) ?? []),
      ),
    );
    // Within one object, the API lets neither of two conflicting listeners win. An unsupported protocol blocks no port.
    const peers = own.filter((it, at) => !lost[at] && KINDS.has(it.protocol));
    const judged = own.map((it, at) => {
      const conflict = lost[at] ?? conflictOf(it, peers);
      return conflict ? { ...it, refusal: conflict } : it;
    });
    for (const it of judged.filter(({ refusal }) => !refusal))
      for (const key of keysOf(it)) if (!served.has(key)) served.set(key, it);
    return judged;
  });
}

export function isConflict(problem: Problem | undefined): problem is Problem {
  return problem?.code.endsWith("Conflict") ?? false;
}

function conflictOf(listener: GatewayListener, others: readonly GatewayListener[]): Problem | undefined {
  const { port, protocol, hostname, field } = listener;
  if (protocol === "UDP") return undefined;
  const rivals = others.filter((it) => it !== listener && it.port === port);
  const nameOf = (it: GatewayListener): string => `Listener ${it.name} of ${describe(it.declaredBy)}`;
  const byProtocol = rivals.find((it) => it.protocol !== protocol);
  if (byProtocol) {
    return {
      code: "ProtocolConflict",
      field: [...field, "protocol"],
      message: `${nameOf(byProtocol)} has port ${port} for ${byProtocol.protocol}.`,
      fix: "Use another port.",
    };
  }
  const byHostname = rivals.find((it) => it.hostname === hostname);
  return (
    byHostname && {
      code: "HostnameConflict",
      field: [...field, "hostname"],
      message: `${nameOf(byHostname)} has the same port and hostname.`,
      fix: "Use another hostname or port, or attach the routes to that listener.",
    }
  );
}

function listenerOf(
  declared: DeclaredListener,
  field: Field,
  declaredBy: Gateway | ListenerSet,
  gateway: Gateway,
  grants: readonly ReferenceGrant[],
): GatewayListener {
  const { name, port, protocol, hostname, allowedRoutes, tls } = declared;
  const possible = KINDS.get(protocol) ?? [];
  const asked = (allowedRoutes?.kinds ?? []).map(({ group = GATEWAY_API, kind }) =>
    possible.find((it) => group === GATEWAY_API && it === kind),
  );
  const unresolved: Problem[] = [];
  if (possible.length > 0 && asked.includes(undefined)) {
    unresolved.push({
      code: "InvalidRouteKinds",
      field: [...field, "allowedRoutes", "kinds", asked.indexOf(undefined)],
      message: `An ${protocol} listener of an ALB cannot carry this kind of route.`,
      fix: `List only ${possible.join(" or ")}.`,
    });
  }

  const references = protocol === "HTTPS" ? (tls?.certificateRefs ?? []) : [];
  const secrets = references.flatMap(
    ({ group, kind = "Secret", namespace = declaredBy.namespace, name: secret }, at) => {
      const [target, place] = [{ kind, namespace, name: secret }, [...field, "tls", "certificateRefs", at]];
      if (group || kind !== "Secret") unresolved.push({ ...NOT_A_SECRET, field: place });
      else if (!isGranted(grants, declaredBy, target)) unresolved.push(notGranted(declaredBy, target, place));
      else return [{ key: keyOf(target), field: place }];
      return [];
    },
  );
  return {
    member: `${idOf(declaredBy)}/${name}`,
    declaredBy,
    field,
    name,
    port,
    protocol,
    hostname: hostname?.toLowerCase() || undefined,
    allowedNamespaces: { from: "Same", ...allowedRoutes?.namespaces },
    supportedKinds: asked.length > 0 ? uniq(asked.filter((it) => it !== undefined)) : possible,
    hasCertificateRefs: references.length > 0,
    secrets,
    refusal: declared.flaw ?? refusalOf(declared, field, gateway),
    unresolved,
  };
}

const NOT_A_SECRET = {
  code: "InvalidCertificateRef",
  message: "A certificate can come only from a Secret.",
  fix: "Name a Secret, or put the certificate's ARN in a LoadBalancerConfiguration.",
};

function refusalOf(
  { port, protocol, hostname, tls }: DeclaredListener,
  field: Field,
  gateway: Gateway,
): Problem | undefined {
  const unsupported = (place: Field, message: string, fix: string): Problem => ({
    code: "UnsupportedValue",
    field: [...field, ...place],
    message,
    fix,
  });
  if (!KINDS.has(protocol)) {
    const message = `An ALB has no listener for the protocol ${quote(protocol)}.`;
    return { ...unsupported(["protocol"], message, "Use HTTP or HTTPS."), code: "UnsupportedProtocol" };
  }
  if (!(Number.isInteger(port) && port >= 1 && port <= 65_535))
    return unsupported(["port"], `${JSON.stringify(port)} is not a port.`, "Use a number from 1 to 65535.");
  const host = hostname ? kubernetesHost(hostname) : undefined;
  if (host && "error" in host)
    return unsupported(["hostname"], `This field is wrong: ${host.error}.`, host.fix ?? "");
  if (protocol === "HTTP") return undefined;
  if ((tls?.mode ?? "Terminate") !== "Terminate")
    return unsupported(["tls", "mode"], "An ALB cannot pass TLS through.", "Use Terminate.");

  const { frontend } = gateway.tls ?? {};
  const ofPort = frontend?.perPort?.find((it) => it.port === port);
  if (!(ofPort ? ofPort.tls : frontend?.default)?.validation) return undefined;
  return unsupported(
    [],
    `spec.tls.frontend of ${describe(gateway)} asks for client certificates on this port. An ALB checks those only against a trust store.`,
    "Remove that field, and set mutualAuthentication for the port in a LoadBalancerConfiguration.",
  );
}
