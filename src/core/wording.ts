import type {
  AddedTwice,
  EntersStart,
  JoinNeverFills,
  LeavesEnd,
  ManagedKey,
  NeedsCheckpointer,
  NoEntry,
  NotANode,
  Reserved,
  TakesPayload,
  Unreachable,
} from "../../types/checks/wording.js";

// Each function's return type is the compiler's message for the same mistake, so the two cannot drift apart.

export const reserved = <N extends string>(name: N): Reserved<N> => `'${name}' is reserved, and cannot name a node`;
export const addedTwice = <N extends string>(name: N): AddedTwice<N> => `Node '${name}' is added twice`;
export const leavesEnd: LeavesEnd = "An edge cannot leave END";
export const entersStart: EntersStart = "An edge cannot enter START";
export const noEntry: NoEntry = "The graph has no edge from START";
export const unreachable = <N extends string>(name: N): Unreachable<N> => `Node '${name}' cannot be reached from START`;
export const managed = <K extends string>(key: K): ManagedKey<K> => `'${key}', which is managed by the run`;

export const notANode = <S extends string, N extends string>(subject: S, name: N): NotANode<S, N> =>
  `${subject} '${name}', which is not a node`;

export const takesPayload = <S extends string, N extends string>(subject: S, name: N): TakesPayload<S, N> =>
  `${subject} '${name}' by name, but that node takes a Send payload`;

export const needsCheckpointer = <N extends string>(name: N): NeedsCheckpointer<N> =>
  `The graph pauses at '${name}', so it needs a checkpointer`;

export const joinNeverFills = <T extends string, F extends string>(to: T, from: F): JoinNeverFills<T, F> =>
  `The join into '${to}' waits for '${from}', which cannot run before it`;
