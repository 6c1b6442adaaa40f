import type { AnyGraph } from "../../types/api/compiled.js";
import { checkCount, checkOption, checkTime } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { noop } from "../core/promise.js";
import { checkKeys } from "../core/suggest.js";

/** Who sent a request, as `authorize` tells it. */
export interface Caller {
  /** Names the user. A thread or a run is visible only to the owner who made it. */
  readonly owner: string;
  /** The `context` of the runs that this request starts. */
  readonly context?: unknown;
}

/** What clients may do and see. Only `breakpoints` and `forks` are on by default. */
export interface Permissions {
  /** Carry on past `interruptBefore` and `interruptAfter`, with `input: null`. */
  readonly breakpoints: boolean;
  /** Run from an earlier checkpoint, as `useStream` does to edit a message or to regenerate an answer. */
  readonly forks: boolean;
  /** Send `command.goto`. */
  readonly goto: boolean;
  /** Write any key, with `updateState` or `command.update`. */
  readonly edits: boolean;
  /** Fork from behind a pause, which runs what was approved there again without asking. */
  readonly replays: boolean;
  /** Send assistant, tool and system messages and links to files, and replace or remove messages. */
  readonly messages: boolean;
  /** See every key of the state, also in subgraphs, and the results of `task()` calls. */
  readonly state: boolean;
  /** See the tokens of every model, also of those whose conversation is not output. */
  readonly tokens: boolean;
  /** See the messages of the errors that nodes and databases throw. */
  readonly errors: boolean;
}

type AuthorizeResult = Caller | undefined | null | false;

/** What {@link createHandler} takes. */
export interface HandlerOptions {
  /** The graphs and entrypoints to serve. A graph's name here is its assistant id. */
  readonly graphs: Readonly<Record<string, AnyGraph>>;
  /** Says who sent a request, or returns nothing to refuse it. It is called for every request. */
  readonly authorize: (request: Request) => AuthorizeResult | Promise<AuthorizeResult>;
  /** What clients may do beyond the safe defaults. `"all"` is for those whom you trust as your own code. */
  readonly allow?: "all" | Partial<Permissions> | undefined;
  /** The path under which the handler is mounted, such as `"/api/graphs"`. */
  readonly basePath?: string | undefined;
  /** Gets each failure of a run or of the server, in full. */
  readonly onError?: ((error: unknown) => void) | undefined;
  /** Lets new input replace a pause, which is otherwise answered with 409. */
  readonly discardPause?: boolean | undefined;
  /** How many steps a run may take. A client can only ask for fewer. Default: 1,000. */
  readonly recursionLimit?: number | undefined;
  /** The size of the largest request body. Default: 4 MiB. */
  readonly maxBodyBytes?: number | undefined;
  /** How long a client may leave its stream unread, before it counts as disconnected. Default: a minute. */
  readonly stallMs?: number | undefined;
}

/** The options, checked and with their defaults. */
export interface HandlerSettings {
  readonly allow: Permissions;
  readonly basePath: string;
  readonly onError: (error: unknown) => void;
  readonly discardPause: boolean;
  readonly recursionLimit: number;
  readonly maxBodyBytes: number;
  readonly stallMs: number;
}

const HANDLER_OPTIONS: readonly (keyof HandlerOptions)[] = [
  "graphs",
  "authorize",
  "allow",
  "basePath",
  "onError",
  "discardPause",
  "recursionLimit",
  "maxBodyBytes",
  "stallMs",
];

/** Checks the options, and fills in the defaults. */
export function resolveHandlerOptions(options: HandlerOptions): HandlerSettings {
  const { graphs, authorize, basePath = "/", onError = noop, discardPause = false } = options;
  const { recursionLimit = 1_000, maxBodyBytes = 4 * 2 ** 20, stallMs = 60_000 } = options;
  checkKeys("createHandler", options, HANDLER_OPTIONS);
  checkOption("authorize", authorize ?? null, typeof authorize === "function", "a function that returns { owner }");
  checkOption("graphs", graphs ?? null, isPlainObject(graphs), "an object of compiled graphs by name");
  checkOption("basePath", basePath, /^\/[^?#]*$/.test(basePath), "a path that starts with /");
  checkOption("onError", onError, typeof onError === "function", "a function");
  checkCount("recursionLimit", recursionLimit);
  checkCount("maxBodyBytes", maxBodyBytes);
  checkTime("stallMs", stallMs);
  // A reporter that fails must not take the server down.
  const report = (error: unknown): void => void (async () => onError(error))().catch(noop);
  const allow = resolvePermissions(options.allow);
  return { allow, basePath, onError: report, discardPause, recursionLimit, maxBodyBytes, stallMs };
}

function resolvePermissions(allow: HandlerOptions["allow"] = {}): Permissions {
  const all = allow === "all";
  checkOption("allow", allow, all || isPlainObject(allow), `"all", or an object such as { edits: true }`);
  const permissions = {
    breakpoints: true,
    forks: true,
    goto: all,
    edits: all,
    replays: all,
    messages: all,
    state: all,
    tokens: all,
    errors: all,
  };
  if (all) return permissions;
  checkKeys("allow", allow, Object.keys(permissions));
  for (const [name, value] of Object.entries(allow)) {
    checkOption(`allow.${name}`, value, typeof value === "boolean", "true or false");
    if (value !== undefined) Object.assign(permissions, { [name]: value });
  }
  return permissions;
}
