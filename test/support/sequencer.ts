import { BaseSequencer } from "vitest/node";

/** Small files that take long. Vitest would start them last, and leave all but one worker idle at the end. */
const SLOW =
  /\/(annotations|budgets|chart|commands|demo|failover|fuzz|limits|moto|old-or-new|package|properties|resilience|rollouts|sweep-budgets|tenants)\.test\.ts$/;
/** A worker serves one project, so each tier's files stay together. The tier with the longest files comes first. */
const TIERS = ["deployer", "unit", "release", "cluster"];

export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ project, moduleId }) => 2 * TIERS.indexOf(project.name) + (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((left, right) => rank(left) - rank(right));
  }
}
