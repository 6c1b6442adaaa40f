export { createHandler, type Handler } from "./handler.js";
export type { Caller, ContextSeed, HandlerOptions, Permissions } from "./options.js";
export type { ThreadRole } from "./thread-store.js";
