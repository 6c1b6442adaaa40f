// Each step is an invoked promise, as async work is in XState. It stores nothing.
import { assign, createActor, createMachine, fromPromise, toPromise } from "xstate";
import { check, range } from "../steps/workload.js";
import type { Engine } from "./side.js";

const add = fromPromise<number, number>(async ({ input }) => input + 1);

const createStep = (target: string) => ({
  invoke: {
    src: add,
    input: ({ context }) => context.n,
    onDone: { target, actions: assign({ n: ({ event }) => event.output }) },
  },
});

function createRun(states: object): () => Promise<unknown> {
  const machine = createMachine({
    context: { n: 0 },
    initial: "first",
    states: { ...states, done: { type: "final" } },
    output: ({ context }) => context.n,
  });
  return () => toPromise(createActor(machine).start());
}

export const side: Engine<undefined> = {
  open: async () => undefined,

  loop(steps) {
    const route = { always: [{ guard: ({ context }) => context.n < steps, target: "first" }, { target: "done" }] };
    const run = createRun({ first: createStep("route"), route });
    return async () => check(await run(), steps);
  },

  manyRuns(runs) {
    const run = createRun({ first: createStep("second"), second: createStep("third"), third: createStep("done") });
    return async () => void (await Promise.all(range(runs).map(async () => check(await run(), 3))));
  },
};
