import { type DataConverter, defaultPayloadConverter } from "@temporalio/client";
import type { Snapshot } from "../../types/api/results.js";
import { getState, getStateHistory } from "../pregel/thread.js";
import { findHosted, type Hosted } from "./hosted.js";
import { pack } from "./parcel.js";
import type { Errand, Reply } from "./protocol.js";
import { Wire } from "./wire.js";

/** A page of history ends at this many checkpoints, or once it has this many characters. */
const [PAGE, PAGE_SIZE] = [200, 4 * 2 ** 20];

/** How many characters of replies end a query, before the last one is added. */
const REPLY_SIZE = 100_000;
/** How the JSON of marked errands starts. No other payload can, since users' values travel within strings. */
const MARK = Buffer.from('{"stepgraphErrands":');

type PayloadCodec = NonNullable<DataConverter["payloadCodecs"]>[number];
type Payload = Parameters<PayloadCodec["encode"]>[0][number];

/** Runs the errands that a desk's query handler has marked, and sends their replies in their place. */
export function errandCodec(graphs: ReadonlyMap<string, Hosted>): PayloadCodec {
  const swap = async (payload: Payload): Promise<Payload> => {
    if (!payload.data || !MARK.equals(payload.data.subarray(0, MARK.length))) return payload;
    const { stepgraphErrands } = defaultPayloadConverter.fromPayload<{ stepgraphErrands: Errand[] }>(payload);
    return defaultPayloadConverter.toPayload(await repliesTo(stepgraphErrands, graphs));
  };
  return { encode: (payloads) => Promise.all(payloads.map(swap)), decode: async (payloads) => payloads };
}

/** Replies to as many as fit into one payload. The client sends the others again. */
async function repliesTo(errands: readonly Errand[], graphs: ReadonlyMap<string, Hosted>): Promise<Reply[]> {
  const replies: Reply[] = [];
  let size = 0;
  for (const errand of errands) {
    try {
      replies.push({ value: await run(findHosted(graphs, errand.graph), errand) });
    } catch (error) {
      replies.push({ error: new Wire().encode(error, "the error") });
    }
    size += JSON.stringify(replies.at(-1)).length;
    if (size > REPLY_SIZE) break;
  }
  return replies;
}

async function run({ program, scratch, wire }: Hosted, errand: Errand): Promise<unknown> {
  switch (errand.op) {
    case "write":
      return scratch.write(errand.log, errand.pieces, errand.after);
    case "read":
      return scratch.read(errand.log, errand.after);
    case "clear":
      return scratch.clear(errand.callId);
    case "getState": {
      const state = await getState(program, wire.decode(errand.query));
      return pack(scratch, errand.callId, state ? wire.encode(state, "the state") : "");
    }
    case "getStateHistory":
      return pack(scratch, errand.callId, await pageOf(getStateHistory(program, wire.decode(errand.query)), wire));
  }
}

async function pageOf(history: AsyncIterable<Snapshot>, wire: Wire): Promise<string> {
  const lines: string[] = [];
  let size = 0;
  for await (const state of history) {
    lines.push(wire.encode(state, "the state"));
    size += lines.at(-1)!.length;
    if (lines.length === PAGE || size > PAGE_SIZE) break;
  }
  return lines.join("\n");
}
