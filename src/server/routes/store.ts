import type { Context } from "hono";
import * as v from "valibot";
import type { Namespace, Store, StoreItem } from "../../../types/api/store.js";
import type { Fields } from "../../core/freeze.js";
import { ForbiddenError, NotSupportedError } from "../errors.js";
import { respondWithValue } from "../json.js";
import { type AppEnv, readBody, readQuery, type ServerApp } from "../request.js";
import { anyObject, anyValue, integer, parseField, partialObject, text } from "../schemas.js";
import { searchFields } from "../search.js";
import type { GraphService } from "../service.js";

const labels = v.pipe(v.array(text, "must be a list of strings."), v.maxLength(100, "must have at most 100 labels."));
/** In a query, the SDK joins a namespace's labels with periods. */
const namespace = v.pipe(
  labels,
  v.check((all) => all.every((label) => !label.includes(".")), "must have no period in a label."),
);
const minutes = v.pipe(v.number("must be a number of minutes."), v.gtValue(0, "must be more than 0 minutes."));
const index = v.union([v.literal(false), labels], "must be false, or a list of fields.");
const { limit, offset } = searchFields;

const address = { namespace, key: text };
const putBody = partialObject({ ...address, value: anyValue, index, ttl: minutes });
const deleteBody = partialObject(address);
const searchBody = partialObject({ namespace_prefix: namespace, filter: anyObject, query: text, limit, offset });
const namespacesBody = partialObject({ prefix: namespace, max_depth: integer(1, 100), limit, offset });

/** The routes of the store. A client's namespaces lie below its user's own, which it never sees. */
export function addStoreRoutes(app: ServerApp, service: GraphService): void {
  const { allow, storeNamespace } = service.settings;
  const stores = new Set([...service.assistants.values()].flatMap(({ graph }) => graph.store ?? []));
  const [shared] = stores.size === 1 ? stores : [];

  const openStore = (c: Context<AppEnv>): { store: Store; root: Namespace } => {
    if (!allow.store) throw new ForbiddenError("Using the store", "store");
    const store = service.settings.store ?? shared;
    if (!store)
      throw new NotSupportedError("The graphs here do not have one store. Pass it to createHandler as store.");
    const root = storeNamespace(c.var.caller.owner);
    if (Array.isArray(root) && root.length > 0) return { store, root };
    throw new TypeError("storeNamespace must return a list with at least one label.");
  };

  app.put("/store/items", async (c) => {
    const { store, root } = openStore(c);
    const { namespace = [], key, value, index, ttl } = await readBody(c, putBody);
    const item = parseField(v.nonOptional(anyValue, "is missing."), value, "value");
    await store.put([...root, ...namespace], parseField(text, key, "key"), item, { index, ttlMs: ttl && ttl * 60_000 });
    return new Response(null, { status: 204 });
  });

  app.get("/store/items", async (c) => {
    const { store, root } = openStore(c);
    const { namespace, key, refresh_ttl } = readQuery(c, { namespace: text, key: text, refresh_ttl: text });
    if (refresh_ttl === "true") throw new NotSupportedError("refresh_ttl is not supported. Put the item again.");
    const item = await store.get([...root, ...(namespace ? namespace.split(".") : [])], parseField(text, key, "key"));
    return respondWithValue(item ? describeItem(item, root) : null);
  });

  app.delete("/store/items", async (c) => {
    const { store, root } = openStore(c);
    const { namespace = [], key } = await readBody(c, deleteBody);
    await store.delete([...root, ...namespace], parseField(text, key, "key"));
    return new Response(null, { status: 204 });
  });

  app.post("/store/items/search", async (c) => {
    const { store, root } = openStore(c);
    const { namespace_prefix = [], limit = 10, ...query } = await readBody(c, searchBody);
    const items = await store.search([...root, ...namespace_prefix], { ...query, limit });
    return respondWithValue({ items: items.map((item) => describeItem(item, root)) });
  });

  app.post("/store/namespaces", async (c) => {
    const { store, root } = openStore(c);
    const { prefix = [], max_depth, limit = 100, offset } = await readBody(c, namespacesBody);
    const maxDepth = max_depth && max_depth + root.length;
    const found = await store.listNamespaces({ prefix: [...root, ...prefix], maxDepth, limit, offset });
    return respondWithValue({ namespaces: found.map((labels) => labels.slice(root.length)) });
  });
}

function describeItem({ namespace, key, value, createdAt, updatedAt, score }: StoreItem, root: Namespace): Fields {
  return { namespace: namespace.slice(root.length), key, value, created_at: createdAt, updated_at: updatedAt, score };
}
