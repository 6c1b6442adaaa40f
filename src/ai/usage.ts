import type { LanguageModelUsage } from "ai";

/** The tokens of one model call or of several. A count that the provider did not give is 0. */
export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly totalTokens: number;
  /** A part of `outputTokens`. */
  readonly reasoningTokens: number;
  /** A part of `inputTokens`. */
  readonly cacheReadTokens: number;
  /** A part of `inputTokens`. */
  readonly cacheWriteTokens: number;
}

interface WithUsage {
  readonly usage?: Usage | undefined;
  readonly compaction?: WithUsage | undefined;
}

/**
 * The tokens that these messages took: those of the answers, and those of the summaries.
 *
 * @example
 * const { totalTokens } = sumUsage(values.messages);
 */
export function sumUsage(messages: readonly WithUsage[]): Usage {
  const all = messages.flatMap(({ usage, compaction }) => [usage, compaction?.usage]);
  const sum = (key: keyof Usage): number => all.reduce((total, usage) => total + (usage?.[key] ?? 0), 0);
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    totalTokens: sum("totalTokens"),
    reasoningTokens: sum("reasoningTokens"),
    cacheReadTokens: sum("cacheReadTokens"),
    cacheWriteTokens: sum("cacheWriteTokens"),
  };
}

/** The AI SDK's usage, as it is stored. */
export function toUsage(usage: LanguageModelUsage): Usage {
  return {
    inputTokens: usage.inputTokens ?? 0,
    outputTokens: usage.outputTokens ?? 0,
    totalTokens: usage.totalTokens ?? 0,
    reasoningTokens: usage.outputTokenDetails.reasoningTokens ?? 0,
    cacheReadTokens: usage.inputTokenDetails.cacheReadTokens ?? 0,
    cacheWriteTokens: usage.inputTokenDetails.cacheWriteTokens ?? 0,
  };
}
