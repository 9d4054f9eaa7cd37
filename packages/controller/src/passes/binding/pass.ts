import { BINDING_FINALIZER, isOutputOf, keyOf, looksLikeOutput } from "@albedo/model";
import type { Context, IsMet, Outcome } from "../context.ts";
import { createOutput, keepOutput } from "./output.ts";
import { StandalonePass } from "./standalone.ts";

/** Writes one TargetGroupBinding: either the output for an Ingress's target group, or a standalone one that a user wrote. */
export async function bindingPass(context: Context, key: string, isMet: IsMet): Promise<Outcome> {
  const { bindings, results, publish } = context;
  const binding = bindings.get(key);
  // A user who removes the finalizer before deleting a binding wants its targets to stay registered.
  if (!binding || (binding.deleting && !binding.finalizers.includes(BINDING_FINALIZER))) {
    publish.standaloneSource(key, undefined);
    if (!binding) await createOutput(context, key);
    return {};
  }
  if (!bindings.serves(binding)) {
    publish.standaloneSource(key, undefined);
    return {};
  }
  const source = results.groupSource(binding.spec.targetGroupARN);
  if (source && isOutputOf(binding, source.stackId) && keyOf(bindings.refOf(source)) === key) {
    publish.standaloneSource(key, undefined);
    await keepOutput(context, binding, source);
    return {};
  }

  const pass = new StandalonePass(context, binding, isMet);
  try {
    return await pass.run();
  } catch (error) {
    if (!looksLikeOutput(binding)) await pass.fail((error as Error).message);
    throw error;
  }
}
