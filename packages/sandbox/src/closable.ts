/** Registers something to undo on close. */
export type Defer = (undo: () => void | Promise<void>) => void;

/**
 * Runs `start` and adds a `close` that undoes its steps in reverse, once.
 * If `start` fails halfway, the steps so far are undone before the error is passed on.
 */
export async function closable<T extends object>(
  start: (defer: Defer) => Promise<T>,
): Promise<T & { close(): Promise<void> }> {
  const steps: Parameters<Defer>[0][] = [];
  const undoFrom = async (index: number): Promise<void> => {
    try {
      await steps[index]?.();
    } finally {
      if (index > 0) await undoFrom(index - 1);
    }
  };
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= undoFrom(steps.length - 1));
  try {
    return { ...(await start((undo) => steps.push(undo))), close };
  } catch (error) {
    await close();
    throw error;
  }
}
