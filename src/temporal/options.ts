import type { DataConverter } from "@temporalio/client";
import { checkOption } from "../core/errors.js";

/** A data converter without its payload converter. Values are text by the time they reach Temporal, so none is needed. */
export function withJson({ payloadConverterPath, ...converter }: DataConverter = {}): DataConverter {
  return converter;
}

export const WAIT_FOR_WORKER_MS = 10_000;

/** Refuses a queue with no name. */
export function checkQueue(taskQueue: unknown): void {
  checkOption("taskQueue", taskQueue ?? null, typeof taskQueue === "string" && taskQueue !== "", "the name of a queue");
}

/** Refuses each time that is not 0 or more. `Infinity` is fine. */
export function checkWaits(waits: Record<string, number>): void {
  for (const [name, ms] of Object.entries(waits)) checkOption(name, ms, ms >= 0, "0 or more");
}
