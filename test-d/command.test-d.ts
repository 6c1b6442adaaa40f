import { Command, END, Send } from "stepgraph";
import { expectAssignable, expectNotAssignable, expectType } from "tsd";

expectAssignable<Command<"a" | "b">>(new Command({ goto: "a", update: { n: 1 } }));
expectAssignable<Command<"a" | typeof END>>(new Command({ goto: [END, new Send("a", 1)] }));
expectAssignable<Command<"a", { n?: number }>>(new Command({ update: [["n", 1]] }));
expectAssignable<Command.Parent<"a">>(new Command({ goto: "a", graph: Command.PARENT }));
expectNotAssignable<Command<"a" | "b">>(new Command({ goto: "c" }));
expectNotAssignable<Command<"a">>(new Command({ goto: ["a", new Send("b", 1)] }));
expectNotAssignable<Command<"a", { n?: number }>>(new Command({ goto: "a", update: { n: "1" } }));

expectType<Send<"a", { readonly kind: "x" }>>(new Send("a", { kind: "x" }));
