// What the ALB answers during a move, and which of those answers are allowed.
import { isDeepStrictEqual } from "node:util";
import { matchRule } from "@albedo/sandbox";
import { expectedAnswer, PROBES, REFUSED } from "./story.ts";

/** `loadBalancer` is from the sandbox's `inspect`. */
function answerOf({ listeners, targetGroups, hasWebAcl }, { port, host, path, client }) {
  const listener = listeners.find((it) => it.port === port);
  if (!listener?.admits(client)) return { outcome: REFUSED };
  const { Actions } = matchRule(listener.rules, { host, path, sourceAddress: client });
  const { ForwardConfig, FixedResponseConfig } = Actions.at(-1);
  if (!ForwardConfig) return { outcome: FixedResponseConfig?.StatusCode ?? "301" };
  const { tags, reachable } = targetGroups.find(
    ({ arn }) => arn === ForwardConfig.TargetGroups[0].TargetGroupArn,
  );
  const id = tags.get("gateway.k8s.aws.alb/resource") ?? tags.get("ingress.k8s.aws/resource");
  const answer = {
    outcome: /-(\w+):\d+$/.exec(id)[1],
    isServed: true,
    login: Actions.length > 1,
    webAcl: hasWebAcl,
  };
  return reachable.length > 0 && !reachable.includes(false) ? answer : { ...answer, isDown: true };
}

/** A request gets some version's answer, behind at least that version's guards. */
function isAllowed(answer, allowed) {
  // A new route may start before its targets are healthy, if its requests had no backend before.
  if (answer.isDown && allowed[0].isServed) return false;
  const isGuarded = (it) => ["login", "webAcl"].every((guard) => answer[guard] || !it[guard]);
  return allowed.some((it) => it.outcome === answer.outcome && isGuarded(it));
}

function faultsIn(loadBalancer, versions, judge) {
  return PROBES.flatMap((probe) => {
    const answer = answerOf(loadBalancer, probe);
    const allowed = versions.map((version) => expectedAnswer(version, probe));
    return judge(answer, allowed) ? [] : JSON.stringify({ probe, answer, allowed });
  });
}

/** `versions` starts with the oldest. */
export const strayAnswers = (loadBalancer, versions) => faultsIn(loadBalancer, versions, isAllowed);

export const otherAnswersThan = (loadBalancer, version) =>
  faultsIn(loadBalancer, [version], (answer, [expected]) => isDeepStrictEqual(answer, expected));
