// A report written section by section: a subgraph for each, a fragment that reviews, and parts that flags turn on.
import { define, lastValue, list, reducer } from "stepgraph";
import { messages } from "stepgraph/ai";
import { z } from "zod";

export interface Section {
  name: string;
  content?: string;
  sources: { url: string; score: number }[];
}

export const written = list<Section>();
export const report = lastValue<string>().optional();

export const reportState = {
  messages: messages(),
  outline: lastValue<Section[]>().optional(),
  written,
  report,
  usage: reducer(
    (all: Record<string, number>, more: Record<string, number>) => ({ ...all, ...more }),
    () => ({}),
  ),
};
export const reportSchemas = { context: z.object({ sections: z.number().default(2) }) };
export const forReport = define(reportState, reportSchemas);

export const sectionState = { section: lastValue<Section>(), rounds: lastValue<number>().default(0), written };
export const forSection = define(sectionState);
