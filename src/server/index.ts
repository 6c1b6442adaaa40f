export { createHandler } from "./handler.js";
export type { Caller, HandlerOptions, Permissions } from "./options.js";
