import type { LanguageModel } from "ai";
import { define, lastValue, list, typed } from "stepgraph";
import { z } from "zod";
import type { Document } from "./library.js";

export const state = {
  /** What the user asked. */
  question: z.string().min(1),
  /** The question in other words, once a search has found nothing of use. */
  rewritten: lastValue<string>().optional(),
  /** What the latest search found. */
  candidates: lastValue<Document[]>().default([]),
  /** The candidates that the model found relevant. */
  sources: list<Document>(),
  answer: z.string(),
};

export const schemas = {
  input: { question: state.question },
  output: { answer: state.answer, sources: state.sources },
  context: typed<{ model: LanguageModel; search: (query: string) => Promise<Document[]> }>(),
};

export const { node, router } = define(state, schemas);
