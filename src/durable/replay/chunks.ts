import type { AnyChunk, ChunkSink } from "../../core/chunks.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { WorkRecord } from "../format/records.js";
import type { DocumentCursor } from "../log/cursor.js";

/**
 * A graph does not repeat its finished steps, so code that streams one would get fewer chunks on a replay. This sends the
 * stored chunks first, and gives a sink that stores the rest.
 */
export function replayChunks(
  sink: ChunkSink,
  stored: WorkRecord["chunks"] = [],
  cursor: DocumentCursor<WorkRecord>,
  codec: ValueCodec,
): ChunkSink {
  for (const json of stored) sink.push(codec.decodeThrown(json, "a stream") as AnyChunk);
  return {
    modes: sink.modes,
    subgraphs: sink.subgraphs,
    attach: (token) => sink.attach(token),
    waitForReader: (backlog) => sink.waitForReader(backlog),
    push(chunk) {
      // A chunk may hold an error. One that cannot be stored comes back as text, and is left out.
      const json = codec.encodeThrown(chunk, "a stream");
      if (typeof json === "object") cursor.append("chunks", [json]);
      sink.push(chunk);
    },
  };
}
