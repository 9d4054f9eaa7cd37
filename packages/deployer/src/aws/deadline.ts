export class TimeoutError extends Error {
  override readonly name = "TimeoutError";
}

/** Rejects after `ms` even if `work` ignores its signal, as the SDK does while it fetches credentials. */
export function withDeadline<Result>(
  ms: number,
  message: string,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new TimeoutError(message));
      controller.abort();
    }, ms);
    // A deadline must not keep a process alive that has nothing else to wait for.
    timer.unref();
    work(controller.signal)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
