// The cluster's Gateways, read whether or not Albedo serves them, and why it does not.
import { gatewayTypes } from "@albedo/controller";
import type { KubeClient } from "@albedo/kube";
import * as model from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { print } from "../output/print.ts";
import { abridged, counted } from "../output/text.ts";
import { emptyOn } from "./record-namespaces.ts";

export const SWITCH_ON = "Start the controller with --feature-gates=ALBGatewayAPI=true";

/** Of any class and namespace. There are none if the CRD is not installed. */
export async function listGateways(client: KubeClient): Promise<model.Gateway[]> {
  return (await client.list<never>(gatewayTypes.Gateway).catch(emptyOn(404))).map(model.projectGateway);
}

/** The Gateways whose class has this controllerName. */
export async function gatewaysOf(
  client: KubeClient,
  controller = model.GATEWAY_CONTROLLER,
): Promise<model.Gateway[]> {
  const classes = (await client.list<never>(gatewayTypes.GatewayClass).catch(emptyOn(404)))
    .map(model.projectGatewayClass)
    .filter((it) => it.controller === controller);
  if (classes.length === 0) return [];
  return (await listGateways(client)).filter(({ className }) =>
    classes.some(({ name }) => name === className),
  );
}

/** Completes "Gateways are not served, because". Undefined if the settings have them served. */
export function whyOff(settings: Pick<model.Settings, "featureGates" | "besideLbc">): string | undefined {
  if (settings.besideLbc) return "Albedo runs beside LBC, which keeps all Gateways";
  return model.servesGateways(settings) ? undefined : "the feature gate ALBGatewayAPI is off";
}

/** Like `whyOff`, with the CRDs too. */
export function whyNotServed({ settings, gateways }: Snapshot): string | undefined {
  return (
    whyOff(settings) ??
    (gateways.isServed ? undefined : "the CRD of GatewayClass, Gateway or HTTPRoute is not installed")
  );
}

/** Says on standard error which Gateways the command leaves out. A user who may not list them is told nothing. */
export async function tellOfUnservedGateways(snapshot: Snapshot): Promise<void> {
  const reason = whyNotServed(snapshot);
  if (reason === undefined) return;
  const keys = (await gatewaysOf(snapshot.client).catch(() => [])).map(model.keyOf);
  const which = keys.length > 0 ? `${counted(keys.length, "Gateway")} (${abridged(keys)})` : "Gateways";
  if (keys.length > 0 || model.servesGateways(snapshot.settings))
    print([`note: This leaves out ${which}, because ${reason}.`], process.stderr);
}
