import {
  ephemeral,
  type FrozenList,
  type FrozenSet,
  isLastStep,
  lastValue,
  lastValueAfterFinish,
  list,
  Overwrite,
  reducer,
  type StateOf,
  topic,
  type UpdateOf,
  untracked,
} from "stepgraph";
import { expectAssignable, expectNotAssignable, expectType } from "tsd";
import { z } from "zod";

const state = {
  required: lastValue<string>(),
  optional: lastValue<string>().optional(),
  filled: lastValue<string>().default(""),
  parsed: z.string().transform(Number),
  schemaOptional: z.string().optional(),
  schemaDefault: z.string().default(""),
  total: reducer(
    (sum: number, text: string) => sum + text.length,
    () => 0,
  ),
  items: list<{ tags: string[] }>(),
  seen: lastValue<Set<string>>(),
  news: topic<string>(),
  flash: ephemeral<number>(),
  late: lastValueAfterFinish<number>(),
  client: untracked<URL>(),
  last: isLastStep(),
};
declare const s: StateOf<typeof state>;

expectType<[string, string | undefined, string]>([s.required, s.optional, s.filled]);
expectType<[number, string | undefined, string]>([s.parsed, s.schemaOptional, s.schemaDefault]);
expectType<[number, FrozenList<{ readonly tags: FrozenList<string> }>, FrozenSet<string>, FrozenList<string>]>([
  s.total,
  s.items,
  s.seen,
  s.news,
]);
expectType<[number | undefined, number | undefined, URL | undefined, boolean]>([s.flash, s.late, s.client, s.last]);

declare const needing: StateOf<typeof state, "optional">;
expectType<string>(needing.optional);

declare const narrowed: StateOf<typeof state, never, Pick<typeof state, "parsed">>;
expectType<[string | undefined, number]>([narrowed.required, narrowed.parsed]);

type Update = UpdateOf<typeof state>;
expectAssignable<Update>({ parsed: "1", total: "text", items: s.items, seen: s.seen, optional: undefined });
expectAssignable<Update>({ total: new Overwrite(1) });
expectNotAssignable<Update>({ parsed: 1 });
expectNotAssignable<Update>({ total: 1 });
expectNotAssignable<Update>({ news: new Overwrite(["x"]) });
expectNotAssignable<Update>({ last: true });
