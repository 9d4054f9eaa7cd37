// The status annotation of an Ingress.

import type { MemberVersion, SeenStatus, Status } from "../common/status.ts";
import { annotationsChecksum } from "./annotations/checksum.ts";
import type { Ingress } from "./objects.ts";

export const STATUS_ANNOTATION = "albedo.ingress/status";

/** Whether a status is about this version of the Ingress. */
export function isCurrentStatus(
  status: Pick<Status, "observedGeneration" | "observedAnnotations"> | undefined,
  ingress: Ingress,
): boolean {
  if (status?.observedGeneration !== ingress.generation) return false;
  return (
    status.observedAnnotations === undefined || status.observedAnnotations === annotationsChecksum(ingress)
  );
}

/** Anyone can edit an annotation, so anything unexpected reads as no status. */
export function parseStatus(text: string | undefined): SeenStatus | undefined {
  try {
    const { state, backends, observedGeneration, observedAnnotations } = JSON.parse(text ?? "") as Status;
    return { state, backends: { ...backends }, observedGeneration, observedAnnotations };
  } catch {
    return undefined;
  }
}

export function versionOf(ingress: Ingress): MemberVersion {
  return { uid: ingress.uid, generation: ingress.generation, annotations: annotationsChecksum(ingress) };
}
