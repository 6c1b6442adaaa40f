import { Command, END, START, StateGraph } from "stepgraph";
import { forSection, type Section, sectionState, written } from "../state.js";

const { node } = forSection;
const rank = (sources: Section["sources"]) => sources.toSorted((a, b) => b.score - a.score);

const search = node(async ({ section, rounds }) => ({
  section: { ...section, sources: rank([...section.sources, { url: `${section.name}/${rounds}`, score: rounds }]) },
  rounds: rounds + 1,
}));

const write = node(async (s) => {
  if (s.section.sources.length < 2) return new Command({ goto: "search" });
  const content = `${s.section.name} TODO from ${s.section.sources[0]?.url}`;
  return new Command({ goto: END, update: { written: [{ ...s.section, content }] } });
});

export default new StateGraph(sectionState, { output: { written } })
  .addSequence({ search, write })
  .addEdge(START, "search")
  .compile();
