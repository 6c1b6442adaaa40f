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

export const formatReserved = <N extends string>(name: N): Reserved<N> =>
  `'${name}' is reserved, and cannot name a node`;
export const formatAddedTwice = <N extends string>(name: N): AddedTwice<N> => `Node '${name}' is added twice`;
export const LEAVES_END: LeavesEnd = "An edge cannot leave END";
export const ENTERS_START: EntersStart = "An edge cannot enter START";
export const NO_ENTRY: NoEntry = "The graph has no edge from START";
export const formatUnreachable = <N extends string>(name: N): Unreachable<N> =>
  `Node '${name}' cannot be reached from START`;
export const formatManagedKey = <K extends string>(key: K): ManagedKey<K> => `'${key}', which is managed by the run`;

export const formatNotANode = <S extends string, N extends string>(subject: S, name: N): NotANode<S, N> =>
  `${subject} '${name}', which is not a node`;

export const formatTakesPayload = <S extends string, N extends string>(subject: S, name: N): TakesPayload<S, N> =>
  `${subject} '${name}' by name, but that node takes a Send payload`;

export const formatNeedsCheckpointer = <N extends string>(name: N): NeedsCheckpointer<N> =>
  `The graph pauses at '${name}', so it needs a checkpointer`;

export const formatJoinNeverFills = <T extends string, F extends string>(to: T, from: F): JoinNeverFills<T, F> =>
  `The join into '${to}' waits for '${from}', which cannot run before it`;
