import { Command, lastValue, Overwrite, reducer } from "stepgraph";
import { one } from "./shared.js";

// Mistake: a value of the wrong type
one.addNode("n", () => ({ stage: "closed" }));
// @ts-expect-error Node 'n' writes the wrong type for 'stage'
one.addNode("n", () => ({ stage: "done" }));

// Mistake: an unknown key
one.addNode("n", () => ({ count: 1 }));
// @ts-expect-error Node 'n' writes 'cuont', which is not a state key (did you mean 'count'?)
one.addNode("n", () => ({ cuont: 1 }));

// Mistake: an unknown key beside a correct one
one.addNode("n", () => ({ count: 1, report: "" }));
// @ts-expect-error Node 'n' writes 'reprot', which is not a state key
one.addNode("n", () => ({ count: 1, reprot: "" }));

// Mistake: an unknown key in one branch of several
one.addNode("n", (s) => (s.count ? { count: 1 } : { count: 2, report: "" }));
// @ts-expect-error Node 'n' writes 'reprot', which is not a state key
one.addNode("n", (s) => (s.count ? { count: 1 } : { count: 2, reprot: "" }));

// Mistake: an unknown key in an async node
one.addNode("n", async () => ({ count: 1, report: "" }));
// @ts-expect-error Node 'n' writes 'reprot', which is not a state key
one.addNode("n", async () => ({ count: 1, reprot: "" }));

// Mistake: an unknown key in a Command's update
one.addNode("n", () => new Command({ update: { count: 1, report: "" } }));
// @ts-expect-error Node 'n' writes 'reprot', which is not a state key
one.addNode("n", () => new Command({ update: { count: 1, reprot: "" } }));

// Mistake: a reducer's value where its update is due
one.addNode("n", () => ({ lines: "line" }));
// @ts-expect-error Node 'n' writes the wrong type for 'lines'
one.addNode("n", () => ({ lines: ["line"] }));

// Mistake: a reducer that disagrees with its own types
reducer(
  (sum: number, n: number) => sum + n,
  () => 0,
);
reducer(
  // @ts-expect-error => string' is not assignable
  (sum: number, n: number) => String(sum + n),
  () => 0,
);

// Mistake: a default of the wrong type
lastValue<number>().default(0);
// @ts-expect-error Argument of type 'string' is not assignable
lastValue<number>().default("0");

// Mistake: an Overwrite of the wrong type
one.addNode("n", () => ({ notes: new Overwrite(["note"]) }));
// @ts-expect-error Node 'n' writes an Overwrite of the wrong type for 'notes'
one.addNode("n", () => ({ notes: new Overwrite([1]) }));

// Mistake: an Overwrite on a last value
one.addNode("n", () => ({ count: 1 }));
// @ts-expect-error Node 'n' writes an Overwrite for 'count', which has no reducer
one.addNode("n", () => ({ count: new Overwrite(1) }));

// Mistake: writing a managed value
one.addNode("n", (s) => ({ count: s.left }));
// @ts-expect-error Node 'n' writes 'left', which is managed by the run
one.addNode("n", (s) => ({ left: s.left }));

// Mistake: assigning to the state
one.addNode("n", (s) => {
  return { count: s.count + 1 };
});
one.addNode("n", (s) => {
  // @ts-expect-error Cannot assign to 'count' because it is a read-only property
  s.count = 1;
});

// Mistake: pushing onto a list in the state
one.addNode("n", (s) => ({ count: s.notes.indexOf("") }));
// @ts-expect-error The state is frozen. Return an update
one.addNode("n", (s) => ({ count: s.notes.push("") }));
