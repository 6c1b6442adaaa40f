import {
  entrypoint,
  interrupt,
  lastValue,
  type Mail,
  type MailOf,
  MemoryCheckpointer,
  receive,
  START,
  StateGraph,
  sleep,
} from "stepgraph";
import { expectError, expectType } from "tsd";
import { z } from "zod";

const checkpointer = new MemoryCheckpointer();
const thread = { threadId: "t" };
const state = { order: lastValue<string>() };
const inbox = { paid: z.object({ cents: z.number() }), code: z.string().transform(Number) };
declare const isLate: boolean;
type Paid = Mail<"paid", { cents: number }>;
type Received = Paid | Mail<"code", number>;

const builder = new StateGraph(state, { inbox })
  .addNode("approve", (s, { interrupt }) => {
    expectType<unknown>(interrupt(s.order, { deadline: "2d", otherwise: "late" }));
  })
  .addNode(
    "confirm",
    (s, { interrupt }) => {
      expectType<boolean>(interrupt(s.order));
      expectType<boolean | "late">(interrupt(s.order, { deadline: "2d", otherwise: "late" }));
      expectType<boolean | undefined>(interrupt(s.order, { deadline: 5, otherwise: undefined }));
      expectType<boolean | "late" | null>(interrupt(s.order, { deadline: 5, otherwise: isLate ? "late" : null }));
      expectType<boolean | "late" | 0>(
        interrupt(s.order, { deadline: isLate ? 5 : "1h", otherwise: isLate ? "late" : 0 }),
      );
      expectType<string | null>(interrupt(s.order, { deadline: new Date(), otherwise: null, answer: z.string() }));
    },
    { answer: z.boolean() },
  )
  .addNode("collect", (_, { receive }) => {
    expectType<Paid>(receive("paid"));
    expectType<Paid>(receive("paid", { key: "first" }));
    expectType<Received>(receive(["paid", "code"]));
    expectType<Received>(receive(["paid", "code"] as const));
    expectType<Received>(receive(isLate ? "paid" : "code"));
    expectType<Received>(receive(Object.keys(inbox) as (keyof typeof inbox)[]));
    expectType<Paid | undefined>(receive("paid", { deadline: isLate ? undefined : "1h" }));
    expectType<Paid | undefined>(receive("paid", { deadline: isLate ? 5 : new Date() }));
    expectType<Paid | undefined>(receive("paid", isLate ? {} : { deadline: 0 }));
    expectType<Received | undefined>(receive(["paid", "code"], { deadline: "1h" }));
  })
  .addNode("coolOff", (_, { sleep }) => sleep("3d"))
  .addEdge(START, "approve")
  .addEdge("approve", "confirm")
  .addEdge("confirm", "collect")
  .addEdge("collect", "coolOff");
const orders = builder.compile({ name: "orders", checkpointer });

expectType<Promise<void>>(orders.deliver({ name: "paid", data: { cents: 500 } }, { ...thread, requestId: "r" }));
expectType<Paid | Mail<"code", string>>({} as MailOf<typeof orders>);
expectType<Received>((await orders.getState(thread))!.mail[0]!);
expectType<Received>((await orders.endWait({ ...thread, id: "w" })).mail[0]!);
for await (const chunk of orders.stream(null, { ...thread, streamMode: ["checkpoints", "updates"] })) {
  if (chunk.type === "checkpoints") expectType<Received>(chunk.data.mail[0]!);
  else if (chunk.type === "paused") expectType<Date | undefined>(chunk.data.wakeAt);
  // What `sleep` returns is no update.
  else if (chunk.type === "updates" && chunk.node === "coolOff") expectType<never>({} as keyof typeof chunk.data);
}

const parent = new StateGraph(state, { inbox: { code: z.literal(7), stop: z.null() } })
  .addNode("orders", builder.compile())
  .addEdge(START, "orders")
  .compile({ name: "parent", checkpointer });
expectType<Paid | Mail<"code", 7> | Mail<"stop", null>>({} as MailOf<typeof parent>);
expectType<Paid | Mail<"code", 7> | Mail<"stop", null>>((await parent.getState(thread))!.mail[0]!);

const dynamic = StateGraph.dynamic(state, { inbox })
  .addNode("collect", (_, { receive }) => expectType<Paid>(receive("paid")))
  .compile({ name: "dynamic", checkpointer });
expectType<Paid | Mail<"code", string>>({} as MailOf<typeof dynamic>);

const refund = entrypoint({ name: "refund", checkpointer, inbox }, (_: string, { receive }) => receive("code").data);
expectType<Paid | Mail<"code", string>>({} as MailOf<typeof refund>);
expectType<Received>((await refund.getState(thread))!.mail[0]!);

// The free functions know no graph.
expectType<boolean | "late">(interrupt("?", { answer: z.boolean(), deadline: "2d", otherwise: "late" }));
expectType<boolean | null>(interrupt<boolean | null>("?", { deadline: "2d", otherwise: null }));
expectType<boolean | "late">(interrupt<boolean, "late">("?", { deadline: "2d", otherwise: "late" }));
export const answered: boolean = interrupt("?");
export const timed: boolean | null = interrupt("?", { deadline: "2d", otherwise: null });
export const forward = (...args: Parameters<typeof interrupt>) => interrupt(args[0]);
export const asFunction: (value: unknown) => unknown = interrupt;
expectError((): boolean => interrupt("?", { deadline: "2d", otherwise: "late" }));
expectError(interrupt("?", { deadline: "2d" }));
expectType<Mail<"a" | "b">>(receive(["a", "b"]));
expectType<Mail<"a"> | undefined>(receive("a", { deadline: 0 }));
expectType<number>(receive<number>("a").data);
expectType<number | undefined>(receive<number>("a", { deadline: "1h" })?.data);
expectError(sleep("3 days"));
