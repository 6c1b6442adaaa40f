import { Command, entrypoint, MemoryCheckpointer, task, typed } from "stepgraph";
import { expectError, expectType } from "tsd";
import { z } from "zod";

const thread = { threadId: "t" };
const length = task("length", (text: string) => text.length, { cache: { key: (text) => text.trim() } });
expectType<Promise<number>>(length(""));
expectError(length(1));

const plain = entrypoint({ name: "plain", input: z.string().transform(Number) }, (n) => n * 2);
expectType<number>((await plain.invoke("1")).values);
expectError(plain.invoke(1));

const saved = entrypoint(
  { name: "saved", checkpointer: new MemoryCheckpointer(), previous: typed<number>(), answer: z.boolean() },
  async (text: string, { previous, interrupt }) => {
    expectType<number | undefined>(previous);
    return entrypoint.final({ value: interrupt(text), save: await length(text) });
  },
);
const run = await saved.invoke("text", thread);
if (run.status === "done") expectType<boolean>(run.values);
expectError(saved.invoke("text"));
expectError(saved.invoke(new Command({ resume: "yes" }), thread));
expectError(entrypoint({ name: "wrong", previous: typed<number>() }, () => "text"));
expectError(entrypoint({ name: "nested" }, () => entrypoint.final({ value: new Command({}), save: 1 })));
