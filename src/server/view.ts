import type { Interrupt, Snapshot } from "../../types/api/results.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { toJsonSchema } from "../core/schema.js";
import type { HostedGraph } from "../integration/index.js";
import { addActionRequests } from "./approvals.js";
import { CANCELLED, redactError } from "./errors.js";
import { isConversation, type StoredMessage, toProtocolMessages } from "./messages.js";
import type { Permissions } from "./options.js";

type GraphPath = readonly string[];

/** An open question, as the protocol describes it. */
export type ProtocolInterrupt = Fields & Interrupt;

/** A pending node, as the protocol describes it. */
type ProtocolTask = Fields & { readonly id: string; readonly interrupts: readonly Fields[] };

/** What clients see of a graph's data, in the protocol's shapes. Nothing of the state leaves the server another way. */
export class ClientView {
  constructor(
    private readonly graph: HostedGraph,
    readonly allow: Permissions,
  ) {}

  /** The keys of a state or an update that may be seen. The SDK needs an object, so a plain result is `{ value }`. */
  filterValues(values: unknown, path: GraphPath = []): object {
    const graphs = this.listGraphsOnPath(path);
    const graph = graphs.at(-1);
    if (!graph || graph.isEntrypoint) return path.length === 0 || this.allow.state ? wrapPrimitive(values) : {};
    const shown = Object.entries(values ?? {}).filter(([name]) => this.allow.state || isOutput(graphs, name));
    return Object.fromEntries(
      shown.map(([name, value]) => [
        name,
        isConversation(graph.keys.get(name)) ? toProtocolConversation(value, this.allow) : value,
      ]),
    );
  }

  /** Whether the tokens of a model may be seen: only if they cannot be meant for a conversation that is private. */
  showsTokens(path: GraphPath): boolean {
    return this.allow.tokens || this.showsConversation(path);
  }

  /** Whether the graph at a path has a conversation, and all that it has are output. */
  showsConversation(path: GraphPath): boolean {
    const graphs = this.listGraphsOnPath(path);
    const conversations = [...(graphs.at(-1)?.keys.values() ?? [])].filter(isConversation);
    return conversations.length > 0 && conversations.every(({ name }) => isOutput(graphs, name));
  }

  /** A thread's open questions, each with the schema of its answer where that is known. */
  describeInterrupts(interrupts: readonly Interrupt[]): ProtocolInterrupt[] {
    return addActionRequests(interrupts).map(({ id, node, path, value, deadline }) => {
      const answer = this.graph.findSubgraph(path)?.findAnswerSchema(node);
      return { id, value, node, path, deadline, response_schema: toJsonSchema(answer, "input") };
    });
  }

  /** A checkpoint, as the protocol's thread state. */
  describeSnapshot(threadId: string, snapshot: Snapshot, path: GraphPath = []): Fields {
    const toAddress = (id: string): Fields => toCheckpointAddress(threadId, id, path);
    return {
      values: this.filterValues(snapshot.values, path),
      next: snapshot.next,
      tasks: this.describeTasks(snapshot),
      interrupts: this.describeInterrupts(snapshot.interrupts),
      waits: snapshot.waits,
      checkpoint: toAddress(snapshot.checkpointId),
      parent_checkpoint: snapshot.parentId ? toAddress(snapshot.parentId) : null,
      metadata: { step: snapshot.step, status: snapshot.status },
      created_at: snapshot.createdAt,
    };
  }

  /**
   * One task for each pending node. `useStream` looks for the error on the last, and takes pending tasks without an
   * error for a breakpoint. Those of a cancelled run therefore carry one.
   */
  describeTasks({ checkpointId, status, next, interrupts, error }: Snapshot): ProtocolTask[] {
    const asked = new Map<string, Fields[]>();
    for (const one of this.describeInterrupts(interrupts)) {
      const name = one.path[0] ?? one.node;
      if (!asked.get(name)?.push(one)) asked.set(name, [one]);
    }
    const failure = status === "cancelled" ? CANCELLED : error && redactError(error, this.allow);
    const failed = failure && (error?.path?.[0] ?? error?.node ?? next.at(-1) ?? "");
    const names = failed === undefined ? next : [...next.filter((_, at) => at !== next.indexOf(failed)), failed];
    return names.map((name, index) => {
      const own = asked.get(name) ?? [];
      asked.delete(name);
      const error = failure && index === names.length - 1 ? JSON.stringify(failure) : null;
      return { id: `${checkpointId}:${index}`, name, error, interrupts: own, checkpoint: null, state: null };
    });
  }

  /** The graphs from the root down to a path. One that a node's code invoked is not known. */
  private listGraphsOnPath(path: GraphPath): (HostedGraph | undefined)[] {
    return [this.graph, ...path.map((_, index) => this.graph.findSubgraph(path.slice(0, index + 1)))];
  }
}

/** Where the protocol says a checkpoint is. */
export function toCheckpointAddress(threadId: string, checkpointId: string, path: GraphPath = []): Fields {
  return { thread_id: threadId, checkpoint_ns: toNamespace(path), checkpoint_id: checkpointId, checkpoint_map: null };
}

/** A path as the protocol writes it. A name must not end its segment, or its line of the stream. */
export function toNamespace(path: GraphPath): string {
  return path.map((name) => name.replace(/[%|\r\n]/g, encodeURIComponent)).join("|");
}

/** A subgraph's key reaches the client only if every graph on the way hands it out. */
function isOutput(graphs: readonly (HostedGraph | undefined)[], name: string): boolean {
  return graphs.every((graph) => graph?.keys.get(name)?.output && !graph.isEntrypoint);
}

function wrapPrimitive(value: unknown): object {
  return isPlainObject(value) || Array.isArray(value) ? value : { value };
}

function toProtocolConversation(value: unknown, allow: Permissions): unknown {
  if (value instanceof Overwrite) return new Overwrite(toProtocolConversation(value.value, allow) as never);
  return ([value].flat() as StoredMessage[]).flatMap((message) => toProtocolMessages(message, allow));
}
