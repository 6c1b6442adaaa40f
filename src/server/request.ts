import type { Context, Hono } from "hono";
import { getMessage } from "../core/errors.js";
import { invalid, Refusal } from "./errors.js";
import { type Check, type Shaped, shape } from "./fields.js";
import type { Caller } from "./options.js";

/** What every route knows of its request. */
export type Env = { Variables: { caller: Caller; maxBodyBytes: number } };

/** The routes' home. */
export type App = Hono<Env>;

type Checks = Record<string, Check<unknown>>;

const MAX_NESTING = 200;

/** Reads a request's JSON body. */
export async function bodyOf<C extends Checks>(c: Context<Env>, checks: C): Promise<Shaped<C>> {
  const most = c.var.maxBodyBytes;
  const body = await textOf(c.req.raw, most).catch(() => {
    throw new Refusal(400, "INVALID_BODY", "The body could not be read to its end.");
  });
  if (body === undefined)
    throw new Refusal(413, "TOO_LARGE", `The body is larger than ${most} bytes, the server's maxBodyBytes.`);
  // A page of another origin can send other types with the user's cookies, without asking first.
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? (body ? "" : "application/json")))
    throw new Refusal(415, "INVALID_BODY", "The body must be JSON, with Content-Type: application/json.");
  return body ? shape(checks)(parsed(body), "") : {};
}

/** Reads a request's query. Parameters outside the protocol belong to the framework, or to `authorize`. */
export function queryOf<C extends Checks>(c: Context, checks: C): Shaped<C> {
  const known = Object.entries(c.req.queries()).filter(([name]) => Object.hasOwn(checks, name));
  return shape(checks)(Object.fromEntries(known.map(([name, all]) => [name, all.length > 1 ? all : all[0]])), "");
}

/** A body's text, or nothing as soon as it proves too large. */
async function textOf(request: Request, most: number): Promise<string | undefined> {
  const length = request.headers.has("transfer-encoding") ? null : request.headers.get("content-length");
  // In Node, opening the body as a stream costs more than a short run.
  if (length !== null) return Number(length) <= most ? request.text() : undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > most) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function parsed(body: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch (error) {
    throw new Refusal(400, "INVALID_BODY", `The body is not JSON: ${getMessage(error)}`);
  }
  if (nestsDeeper(value, MAX_NESTING)) throw invalid(`The body nests deeper than ${MAX_NESTING} levels.`);
  return value;
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => nestsDeeper(part, levels - 1));
}
