import type { Saver, StorageOf } from "../../types/api/compile-options.js";
import type {
  Entrypoint,
  EntrypointOptions,
  EntrypointProblem,
  EntrypointRuntime,
  Final,
  ValueOf,
} from "../../types/api/entrypoint.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { GuardObject } from "../../types/checks/problem.js";
import { lastValue } from "../channels/last-value.js";
import { Command } from "../core/command.js";
import { START } from "../core/constants.js";
import { checkOption, InvalidUpdateError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { andThen } from "../core/promise.js";
import { parse, type Schema } from "../core/schema.js";
import { Builder } from "../graph/builder.js";
import { Compiled } from "../graph/compiled.js";
import type { CompileOptions, NodeOptions } from "../graph/definition.js";
import type { Facade } from "../pregel/program.js";

/** What the last turn came to. Without `save`, the next one gets `value`. */
interface Outcome {
  readonly value?: unknown;
  readonly save?: unknown;
}

class FinalResult {
  constructor(readonly outcome: Outcome) {}
}

/** Both are boxed, since any value can be an input or a result, `undefined` included. */
const facade: Facade = {
  input: (value) => ({ input: [value] }),
  update: (value) => ({ outcome: { value } }),
  output: (values) => (values.outcome as Outcome | undefined)?.value,
};

type Options = CompileOptions & NodeOptions & { name: string; context?: Schema; events?: Schema; previous?: Schema };

function create(options: Options, fn: (input: unknown, runtime: Runtime) => unknown): Compiled {
  const { name, input, context, events, retry, timeout, ask, answer, previous, ...compile } = options;
  checkOption(
    "An entrypoint's name",
    name ?? null,
    typeof name === "string" && typeof fn === "function",
    "a string, and it needs a function",
  );
  const state = { input: lastValue(input ? boxed(input) : undefined!).optional(), outcome: lastValue().optional() };
  const node = (read: unknown, runtime: Runtime): unknown => {
    const values = read as Fields;
    const last = values.outcome as Outcome | undefined;
    const saved = last && "save" in last ? last.save : last?.value;
    return andThen(
      fn((values.input as unknown[] | undefined)?.[0], Object.assign(runtime, { previous: saved })),
      toUpdate,
    );
  };
  const builder = new Builder(state, { context, events })
    .addNode(name, node, { retry, timeout, ask, answer })
    .addEdge(START, name);
  const { "~program": program } = builder.compile({ ...compile, name });
  return new Compiled({ ...program, facade });
}

function boxed(schema: Schema): Schema {
  const validate = (box: unknown) =>
    andThen(
      parse(schema, (box as unknown[])[0], "INVALID_INPUT", () => "it fails its schema"),
      (value) => ({ value: [value] }),
    );
  return { "~standard": { version: 1, vendor: "stepgraph", validate } };
}

function toUpdate(result: unknown): unknown {
  if (result instanceof Command) return [{ outcome: { value: undefined } }, result];
  const outcome = result instanceof FinalResult ? result.outcome : { value: result };
  if ([outcome.value, outcome.save].some((part) => part instanceof Command || part instanceof FinalResult)) {
    throw new InvalidUpdateError(
      "An entrypoint returns a value, a Command or entrypoint.final, never one inside the other.",
    );
  }
  return { outcome };
}

/** The type of {@link entrypoint}. */
export interface EntrypointFactory {
  <
    Input,
    Result,
    Kept extends Saver = undefined,
    Previous = unknown,
    Context = undefined,
    Events = never,
    Ask = unknown,
    Answer = unknown,
    Given = Input,
  >(
    options: EntrypointOptions<Kept, Given, Input, Previous, Context, Events, Ask, Answer> &
      GuardObject<EntrypointProblem<Awaited<Result>, Previous>, unknown>,
    fn: (input: Input, runtime: EntrypointRuntime<Previous, Context, Events, Ask, Answer>) => Result,
  ): Entrypoint<Given, ValueOf<Awaited<Result>>, Context, Events, Ask, Answer, StorageOf<Kept>>;

  /** Returns `value` to the caller, and keeps `save` as the next turn's `previous`. */
  final<Value, Save>(result: { readonly value: Value; readonly save: Save }): Final<Value, Save>;
}

/**
 * Makes a workflow of a plain function, with a graph's `invoke`, `stream` and thread calls. After a pause or a crash
 * the function runs again from its top, and each {@link task} that had finished returns its stored result.
 *
 * @example
 * const essay = entrypoint({ name: "essay", checkpointer }, async (topic: string, { interrupt }) => {
 *   const text = await draft(topic);
 *   return interrupt(text) ? text : "";
 * });
 */
export const entrypoint = /* @__PURE__ */ Object.assign(create, {
  final: ({ value, save }: Outcome) => new FinalResult({ value, save }),
}) as unknown as EntrypointFactory;
