import { START } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { afterEach, vi } from "vitest";
import { z } from "zod";
import { basic, loose } from "../helpers.js";

export const inbox = { paid: z.object({ cents: z.number() }), note: z.string() };

/** A builder with that inbox, whose nodes run one after another. */
export const steps = (nodes: Record<string, any>, schemas: object = {}): any =>
  loose(basic, { inbox, ...schemas })
    .addSequence(nodes)
    .addEdge(START, Object.keys(nodes)[0]);

/** Waits until a check passes. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

/** Waits until a pause's time has come. */
export const pass = ({ wakeAt }: { wakeAt?: Date }) =>
  new Promise((resolve) => setTimeout(resolve, wakeAt!.getTime() - Date.now() + 10));

/** Makes runners that are shut down after each test, and keep what they report in `errors`. */
export function useRunners() {
  const made: any[] = [];
  afterEach(() => Promise.all(made.splice(0).map((runner) => runner.shutdown())));
  return (options: any): any => {
    const errors: any[] = [];
    const runner = Object.assign(createRunner({ onError: (error) => errors.push(error), ...options }), { errors });
    made.push(runner);
    return runner;
  };
}
