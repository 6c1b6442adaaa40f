import { type Checkpointer, list, START, StateGraph, task } from "stepgraph";
import { z } from "zod";

const reserve = task("reserve", () => ({ shelf: 17 }));
const note = () => ({ notes: Array.from({ length: 10 }, (_, n) => `Note ${n}: ${"so it goes, ".repeat(8)}`) });

/** Pauses in its second step, with a finished task and a kilobyte of state. */
export const createOldOrders = (checkpointer: Checkpointer) =>
  new StateGraph({ name: z.string(), dollars: z.number(), notes: list<string>() })
    .addSequence({ note, check: async (s, { interrupt }) => void interrupt({ name: s.name, ...(await reserve()) }) })
    .addEdge(START, "note")
    .compile({ name: "orders", checkpointer });

/** The next version. Unless its migration renames the node, every thread is stranded. */
export const createNewOrders = (checkpointer: Checkpointer, renames: boolean) =>
  new StateGraph({ customer: z.string(), cents: z.number(), notes: list<string>() })
    .addSequence({ note, review: () => {} })
    .addEdge(START, "note")
    .compile({
      name: "orders",
      checkpointer,
      migrate: [
        {
          version: 1,
          renameNodes: renames ? { check: "review" } : {},
          renameKeys: { name: "customer" },
          state: ({ dollars, ...rest }) => ({ ...rest, cents: dollars * 100 }),
        },
      ],
    });
