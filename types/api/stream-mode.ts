/**
 * What a stream can give.
 *
 * @example
 * const modes: StreamMode[] = ["updates", "custom"];
 */
export type StreamMode = "values" | "updates" | "custom" | "messages" | "tasks" | "checkpoints" | "interrupts";

/** The options that only `stream` has. */
export interface StreamOptions<Mode, Deep> {
  /** What to give: one mode, or a list. Default: `"updates"`. */
  readonly streamMode?: Mode | readonly Mode[] | undefined;
  /** Also gives the chunks of subgraphs. Those of the `messages` mode always come. */
  readonly subgraphs?: Deep | undefined;
}
