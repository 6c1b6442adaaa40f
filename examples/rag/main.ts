// Retrieval that corrects itself, with its nodes in files of their own: it grades what it finds, and searches once more
// in other words if nothing is of use.
// npx tsx examples/rag/main.ts ["your question"]
import { chooseModel, systemOf } from "../common/model.js";
import { graph } from "./graph.js";
import { search } from "./library.js";

const model = chooseModel((prompt) => {
  if (systemOf(prompt).startsWith("Rewrite")) return "refund duration";
  if (systemOf(prompt).startsWith("Does")) return JSON.stringify(prompt.at(-1)).includes("refund") ? "yes" : "no";
  return "Within five working days.";
});

const question = process.argv[2] ?? "When do I get my money back?";
const { values } = await graph.invoke({ question }, { context: { model, search } });
console.log(values.answer);
for (const { title } of values.sources) console.log(`Source: ${title}`);
