// The context that `authorize` gives may hold secrets and live clients, so it is kept in memory only. If it is lost with
// its process, its run is neither failed nor run without it. The run waits until its user's next request for that thread,
// such as that of a client that reconnects, and carries on with what `authorize` gives then. If that has other data than
// the first, as a checksum tells, the run fails and is left for its user to carry on.
import { GraphError } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { Lru } from "../../core/lru.js";
import type { RunCall } from "../../runner/executor.js";
import type { Caller } from "../options.js";
import { digest } from "./affinity.js";

/** The contexts of so many runs that are queued or waiting are kept. */
const MAX_CONTEXTS = 100_000;
/** How often a run that lacks its context is offered to the servers again. */
const RETRY_MS = 60_000;
/** How deep the checksum looks. What lies below is the inside of some client, and may have cycles. */
const CHECKED_LEVELS = 4;

/** What is stored of a context that `authorize` gave. */
export interface ContextOrigin {
  readonly user: string;
  /** Another handler may give the same user another context. */
  readonly basePath: string;
  /** Three characters: enough to notice a change, and too few to confirm a guess at a secret. */
  readonly checksum: string;
  /** The context itself, if it only names the user. */
  readonly context?: unknown;
}

/** The context of a run. That of a later request is not the original, and is `undefined` if it differs from that. */
interface KeptContext {
  readonly context: unknown;
  readonly isOriginal: boolean;
}

/** The contexts that `authorize` gave for runs that have not ended. */
export class ContextKeeper {
  private readonly contexts = new Lru<KeptContext>(MAX_CONTEXTS, Infinity);
  private readonly reported = new Lru<true>(MAX_CONTEXTS, Infinity);

  set(runId: string, context: unknown, isOriginal = true): void {
    this.contexts.set(runId, { context, isOriginal }, 0);
  }

  delete(runId: string): void {
    this.contexts.delete(runId);
  }

  find(runId: string, { context }: ContextOrigin): KeptContext | undefined {
    return this.contexts.get(runId) ?? (context === undefined ? undefined : { context, isOriginal: true });
  }

  /** Lets go of a run whose context is lost, and says so once. */
  async postpone({ claim, graph, threadId }: RunCall, runId: string, report: (error: unknown) => void): Promise<void> {
    await claim.postpone(graph.name, RETRY_MS);
    if (this.reported.get(runId)) return;
    this.reported.set(runId, true, 0);
    const problem = `Run '${runId}' waits for its user's next request for thread '${threadId}', since this process lacks the context that authorize gave.`;
    report(new GraphError("INVALID_CONTEXT", `${problem} With the option context.${graph.key}, no run has to wait.`));
  }
}

/** What may be stored of a caller's context, if there is one. */
export function toContextOrigin({ owner: user, context }: Caller, basePath: string): ContextOrigin | undefined {
  if (context === undefined) return undefined;
  // The user's name is stored anyway, so a context such as `{ userId }` gives nothing away.
  const values = isPlainObject(context) ? Reflect.ownKeys(context).map((key) => Reflect.get(context, key)) : [context];
  const isName = values.length > 0 && values.every((value) => value === user);
  const checksum = digest(JSON.stringify(toData(context, CHECKED_LEVELS))).slice(-3);
  return { user, basePath, checksum, ...(isName && { context }) };
}

/** The plain data in a value. Functions and instances, such as clients, differ in each process, and are left out. */
function toData(value: unknown, levels: number): unknown {
  if (Object(value) !== value) return [typeof value, String(value)];
  if (levels === 0 || !(isPlainObject(value) || Array.isArray(value))) return null;
  const fields = Object.getOwnPropertyDescriptors(value as object);
  return Object.keys(fields)
    .sort()
    .map((key) => [key, toData(Object(fields)[key].value, levels - 1)]);
}

/** The context with which a run goes on. */
export async function requireContext({ context }: KeptContext): Promise<unknown> {
  if (context !== undefined) return context;
  const problem = "The context that authorize gave was lost with its process, and authorize now gives another.";
  throw new GraphError("INVALID_CONTEXT", `${problem} Make it with the option context of createHandler.`);
}
