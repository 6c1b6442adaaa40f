import type { CheckpointerOption, StorageOf } from "../../types/api/compile-options.js";
import type {
  Entrypoint,
  EntrypointOptions,
  EntrypointProblem,
  EntrypointRuntime,
  EntrypointValue,
  Final,
} from "../../types/api/entrypoint.js";
import type { InboxData, InboxSchemas } from "../../types/api/inbox.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { GuardObject } from "../../types/checks/problem.js";
import { LastValue } from "../channels/last-value.js";
import { brand } from "../core/brand.js";
import { Command } from "../core/command.js";
import { START } from "../core/constants.js";
import { checkOption, InvalidUpdateError } from "../core/errors.js";
import { andThen } from "../core/promise.js";
import { parse, type Schema } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import type { ValueMapper } from "../engine/program.js";
import { Builder } from "../graph/builder.js";
import { Compiled } from "../graph/compiled.js";
import type { AnyCompileOptions, AnyNodeOptions, Schemas } from "../graph/definition.js";

/** What the last turn came to. Without `save`, the next one gets `value`. */
interface EntrypointOutput {
  readonly value?: unknown;
  readonly save?: unknown;
}

/** An entrypoint's state. */
interface EntrypointValues {
  readonly input?: readonly unknown[];
  readonly outcome?: EntrypointOutput;
}

class FinalResult {
  constructor(readonly outcome: EntrypointOutput) {}
}
brand(FinalResult, "FinalResult");

/** Both are boxed, since any value can be an input or a result, `undefined` included. */
const PLAIN_VALUES: ValueMapper = {
  showsKeys: false,
  toInput: (value) => ({ input: [value] }),
  toUpdate: (value) => ({ outcome: { value } }),
  toOutput: ({ outcome }: EntrypointValues) => outcome?.value,
};

type AnyEntrypointOptions = AnyCompileOptions &
  AnyNodeOptions &
  Pick<Schemas, "context" | "events" | "inbox"> & { name: string; previous?: Schema };

function createEntrypoint(options: AnyEntrypointOptions, fn: (input: unknown, runtime: Runtime) => unknown): Compiled {
  const { name, input, context, events, inbox, retry, timeout, ask, answer, previous, ...compile } = options;
  checkOption(
    "An entrypoint's name",
    name ?? null,
    typeof name === "string" && typeof fn === "function",
    "a string, and it needs a function",
  );
  const state = { input: new LastValue(input && boxSchema(input)).optional(), outcome: new LastValue().optional() };
  const node = (values: unknown, runtime: Runtime): unknown => {
    const { input: [given] = [], outcome }: EntrypointValues = Object(values);
    const saved = outcome && "save" in outcome ? outcome.save : outcome?.value;
    return andThen(fn(given, Object.assign(runtime, { previous: saved })), toUpdate);
  };
  const builder = new Builder(state, { context, events, inbox })
    .addNode(name, node, { retry, timeout, ask, answer })
    .addEdge(START, name);
  const { "~program": program } = builder.compile({ ...compile, name });
  return new Compiled({ ...program, io: PLAIN_VALUES });
}

function createFinalResult(outcome: EntrypointOutput): FinalResult {
  checkKeys("entrypoint.final", outcome, ["value", "save"]);
  return new FinalResult({ value: outcome.value, save: outcome.save });
}

function boxSchema(schema: Schema): Schema & { readonly inner: Schema } {
  const validate = (box: unknown) =>
    andThen(
      parse(schema, Object(box)[0], "INVALID_INPUT", () => "it fails its schema"),
      (value) => ({ value: [value] }),
    );
  return { "~standard": { version: 1, vendor: "stepgraph", validate }, inner: schema };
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
    Kept extends CheckpointerOption = undefined,
    Previous = unknown,
    Context = undefined,
    Events = never,
    Ask = unknown,
    Answer = unknown,
    Given = Input,
    Inbox extends InboxSchemas = Record<never, never>,
  >(
    options: EntrypointOptions<Kept, Given, Input, Previous, Context, Events, Ask, Answer, Inbox> &
      GuardObject<EntrypointProblem<Awaited<Result>, Previous>, unknown>,
    fn: (input: Input, runtime: EntrypointRuntime<Previous, Context, Events, Ask, Answer, InboxData<Inbox>>) => Result,
  ): Entrypoint<Given, EntrypointValue<Awaited<Result>>, Context, Events, Ask, Answer, StorageOf<Kept>, Inbox>;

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
export const entrypoint = /* @__PURE__ */ Object.assign(createEntrypoint, {
  final: createFinalResult,
}) as unknown as EntrypointFactory;
