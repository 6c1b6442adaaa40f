/**
 * What a stream can give.
 *
 * @example
 * const modes: StreamMode[] = ["updates", "custom"];
 */
export type StreamMode = "values" | "updates" | "custom" | "messages" | "tasks" | "checkpoints" | "interrupts";
