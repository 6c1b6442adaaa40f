import { type CancellationToken, delay, raceCancellation } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { BATCH, type Shelf } from "./parcel.js";

/** The pause between two reads grows from the first to the second while a log is quiet. */
const [BUSY_MS, QUIET_MS] = [20, 200];

/** The lines of a log as they are written, and all that it holds once its writers have `ended`. */
export async function* tail(
  shelf: Shelf,
  log: string,
  ended: Promise<unknown>,
  cancel: CancellationToken,
): AsyncGenerator<string> {
  let [over, wake] = [false, (): void => {}];
  const end = (): void => {
    over = true;
    wake();
  };
  ended.then(end, end);
  for (let after = 0, partial = "", pause = BUSY_MS; ; ) {
    const last = over;
    const pieces = await raceCancellation(shelf.read(log, after), cancel).catch((error) => {
      // The run waits for its workers and its database to come back, and so does its reader.
      if (last || !(error instanceof GraphError && ["NO_WORKER", "STORAGE_FAILED"].includes(error.code))) throw error;
      return [];
    });
    after += pieces.length;
    const lines = pieces.join("").split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop()!;
    yield* lines;
    if (pieces.length === BATCH) continue;
    if (last) return;
    pause = pieces.length > 0 ? BUSY_MS : Math.min(pause * 1.5, QUIET_MS);
    if (over) continue;
    await delay(
      pause,
      cancel,
      new Promise<void>((resolve) => {
        wake = resolve;
      }),
    );
  }
}
