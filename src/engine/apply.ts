import type { Write } from "../channels/keys.js";
import type { State } from "../channels/state.js";
import type { Frame, Outcomes } from "./frame.js";

/**
 * The state after a step: the writes of all its tasks, applied together and in the order of the tasks. A step in which
 * some task is not done has none. Throws if a key refuses its writes.
 */
export function applyWrites(frame: Frame, outcomes: Outcomes): State | undefined {
  const [first] = outcomes;
  if (outcomes.length === 1 && first?.status === "done" && first.result.preview) return first.result.preview;
  if (!first || outcomes.some((outcome) => outcome?.status !== "done")) return undefined;
  return frame.state.apply(collectWrites(outcomes), (test) =>
    frame.tasks.filter((_, index) => collectWrites([outcomes[index]]).some(test)).map(({ node }) => node.name),
  );
}

/** The writes of the tasks that are done, in order. */
export function collectWrites(outcomes: Outcomes): readonly Write[] {
  const [first] = outcomes;
  if (outcomes.length === 1 && first?.status === "done") return first.result.writes;
  const writes: Write[] = [];
  for (const outcome of outcomes)
    if (outcome?.status === "done") for (const write of outcome.result.writes) writes.push(write);
  return writes;
}
