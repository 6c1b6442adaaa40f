import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { Fields } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { formatCheckpointId } from "../durable/log/document.js";
import { withFinished, writesOf } from "./finished.js";
import type { Frame, RootFrame } from "./frame.js";
import type { Key, Program } from "./program.js";
import { interruptsOf } from "./questions.js";
import { type Decode, withStored } from "./restore.js";
import type { Run } from "./run.js";
import { State } from "./state.js";

const isOutput = (key: Key): boolean => key.output;
const isTracked = (key: Key): boolean => key.kind !== "untracked";

/** The values that a caller gets. If the run has paused within a step, they include what its finished tasks wrote. */
export function outputOf({ program, state, plan, status }: Run): unknown {
  const writes = status === "pending" ? [] : writesOf(plan.tasks);
  const values = (writes.length > 0 ? withFinished(state, writes).state : state).pick(isOutput);
  return program.facade ? (status === "done" ? program.facade.output(values) : undefined) : values;
}

/** What `invoke` returns, once a run has stopped. */
export function resultOf(run: Run): RunResult {
  const values = outputOf(run);
  if (run.status === "done") return { status: "done", values, unmetJoins: run.unmet };
  const frame = run.slot!.read();
  return {
    status: "paused",
    values,
    next: nextOf(frame),
    interrupts: interruptsOf(frame, (tree) => run.slot!.decode(tree)),
  };
}

/** What `getState` shows of a frame. It reads also a thread that the graph can no longer run. */
export function snapshotOf(program: Program, frame: Frame, root: RootFrame, decode: Decode): Snapshot {
  const writes = (frame.tasks ?? [])
    .flatMap(({ effects }) => effects?.writes ?? [])
    .flatMap(([name, tree, overwrite]) => {
      const key = program.keys.get(name);
      return key ? [{ key, value: overwrite ? new Overwrite(decode(tree)) : decode(tree) }] : [];
    });
  const values: Fields = withFinished(
    withStored(State.initial(program), frame.values ?? {}, decode),
    writes,
  ).state.pick(isTracked);
  const [id = 0, parent = 0, time = 0] = root.mark ?? [];
  return {
    status: frame.status ?? "pending",
    values: program.facade ? program.facade.output(values) : values,
    next: nextOf(frame),
    interrupts: interruptsOf(frame, decode),
    error: frame === root && root.error ? structuredClone(root.error) : undefined,
    checkpointId: formatCheckpointId(root, id),
    parentId: parent ? formatCheckpointId(root, parent) : undefined,
    step: frame.step ?? 0,
    createdAt: new Date(time),
  };
}

function nextOf({ tasks = [] }: Frame): string[] {
  return tasks.filter(({ effects }) => !effects).map(({ node }) => node);
}
