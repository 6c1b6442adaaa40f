// Types that would hide a mistake, or promise a value that is not there.
import {
  Command,
  END,
  ephemeral,
  lastValue,
  lastValueAfterFinish,
  list,
  reducer,
  Send,
  START,
  StateGraph,
} from "stepgraph";
import * as v from "valibot";
import { z } from "zod";
import { needy, noop, one, plain, saved, thread, two, write } from "./shared.js";

// Mistake: a bare {} that may hide other results
two.addNode("n", (s) => (s.count ? undefined : new Command({ goto: "publish" })));
// @ts-expect-error Node 'n' returns a bare {}, which hides its other results from tsc
two.addNode("n", (s) => (s.count ? {} : new Command({ goto: "pubish" })));
one.addNode("n", () => ({})).addNode("m", async () => ({}));
one.addNode("n", (s) => (s.count ? {} : { count: 1 }));
one.addNode("n", (s) => new Promise((resolve) => setTimeout(resolve, s.count)));
// @ts-expect-error returns a bare {}
one.addNodes({ n: async (s) => (s.count ? {} : await Promise.resolve({ count: "many" })) });

// @ts-expect-error returns a bare {}
one.addNode("n", () => [{}, new Command({ goto: "pubish" })]);
one.addNode("n", noop, { onError: () => ({}) });
// @ts-expect-error returns a bare {}
one.addNode("n", noop, { onError: (error) => (error ? {} : new Command({ goto: "pubish" })) });

// Mistake: an update with an index signature
declare const key: "topic" | "report";
new StateGraph({ topic: z.string(), report: z.string() }).addNode("n", () => ({ [key]: "" }));
// @ts-expect-error Node 'n' writes an object with an index signature, whose keys cannot be checked
one.addNode("n", () => ({ [key]: 42 }));
one.addNode("n", (): Record<string, any> => ({}));

// @ts-expect-error writes an object with an index signature
one.addNode("n", (): Record<`count${string}`, number> => ({}));

// Mistake: an update of type unknown or object
one.addNode("n", () => JSON.parse(""));
// @ts-expect-error Node 'n' writes a value of type unknown, whose keys cannot be checked
one.addNode("n", async (): Promise<unknown> => JSON.parse(""));
// @ts-expect-error writes a value of type object
one.addNode("n", (): object => ({}));
declare const body: Record<string, unknown>;
// @ts-expect-error writes an object with an index signature
one.addNode("n", () => new Command({ update: body }));
// @ts-expect-error updateState writes an object with an index signature
saved.updateState(thread, body);

// Mistake: input that was not parsed
plain.invoke(z.object({ topic: z.string() }).parse(body));
// @ts-expect-error The input has an object with an index signature, whose keys cannot be checked
plain.invoke(body);
declare const vague: { object: object; unknown: unknown };
// @ts-expect-error The input has a value of type object
saved.invoke(vague.object, thread);
// @ts-expect-error The input has a value of type unknown
plain.invoke(vague.unknown);

// Mistake: undefined for a key that would drop it
const errors = new StateGraph({
  optional: lastValue<string>().optional(),
  defaulted: lastValue<string | undefined>().default(() => undefined),
  error: lastValue<string | undefined>(),
  latest: reducer(
    (_: string | null, next: string | undefined) => next ?? null,
    () => null,
  ),
});
errors.addNode("n", () => ({ optional: undefined, defaulted: undefined, error: "" }));
// @ts-expect-error Node 'n' writes undefined for 'error', which would be no write
errors.addNode("n", () => ({ error: undefined }));
// @ts-expect-error writes undefined for 'latest'
errors.addNode("n", (s) => new Command({ update: { latest: s.optional } }));
errors.addNode("n", (s) => (s.error ? { latest: "" } : { error: "" }));

// Mistake: reading a default of undefined as present
new StateGraph({ error: lastValue<string | undefined>().default("") }).addNode("n", (s) => void s.error.length);
// @ts-expect-error 's.defaulted' is possibly 'undefined'
errors.addNode("n", (s) => void s.defaulted.length);
declare const perhaps: string | undefined;
// @ts-expect-error 's.error' is possibly 'undefined'
new StateGraph({ error: lastValue<string | undefined>().default(perhaps) }).addNode("n", (s) => void s.error.length);

// Mistake: reading a coerced key that nothing has written
const coerced = {
  amount: z.coerce.number(),
  trimmed: lastValue(z.preprocess(String, z.string())),
  limit: z.coerce.number().default(1),
  size: lastValue(z.coerce.number().catch(1)),
  page: v.optional(v.pipe(v.unknown(), v.transform(Number)), 1),
};
new StateGraph(coerced, { input: {} }).addNode("n", (s) => ({ amount: s.limit + s.size + s.page }));
// @ts-expect-error 's.amount' is possibly 'undefined'
new StateGraph(coerced, { input: {} }).addNode("n", (s) => void s.amount.toFixed());
// @ts-expect-error 's.trimmed' is possibly 'undefined'
new StateGraph(coerced, { input: {} }).addNode("n", (s) => void s.trimmed.length);
// @ts-expect-error The input lacks 'amount'
new StateGraph(coerced).addNode("n", noop).addEdge(START, "n").compile().invoke({ trimmed: "" });

// Mistake: reading a result that a run can end without
const quiz = { question: z.string(), answer: z.string() };
const asked = new StateGraph(quiz, { input: { question: quiz.question } }).addNodes({
  short: () => ({ answer: "" }),
  long: () => ({ answer: "" }),
});
const both = asked.addConditionalEdges(START, (s) => (s.question ? "short" : "long")).compile();
(await both.invoke({ question: "" })).values.answer.length;
const orNone = asked.addConditionalEdges(START, (s) => (s.question ? ["short", "long"] : END)).compile();
// @ts-expect-error Object is possibly 'undefined'
(await orNone.invoke({ question: "" })).values.answer.length;

// Mistake: a Send that leaves out a needed key
needy.addConditionalEdges("plan", (s) => new Send("publish", { ...s, report: "" })).compile();
needy
  .addNode("write", write)
  .addEdge("plan", "write")
  .addConditionalEdges("write", ({ report, ...rest }) => new Send("publish", rest))
  // @ts-expect-error Node 'write' sends to 'publish' without 'report', which that node needs
  .compile();

// Mistake: needs on a key that was emptied
const cleared = needy.addNodes({ write, clear: () => ({ report: undefined }) });
cleared.addEdge("plan", "clear").addEdge("clear", "write").addEdge("write", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report', which some path to it has not written
cleared.addEdge("plan", "write").addEdge("write", "clear").addEdge("clear", "publish").compile();

// Mistake: needs on an ephemeral key that has expired
const flashing = new StateGraph({ flash: ephemeral<number>() })
  .addNodes({ set: () => ({ flash: 1 }), wait: noop })
  .addNode("use", noop, { needs: ["flash"] });
flashing.addEdge(START, "wait").addEdge("wait", "set").addEdge("set", "use").compile();
// @ts-expect-error Node 'use' needs 'flash', which some path to it has not written in the step before
flashing.addEdge(START, "set").addEdge("set", "wait").addEdge("wait", "use").compile();

// Mistake: a router that reads what its node may not write
one.addNode("n", write).addConditionalEdges("n", (s) => (s.report.length ? END : "n"));
// @ts-expect-error 's.report' is possibly 'undefined'
one.addNode("n", (s) => (s.count ? write() : undefined)).addConditionalEdges("n", (s) => (s.report.length ? END : "n"));
needy.addConditionalEdges("publish", (s) => (s.report.length ? END : "plan"));
flashing.addConditionalEdges("set", (s) => (s.flash > 0 ? END : "use"));
const late = new StateGraph({ late: lastValueAfterFinish<number>() }).addNode("n", () => ({ late: 1 }));
// @ts-expect-error 's.late' is possibly 'undefined'
late.addConditionalEdges("n", (s) => (s.late > 0 ? END : "n"));
const consuming = one.addNode("n", () => ({ report: undefined }), { needs: ["report"] });
// @ts-expect-error 's.report' is possibly 'undefined'
consuming.addConditionalEdges("n", (s) => (s.report.length ? END : "n"));

// Mistake: a join that waits for its own descendant
const joining = one.addNodes({ merge: noop, after: noop }).addEdge("merge", "after");
joining.addEdge(["plan", "after"], "merge").addEdge(START, "after").compile();
// @ts-expect-error The join into 'merge' waits for 'after', which cannot run before it
joining.addEdge(["plan", "after"], "merge").compile();

// Mistake: a subgraph's last value over a parent's list
const appending = new StateGraph({ notes: list<string>() }).addNode("x", () => ({ notes: [""] }));
one.addNode("sub", appending.addEdge(START, "x").compile());
const replacing = new StateGraph({ notes: lastValue<string[]>() }).addNode("x", () => ({ notes: [""] }));
// @ts-expect-error Subgraph 'sub' keeps 'notes' as a last value, but the parent has a reducer for it
one.addNode("sub", replacing.addEdge(START, "x").compile());
