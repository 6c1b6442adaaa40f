import type { Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { GenericSchema, ObjectEntries } from "valibot";
import { getMessage } from "../core/errors.js";
import { HttpError, InvalidRequestError } from "./errors.js";
import type { Caller } from "./options.js";
import { type PartialOutput, parseField, partialObject } from "./schemas.js";

/** What every route knows of its request. */
export type AppEnv = { Variables: { caller: Caller; maxBodyBytes: number } };

export type ServerApp = Hono<AppEnv>;

const MAX_NESTING = 200;

/** Reads and validates a request's JSON body. An empty one counts as `{}`. */
export async function readBody<T>(c: Context<AppEnv>, schema: GenericSchema<unknown, T>): Promise<T> {
  const body = await readText(c).catch((error) => {
    throw error instanceof HttpError
      ? error
      : new HttpError(400, "INVALID_BODY", "The body could not be read to its end.");
  });
  // A page of another origin can send other types with the user's cookies, without a CORS preflight.
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? (body ? "" : "application/json")))
    throw new HttpError(415, "INVALID_BODY", "The body must be JSON, with Content-Type: application/json.");
  return parseField(schema, body ? parseJsonBody(body) : {});
}

/** Reads and validates these parameters of a request's query. Any others belong to the framework, or to `authorize`. */
export function readQuery<Entries extends ObjectEntries>(c: Context, entries: Entries): PartialOutput<Entries> {
  const known = Object.entries(c.req.queries()).filter(([name]) => Object.hasOwn(entries, name));
  const query = Object.fromEntries(known.map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
  return known.length > 0 ? parseField(partialObject(entries), query) : {};
}

async function readText(c: Context<AppEnv>): Promise<string> {
  const { raw } = c.req;
  const { url, method, headers } = raw;
  const maxSize = c.var.maxBodyBytes;
  // bodyLimit opens every body as a stream, which in Node costs more than a short run.
  if (Number(headers.get("content-length") ?? NaN) <= maxSize && !headers.has("transfer-encoding")) return raw.text();

  const onError = (): never => {
    throw new HttpError(413, "TOO_LARGE", `The body is larger than ${maxSize} bytes, the server's maxBodyBytes.`);
  };
  // It also clones the request, which fails for the imitations of Request that some hosts pass. So it gets a real one.
  const init = { method, headers, body: raw.body, duplex: "half" };
  c.req.raw = new Request(url, init);
  try {
    await bodyLimit({ maxSize, onError })(c, async () => {});
    return await c.req.raw.text();
  } finally {
    c.req.raw = raw;
  }
}

function parseJsonBody(body: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch (error) {
    throw new HttpError(400, "INVALID_BODY", `The body is not JSON: ${getMessage(error)}`);
  }
  if (nestsDeeper(value, MAX_NESTING))
    throw new InvalidRequestError(`The body nests deeper than ${MAX_NESTING} levels.`);
  return value;
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => nestsDeeper(part, levels - 1));
}
