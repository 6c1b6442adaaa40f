// A supervisor that hands a conversation to two specialists, which each report back to it.
// npx tsx examples/supervisor/main.ts ["your request"]
import { tool } from "ai";
import { START, StateGraph } from "stepgraph";
import { createAgent, handoff, messages } from "stepgraph/ai";
import { z } from "zod";
import { chooseModel, resultsIn, systemOf } from "../common/model.js";
import { print } from "../common/print.js";
import { routes } from "./main.routes.gen.js";

const model = chooseModel((prompt) => {
  const results = resultsIn(prompt);
  const use = (tool: string) => (results.has(tool) ? String(results.get(tool)) : [{ tool, input: { city: "Ghent" } }]);
  if (systemOf(prompt).includes("You find trains")) return use("findTrain");
  if (systemOf(prompt).includes("You find hotels")) return use("findHotel");
  if (!results.has("askTrains")) return [{ tool: "askTrains" }];
  if (!results.has("askHotels")) return [{ tool: "askHotels" }];
  return "Your train and your room are found.";
});

const inputSchema = z.object({ city: z.string() });
const findTrain = tool({
  description: "Finds the next train to a city, in a made-up timetable",
  inputSchema,
  execute: ({ city }) => `A train to ${city} leaves at 9:12.`,
});
const findHotel = tool({
  description: "Finds a room in a city, in a made-up list",
  inputSchema,
  execute: ({ city }) => `The Station Hotel in ${city} has a room for 80 euros.`,
});

const supervisor = createAgent({
  model,
  system: "You plan trips. Hand over to one specialist at a time, and sum up when all is found.",
  tools: {
    askTrains: handoff("trains", "Hands over to the specialist for trains"),
    askHotels: handoff("hotels", "Hands over to the specialist for hotels"),
  },
});

// tsc checks that each handoff names a node, and that each node can be reached.
const team = new StateGraph({ messages: messages() })
  .addNode("supervisor", supervisor, { ends: ["trains", "hotels"] })
  .addNode("trains", createAgent({ model, system: "You find trains, and nothing else.", tools: { findTrain } }))
  .addNode("hotels", createAgent({ model, system: "You find hotels, and nothing else.", tools: { findHotel } }))
  .addEdge(START, "supervisor")
  .addEdge("trains", "supervisor")
  .addEdge("hotels", "supervisor")
  .compile({ name: "team", routes });

const content = process.argv[2] ?? "Find me a train to Ghent, and a room there.";
const run = team.stream({ messages: [{ role: "user", content }] }, { streamMode: "messages", recursionLimit: 20 });
for await (const chunk of run) print(chunk);
