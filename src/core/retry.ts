import type { RetryPolicy } from "../../types/api/policies.js";
import { GraphError, getMessage, TimeoutError } from "./errors.js";
import { isInstance } from "./realm.js";

/** The fields in which the common HTTP and model clients report a response. */
interface HttpFailure {
  readonly name?: unknown;
  readonly status?: unknown;
  readonly statusCode?: unknown;
  readonly headers?: unknown;
  readonly responseHeaders?: unknown;
  readonly response?: HttpFailure;
}

const BUGS = [TypeError, ReferenceError, SyntaxError, RangeError, EvalError, URIError];
/**
 * `fetch` reports a network failure as a TypeError. These are its words in Node, the browsers, Deno and Bun, which starts
 * with the system's code. Cloudflare Workers throw a plain Error.
 */
const NETWORK =
  /^(fetch failed|terminated|Failed to fetch|Load failed|NetworkError|network error|error (sending|reading)|unexpected end of file|getaddrinfo |E[A-Z_]+: )|argument to fetch\(\)$/;

/** The default `retryOn`: everything but programming errors, aborts, and a 4xx status other than 408 and 429. */
export function isTransient(error: unknown): boolean {
  if (error instanceof GraphError) return error instanceof TimeoutError || error.code === "STORAGE_FAILED";
  const { name, status, statusCode, response }: HttpFailure = Object(error);
  const code = Number(status ?? statusCode ?? response?.status);
  if (code >= 400 && code < 500) return code === 408 || code === 429;
  if (BUGS.some((bug) => isInstance(error, bug))) return NETWORK.test(getMessage(error));
  // The AI SDK's RetryError says that it has made several attempts already.
  return name !== "AbortError" && name !== "AssertionError" && name !== "AI_RetryError";
}

/** How long to wait after a failed attempt, or `undefined` if there is to be no other. */
export function getRetryDelay(policy: RetryPolicy, attempt: number, error: unknown): number | undefined {
  const {
    maxAttempts = 3,
    initialMs = 500,
    factor = 2,
    maxMs = 128_000,
    jitter = true,
    retryOn = isTransient,
  } = policy;
  if (attempt >= maxAttempts || !retryOn(error)) return undefined;
  const backoff = initialMs * factor ** (attempt - 1) * (jitter ? 0.75 + Math.random() / 2 : 1);
  return Math.min(Math.max(Math.min(backoff, maxMs), readRetryAfter(error)), 2 ** 31 - 1);
}

function readRetryAfter(error: unknown): number {
  const failure: HttpFailure = Object(error);
  const headers: Partial<Headers> = Object(failure.responseHeaders ?? failure.headers ?? failure.response?.headers);
  const read = (wanted: string): unknown =>
    headers.get?.(wanted) ?? Object.entries(headers).find(([name]) => name.toLowerCase() === wanted)?.[1];
  // It gives seconds, or a date. Providers of models add a more exact header.
  const value = read("retry-after");
  return Number(read("retry-after-ms")) || Number(value) * 1000 || Date.parse(String(value)) - Date.now() || 0;
}
