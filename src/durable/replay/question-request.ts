// `interrupt`, `sleep` and `receive` are all questions. A person answers the first, the clock the second, and mail the third.
import type { InterruptOptions } from "../../../types/api/pauses.js";
import { checkOption, GraphError } from "../../core/errors.js";
import type { Schema } from "../../core/schema.js";
import { checkKeys, suggestName } from "../../core/suggest.js";
import type { Verb } from "../../engine/ports.js";
import type { QuestionRecord } from "../format/records.js";
import type { OpenThread } from "../thread/open-thread.js";
import { type ParsedTime, parseTime } from "../waiting/time.js";

/** One call of `interrupt`, `sleep` or `receive`, with its arguments checked. */
export interface QuestionRequest extends Pick<QuestionRecord, "value" | "key" | "wait"> {
  /** When it ends by itself, and what it then returns. */
  readonly time?: ParsedTime | undefined;
  readonly otherwise?: unknown;
  /** Parses a person's answer. */
  readonly schema?: Schema | undefined;
}

type AnyOptions = Pick<InterruptOptions, "key" | "answer"> & {
  readonly deadline?: unknown;
  readonly otherwise?: unknown;
};

type AskingThread = Pick<OpenThread, "program" | "graphName"> & { readonly codec: Pick<OpenThread["codec"], "encode"> };

const OPTIONS = { interrupt: ["key", "answer", "deadline", "otherwise"], sleep: ["key"], receive: ["key", "deadline"] };

/** Checks a call's arguments, and that its thread can be woken if it has to be. */
export function parseRequest(verb: Verb, value: unknown, options: AnyOptions, thread: AskingThread): QuestionRequest {
  checkKeys(verb, options, OPTIONS[verb]);
  const { key, deadline, otherwise, answer: schema } = options;
  checkOption(`${verb}'s key`, key, typeof key === "string", "a string");
  const time = deadline === undefined ? undefined : parseTime(`${verb}'s deadline`, deadline);
  if (verb === "interrupt") {
    const fix = "given with otherwise, the value that it returns when the deadline has passed";
    checkOption("interrupt's deadline", deadline, "otherwise" in options, fix);
    checkOption("interrupt's otherwise", otherwise, "deadline" in options, "given with a deadline");
    if (time) checkName("A deadline", thread);
    return { value: thread.codec.encode(value, "the question"), key, time, otherwise, schema };
  }
  if (verb === "sleep") {
    const length = parseTime("The time to sleep", value);
    checkName("sleep()", thread);
    return {
      wait: "sleep",
      value: length.at === undefined ? length.delayMs : new Date(length.at).toISOString(),
      key,
      time: length,
    };
  }
  const names = parseNames(value, thread);
  checkName("receive()", thread);
  return { wait: "mail", value: names, key, time };
}

function parseNames(given: unknown, { program: { inbox } }: AskingThread): string[] {
  const names = [given].flat();
  const isValid = names.length > 0 && names.every((name) => typeof name === "string");
  checkOption("The first argument of receive", given ?? null, isValid, "the name of some mail, or a list of names");
  const unique = [...new Set(names.map(String))].sort();
  const unknown = unique.find((name) => !inbox.has(name));
  if (unknown === undefined) return unique;
  const problem = `receive() waits for '${unknown}', which is not in the inbox of the thread's graph.`;
  throw new GraphError("INVALID_MAIL", problem + suggestName(unknown, inbox.keys()));
}

function checkName(what: string, { graphName }: AskingThread): void {
  if (graphName !== undefined) return;
  const problem = `${what} needs a graph with a name, by which a runner finds its threads.`;
  throw new GraphError("INVALID_GRAPH", `${problem} Pass one to compile(), beside the checkpointer.`);
}
