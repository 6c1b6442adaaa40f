import type { Side } from "../steps/workload.js";

/** What an engine with another model than LangGraph's can be asked to do. */
export type Engine<Saver> = Pick<Required<Side<Saver>>, "open" | "loop" | "manyRuns">;
