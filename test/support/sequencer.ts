import { BaseSequencer } from "vitest/node";

/** Small files that take long. Vitest would start them last, and leave all but one worker idle at the end. */
const SLOW = /^\w+\/(budgets|resilience|package|demo|annotations|failover|moto)\.test\.ts$/;

export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const prefix = `${this.ctx.config.root}/test/`;
    const rank = ({ moduleId }) =>
      moduleId.startsWith(prefix) ? (SLOW.test(moduleId.slice(prefix.length)) ? 0 : 1) : 2;
    return (await super.sort(files)).toSorted((left, right) => rank(left) - rank(right));
  }
}
