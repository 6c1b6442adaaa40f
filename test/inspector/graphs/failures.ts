import { existsSync } from "node:fs";
import { END, lastValue, list, reducer, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { blockUntil, waitFor } from "./gates.js";

function failFirst(): never {
  throw new Error("the first way");
}

function failSecond(): never {
  throw new Error("the second way");
}

function addUp(sum: number, more: number) {
  if (more < 0) throw new Error("no debts");
  return sum + more;
}

function chooseRoute(how: string) {
  if (how === "router") throw new Error("no way");
  return END;
}

/** `how` says what goes wrong in its one step. */
export const faults = new StateGraph({ how: z.string(), count: z.number().default(0), sum: reducer(addUp, () => 0) })
  .addNode("a", ({ how }, { threadId }) => {
    if (how === "retry") return existsSync(`again-${threadId}`) ? failSecond() : failFirst();
    return how === "both" ? failFirst() : how === "reducer" ? { sum: -1 } : {};
  })
  .addNode("b", ({ how }) => (how === "both" ? failSecond() : { count: how === "value" ? Number.NaN : 1 }))
  .addNode("c", ({ how }) => (how === "timeout" ? new Promise<void>(() => {}) : undefined), { timeout: 20 })
  .addEdge(START, "a")
  .addEdge(START, "b")
  .addEdge(START, "c")
  .addConditionalEdges("b", ({ how }) => chooseRoute(how), [END])
  .compile();

/** `stuck` ignores its signal, and keeps its process busy if `blocks`. */
export const hang = new StateGraph({ blocks: z.boolean(), log: list<string>() })
  .addNode("before", () => ({ log: ["before"] }))
  .addNode("stuck", async ({ blocks }, { threadId }) => {
    await (blocks ? blockUntil : waitFor)(`go-${threadId}`);
    return { log: ["stuck"] };
  })
  .addEdge(START, "before")
  .addEdge("before", "stuck")
  .compile();

const research = new StateGraph({ notes: list<string>(), tries: lastValue<number>().default(0) })
  .addNode("search", ({ tries }) => ({ tries: tries + 1, notes: ["found"] }))
  .addNode("confirm", (_, { interrupt }) => ({ notes: [`rated ${interrupt("How good?")}`] }))
  .addEdge(START, "search")
  .addEdge("search", "confirm")
  .compile();

export const nested = new StateGraph({ notes: list<string>(), side: lastValue<string>().optional() })
  .addNode("research", research)
  .addNode("quick", () => ({ side: "written" }))
  .addNode("write", () => ({ notes: ["written up"] }))
  .addEdge(START, "research")
  .addEdge(START, "quick")
  .addEdge("research", "write")
  .compile();
