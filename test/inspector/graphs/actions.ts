import { BaseChannel, END, entrypoint, lastValue, list, reducer, Send, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";
import { waitFor } from "./gates.js";

export const twice = new StateGraph(
  { log: list<string>() },
  { context: z.object({ user: z.string().default("nobody") }) },
)
  .addNode("first", (_, { interrupt, context }) => ({ log: [`${context.user} ${interrupt("Send it?")}`] }), {
    answer: z.boolean(),
  })
  .addNode("second", (_, { interrupt, context }) => ({ log: [`${context.user} ${interrupt("Wipe it?")}`] }), {
    answer: z.boolean(),
  })
  .addEdge(START, "first")
  .addEdge("first", "second")
  .addEdge("second", END)
  .compile();

export const survey = new StateGraph({ log: list<string>() })
  .addNode(
    "ask",
    async (topic, { interrupt, threadId }) => {
      const answer = interrupt(topic);
      await waitFor(`go-${threadId}`);
      return { log: [`${topic}: ${answer}`] };
    },
    { input: z.string(), answer: z.string() },
  )
  .addConditionalEdges(START, () => ["red", "green", "blue"].map((topic) => new Send("ask", topic)))
  .compile();

class Tally extends BaseChannel<{ total: number }, number, number> {
  total = 0;
  update(writes: readonly number[]) {
    for (const write of writes) this.total += write;
    return writes.length > 0;
  }
  get() {
    return { total: this.total };
  }
  checkpoint() {
    return this.total;
  }
  fromCheckpoint(total = 0) {
    return Object.assign(new Tally(), { total });
  }
}

export const ledger = new StateGraph({
  cents: z.number().transform((euros) => euros * 100),
  size: z.enum(["small", "large"]).default("small"),
  items: list<string>(),
  sum: reducer(
    (sum: number, more: number) => sum + more,
    () => 0,
  ),
  note: lastValue<string>().optional(),
  tally: new Tally(),
})
  .addNode("book", () => ({ items: ["booked"], sum: 3, note: "soon", tally: 2 }))
  .addEdge(START, "book")
  .compile();

/** Only `day`, `stops` and `big` have a schema. */
export const kinds = new StateGraph({
  title: lastValue<string>(),
  label: lastValue<string>(),
  year: lastValue<number>(),
  due: lastValue<Date>(),
  day: z.date(),
  stops: z.array(z.object({ at: z.date() })),
  big: z.bigint(),
  free: lastValue<unknown>().optional(),
  seen: lastValue<string>().optional(),
})
  .addNode("look", ({ seen, stops, ...rest }) => ({
    seen: [...Object.values(rest), stops[0]?.at]
      .map((value) => (value instanceof Date ? `date ${value.toJSON()}` : `${typeof value} ${value}`))
      .join("; "),
  }))
  .addEdge(START, "look")
  .compile();

export const trip = entrypoint(
  { name: "trip", input: z.object({ city: z.string().min(3), nights: z.number().int().positive() }) },
  ({ city, nights }, { interrupt }) => {
    const answer = z.object({ room: z.enum(["single", "double"]), guests: z.number().max(2), name: z.string() });
    const { room, guests } = interrupt(`Which room in ${city}?`, { answer });
    return `${nights} nights, ${room} for ${guests}`;
  },
);

type Tree = { name: string; left?: Tree; right?: Tree; others: Tree[] };

/** Only the source knows its context and its input. */
export const greeting = new StateGraph(
  { tree: lastValue<Tree>().optional(), text: lastValue<string>().optional() },
  { context: typed<{ pin: string; since: Date; log?: (text: string) => void }>() },
)
  .addNode("greet", (_, { context, interrupt }) => {
    interrupt("Ready?");
    return { text: `${typeof context.pin} ${context.pin} ${context.since.getUTCFullYear()}` };
  })
  .addEdge(START, "greet")
  .compile();
