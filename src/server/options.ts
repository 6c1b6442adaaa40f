import type { AnyGraph } from "../../types/api/compiled.js";
import type { Schema } from "../../types/api/schema.js";
import type { Namespace, Store } from "../../types/api/store.js";
import { checkCount, checkOption, checkTime } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { type MaybePromise, noop } from "../core/promise.js";
import { isSchema } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import { GraphRunner } from "../runner/runner.js";
import type { GraphContext, Runner } from "../runner/types.js";

/** Who sent a request, as `authorize` tells it. */
export interface Caller<User = unknown> {
  /** Names the user. A thread is visible only to the owner who made it, and to those with whom it is shared. */
  readonly owner: string;
  /** What else the option `context` needs to know of the user, such as a tenant. It is stored with each run. */
  readonly user?: User;
  /** The context of a graph for which the option `context` has no function. After a crash, its run waits for this user. */
  readonly context?: unknown;
}

/** What a run's context is made from. It is stored, so that any server can make the context again. */
export interface ContextSeed<Settings = unknown, User = unknown> {
  /** Who started the run, or answered its question. */
  readonly owner: string;
  /** Who made the thread. That is someone else only if the thread is shared. */
  readonly threadOwner: string;
  /** What `authorize` gave as `user`. */
  readonly user: User;
  /** What the graph's schema under `settings` made of what the client sent. */
  readonly settings: Settings;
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
  /** Answer a question that the thread has left behind, or fork from behind a pause. Both repeat what was approved. */
  readonly replays: boolean;
  /** Send assistant, tool and system messages and links to files, and replace or remove messages. */
  readonly messages: boolean;
  /** See every key of the state, also in subgraphs, and the results of `task()` calls. */
  readonly state: boolean;
  /** See the tokens of every model, also of those whose conversation is not output. */
  readonly tokens: boolean;
  /** See the messages of the errors that nodes, tools and databases throw. */
  readonly errors: boolean;
  /** Read and write the store, within the user's own namespace. */
  readonly store: boolean;
  /** Deliver mail to a thread: that of any name in its graph's inbox, or of these names. */
  readonly mail: boolean | readonly string[];
  /** Make schedules, which start runs until they are deleted. */
  readonly crons: boolean;
}

type AuthorizeResult<User> = Caller<User> | undefined | null | false;
type NamedGraphs = Readonly<Record<string, AnyGraph>>;
type SettingsSchemas<Graphs> = { readonly [Name in keyof Graphs]?: Schema };
type SettingsOutput<Schemas, Name> = Name extends keyof Schemas
  ? NonNullable<Schemas[Name]> extends Schema<infer _Input, infer Output>
    ? Output
    : undefined
  : undefined;

/** What {@link createHandler} takes. */
export interface HandlerOptions<
  Graphs extends NamedGraphs = NamedGraphs,
  Schemas = SettingsSchemas<Graphs>,
  User = unknown,
> {
  /** The graphs and entrypoints to serve. A graph's name here is its assistant id. */
  readonly graphs: Graphs;
  /** Says who sent a request, or returns nothing to refuse it. It is called for every request. */
  readonly authorize: (request: Request) => AuthorizeResult<User> | Promise<AuthorizeResult<User>>;
  /** For a graph, the schema of what a client may send with a run, such as the choice of a model. */
  readonly settings?: (Schemas & SettingsSchemas<NoInfer<Graphs>>) | undefined;
  /** For a graph, how to make a run's context from its user and its settings. */
  readonly context?:
    | NoInfer<{
        readonly [Name in keyof Graphs]?: (
          seed: ContextSeed<SettingsOutput<Schemas, Name>, User>,
          run: { readonly threadId: string },
        ) => MaybePromise<GraphContext<Graphs[Name]>>;
      }>
    | undefined;
  /** The runner to work on, which has these graphs and makes their contexts. You run it. Default: the handler's own. */
  readonly runner?: Pick<Runner, "run" | "shutdown"> | undefined;
  /** What clients may do beyond the safe defaults. `"all"` is for those whom you trust as your own code. */
  readonly allow?: "all" | Partial<Permissions> | undefined;
  /** The path under which the handler is mounted, such as `"/api/graphs"`. */
  readonly basePath?: string | undefined;
  /** Gets each failure of a run or of the server, in full. */
  readonly onError?: ((error: unknown) => void) | undefined;
  /** Whether new input replaces a pause, for all graphs or by name. By default it replaces only tools' approvals. */
  readonly discardPause?: boolean | NoInfer<{ readonly [Name in keyof Graphs]?: boolean }> | undefined;
  /** The store that `allow.store` opens. Default: that of the graphs, if they have just one. */
  readonly store?: Store | undefined;
  /** Where in the store a user's items lie. Default: `["owners", owner]`. */
  readonly storeNamespace?: ((owner: string) => Namespace) | undefined;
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
  readonly store: Store | undefined;
  readonly storeNamespace: (owner: string) => Namespace;
  readonly recursionLimit: number;
  readonly maxBodyBytes: number;
  readonly stallMs: number;
}

const HANDLER_OPTIONS: readonly (keyof HandlerOptions)[] = [
  "graphs",
  "authorize",
  "settings",
  "context",
  "runner",
  "allow",
  "basePath",
  "onError",
  "discardPause",
  "store",
  "storeNamespace",
  "recursionLimit",
  "maxBodyBytes",
  "stallMs",
];

/** Checks the options, and fills in the defaults. */
export function resolveHandlerOptions(options: HandlerOptions): HandlerSettings {
  const {
    graphs,
    authorize,
    basePath = "/",
    onError = noop,
    discardPause,
    store,
    storeNamespace = toOwnNamespace,
  } = options;
  const { recursionLimit = 1_000, maxBodyBytes = 4 * 2 ** 20, stallMs = 60_000 } = options;
  checkKeys("createHandler", options, HANDLER_OPTIONS);
  checkOption("authorize", authorize ?? null, typeof authorize === "function", "a function that returns { owner }");
  checkOption("graphs", graphs ?? null, isPlainObject(graphs), "an object of compiled graphs by name");
  checkOption("basePath", basePath, /^\/[^?#]*$/.test(basePath), "a path that starts with /");
  checkOption("onError", onError, typeof onError === "function", "a function");
  checkByGraph("settings", options.settings, graphs, isSchema, "a schema");
  checkByGraph("context", options.context, graphs, (one) => typeof one === "function", "a function");
  if (typeof discardPause !== "boolean")
    checkByGraph("discardPause", discardPause, graphs, (one) => typeof one === "boolean", "true or false");
  checkOption("runner", options.runner, options.runner instanceof GraphRunner, "what createRunner gave");
  checkOption("store", store, typeof store?.search === "function", "a store");
  checkOption("storeNamespace", storeNamespace, typeof storeNamespace === "function", "a function");
  checkCount("recursionLimit", recursionLimit);
  checkCount("maxBodyBytes", maxBodyBytes);
  checkTime("stallMs", stallMs);
  // A reporter that fails must not take the server down.
  const report = (error: unknown): void => void (async () => onError(error))().catch(noop);
  const allow = resolvePermissions(options.allow);
  return { allow, basePath, onError: report, store, storeNamespace, recursionLimit, maxBodyBytes, stallMs };
}

function toOwnNamespace(owner: string): Namespace {
  return ["owners", owner];
}

/** Checks an option that has a value for some of the graphs. */
function checkByGraph(
  name: string,
  option: object | undefined,
  graphs: NamedGraphs,
  isValid: (value: unknown) => boolean,
  expected: string,
): void {
  checkOption(name, option, isPlainObject(option), "an object with the names of graphs as its keys");
  checkKeys(name, option ?? {}, Object.keys(graphs));
  for (const [graph, value] of Object.entries(option ?? {}))
    checkOption(`${name}.${graph}`, value, isValid(value), expected);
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
    store: all,
    mail: all,
    crons: all,
  };
  if (all) return permissions;
  checkKeys("allow", allow, Object.keys(permissions));
  for (const [name, value] of Object.entries(allow)) {
    const isNames = name === "mail" && Array.isArray(value) && value.every((one) => typeof one === "string");
    checkOption(`allow.${name}`, value, isNames || typeof value === "boolean", "true or false");
    if (value !== undefined) Object.assign(permissions, { [name]: value });
  }
  return permissions;
}
