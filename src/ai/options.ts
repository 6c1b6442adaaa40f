// Sorts the options of the AI SDK's `generateText`. Each is passed to the model call, honoured by an agent for its whole
// loop, or refused. The lists serve tsc and the run time alike, so an option that a later SDK adds is refused by both.
import type { generateText, LanguageModel, ToolSet } from "ai";
import { checkKeys } from "../core/suggest.js";
import { GraphError } from "../index.js";
import { isVersion7 } from "./version.js";

/** The options of `generateText`, in the version that is installed. */
export type GenerateOptions<Tools extends ToolSet = ToolSet> = Parameters<typeof generateText<Tools>>[0];

/** What one model call takes, and so what `prepare` may change. */
const CALL_OPTIONS = {
  both: [
    "model",
    "system",
    "allowSystemInMessages",
    "toolChoice",
    "activeTools",
    "providerOptions",
    "headers",
    "maxOutputTokens",
    "temperature",
    "topP",
    "topK",
    "presencePenalty",
    "frequencyPenalty",
    "stopSequences",
    "seed",
    "experimental_repairToolCall",
    "experimental_download",
    "experimental_include",
    "experimental_telemetry",
    "experimental_onStart",
    "experimental_onStepStart",
    "onStepFinish",
    "onFinish",
  ],
  6: ["experimental_activeTools"],
  7: [
    "instructions",
    "reasoning",
    "toolOrder",
    "repairToolCall",
    "include",
    "telemetry",
    "runtimeContext",
    "onStart",
    "onStepStart",
    "onStepEnd",
    "onStepError",
    "onEnd",
    "onWarning",
    "onLanguageModelCallStart",
    "onLanguageModelCallEnd",
    "experimental_onLanguageModelCallStart",
    "experimental_onLanguageModelCallEnd",
  ],
} as const;

/** What bears on running the tools, which a model node alone does not do. */
const TOOL_OPTIONS = {
  both: ["experimental_onToolCallStart", "experimental_onToolCallFinish"],
  6: ["experimental_context"],
  7: [
    "toolsContext",
    "toolCallConcurrency",
    "experimental_refineToolInput",
    "experimental_sandbox",
    "onToolExecutionStart",
    "onToolExecutionEnd",
  ],
} as const;

/** What the graph takes over, and what stands in for each. */
const REFUSED = {
  prompt: "system",
  experimental_output: "output",
  prepareStep: "prepare",
  experimental_prepareStep: "prepare",
  stopWhen: "limits, or a step of afterModel that goes to END",
  maxRetries: "retry: { maxAttempts }",
  streamRetries: "retry: { maxAttempts }",
  abortSignal: "the run's signal",
  toolApproval: "each tool's needsApproval",
  experimental_toolApprovalSecret: "no secret: an answer only applies to the question that the thread has stored",
  experimental_toolCallers: "tools that the model calls directly",
  experimental_steering: "a step of beforeModel",
  experimental_transform: "a middleware of wrapLanguageModel",
  onChunk: "the messages stream mode",
  onError: "the error that the run fails with",
  onAbort: "the run's signal",
} as const;

type Table = { readonly [Version in "both" | 6 | 7]: readonly string[] };
type NamesIn<T extends Table> = T[keyof Table][number];
type PickKnown<Tools extends ToolSet, Names> = Partial<
  Pick<GenerateOptions<Tools>, Names & keyof GenerateOptions<Tools>>
>;

/** Keys that must be absent. Unlike a key that is merely unknown, tsc also finds these in a spread or a returned object. */
export type Absent<Names extends PropertyKey> = { readonly [Name in Names]?: never };

/** The options of the AI SDK's `generateText` that bear on one model call. */
export interface ModelSettings
  extends PickKnown<ToolSet, Exclude<NamesIn<typeof CALL_OPTIONS>, "model">>,
    Absent<keyof typeof REFUSED> {
  readonly model: LanguageModel;
}

/** The options of `generateText` that bear on running tools. */
export type ToolSettings<Tools extends ToolSet = ToolSet> = PickKnown<Tools, NamesIn<typeof TOOL_OPTIONS>>;

/** The names of the {@link ToolSettings} of both versions. */
export type ToolSettingName = NamesIn<typeof TOOL_OPTIONS>;

/** Refuses each option that is not among `own`, those of a model call and, if `owner` runs tools, those for that. */
export function checkOptions(owner: string, options: object, own: readonly string[], runsTools = false): void {
  const [version, other] = isVersion7() ? ([7, 6] as const) : ([6, 7] as const);
  const list = (table: Table): string[] => [...table.both, ...table[version]];
  const known = [...own, ...list(CALL_OPTIONS), ...(runsTools ? list(TOOL_OPTIONS) : [])];
  const instead: Readonly<Record<string, string>> = {
    ...REFUSED,
    messages: "the state's messages, or prepare",
    tools: "activeTools to choose among the tools",
  };
  for (const name of Object.keys(options ?? {}).filter((key) => !known.includes(key))) {
    const problem = `${owner} has no option '${name}'.`;
    if (Object.hasOwn(instead, name)) refuseOption(`${problem} Use ${instead[name]}.`);
    if (list(TOOL_OPTIONS).includes(name))
      refuseOption(`${problem} It bears on running tools, so give it to createAgent.`);
    if ([...CALL_OPTIONS[other], ...TOOL_OPTIONS[other]].some((option) => option === name))
      refuseOption(`${problem} It belongs to version ${other} of the AI SDK, and version ${version} is installed.`);
  }
  checkKeys(owner, options, known);
}

/** The names of the options for running tools, in both versions. */
export const TOOL_SETTINGS: readonly string[] = [...TOOL_OPTIONS.both, ...TOOL_OPTIONS[6], ...TOOL_OPTIONS[7]];

/** Throws the error for a bad option. */
export function refuseOption(message: string): never {
  throw new GraphError("INVALID_OPTION", message);
}
