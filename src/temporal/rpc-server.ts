import { setTimeout as sleep } from "node:timers/promises";
import type { Snapshot } from "../../types/api/results.js";
import { Serializer } from "../integration/index.js";
import { storePayload } from "./payload.js";
import type { RpcOperation, RpcRequest, RpcResult } from "./protocol.js";
import { findGraph, type RegisteredGraph, type Registry } from "./registry.js";
import { findResults } from "./results.js";

/** A page of history ends at this many checkpoints, or once it has this many characters. */
const [PAGE_LENGTH, PAGE_SIZE] = [200, 4 * 2 ** 20];
/** A response takes no further result once it has this many characters. */
const RESPONSE_SIZE = 100_000;
/** The pauses of a long poll. Together they stay below the timeout of a workflow task. */
const POLL_PAUSES_MS = [20, 20, 20, 40, 40, 60, ...Array<number>(16).fill(100)];

/** Creates the local activity of `stepgraphRpc`. A long poll holds a workflow task's slot, so only some may wait. */
export function createRpcActivity(graphs: Registry, maxLongPolls: number, closing: AbortSignal) {
  let longPolls = 0;
  return async (request: RpcRequest): Promise<RpcResult[]> => {
    let results = await runOperations(graphs, request);
    if (!request.wait || longPolls >= maxLongPolls) return results;
    longPolls++;
    for (const ms of POLL_PAUSES_MS) {
      if (closing.aborted || !results.every(({ value }) => Array.isArray(value) && value.length === 0)) break;
      await sleep(ms);
      results = await runOperations(graphs, request);
    }
    longPolls--;
    return results;
  };
}

/** Runs as many operations as fit into one response. The client sends the others again. */
async function runOperations(graphs: Registry, { graph, operations }: RpcRequest): Promise<RpcResult[]> {
  const results: RpcResult[] = [];
  let size = 0;
  for (const operation of operations) {
    try {
      results.push({ value: await runOperation(findGraph(graphs, graph), operation) });
    } catch (error) {
      results.push({ error: new Serializer().encode(error, "the error") });
    }
    size += JSON.stringify(results.at(-1)).length;
    if (size > RESPONSE_SIZE) break;
  }
  return results;
}

async function runOperation(graph: RegisteredGraph, call: RpcOperation): Promise<unknown> {
  const { hosted, storage } = graph;
  const { scratch, serializer } = storage;
  if (call.op === "write") return scratch.write(call.log, call.pieces, call.after);
  if (call.op === "read") return scratch.read(call.log, call.after);
  if (call.op === "clear") return scratch.clear(call.workflowId);
  if (call.op === "findThread") return (await graph.getRunner().findRun(call.runId))?.run.threadId;
  if (call.op === "findResult") return [...(await findResults(graph, [call.runId])).values()];
  const states: AsyncIterable<Snapshot> | [Snapshot | undefined] =
    call.op === "getState"
      ? [await hosted.getState(serializer.decode(call.query))]
      : hosted.getStateHistory(serializer.decode(call.query));
  let [page, length] = ["", 0];
  for await (const state of states) {
    if (state) page += `${serializer.encode(state, "the state")}\n`;
    if (++length === PAGE_LENGTH || page.length > PAGE_SIZE) break;
  }
  return storePayload(scratch, call.workflowId, page);
}
