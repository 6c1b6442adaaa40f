import {
  BaseChannel,
  BinaryOperatorAggregate,
  EmptyChannelError,
  ephemeral,
  InvalidUpdateError,
  LastValue,
  LastValueAfterFinish,
  lastValue,
  list,
  Overwrite,
  reducer,
  Topic,
  untracked,
} from "stepgraph";
import { describe, expect, test } from "vitest";

const add = (a: number, b: number) => a + b;

describe("a last value", () => {
  test("takes one write per step, and says whether it changed", () => {
    const channel = new LastValue<number>();
    expect(channel.update([])).toBe(false);
    expect(channel.update([1])).toBe(true);
    expect(() => channel.update([2, 3])).toThrow(InvalidUpdateError);
    expect(channel.get()).toBe(1);
  });

  test.each([null, 0, "", false])("holds %j as a value", (value) => {
    const channel = lastValue<unknown>();
    expect(() => channel.get()).toThrow(EmptyChannelError);
    channel.update([value]);
    expect(channel.isAvailable()).toBe(true);
    expect(channel.fromCheckpoint(channel.checkpoint()).get()).toBe(value);
  });

  test("is emptied by undefined only if it is optional", () => {
    const [optional, required] = [lastValue<any>().optional().fromCheckpoint(1), lastValue<any>().fromCheckpoint(1)];
    expect([optional.update([undefined]), required.update([undefined])]).toEqual([true, false]);
    expect([optional.isAvailable(), required.get()]).toEqual([false, 1]);
  });

  test("has its default only while it is empty", () => {
    const channel = lastValue<number>().default(7);
    expect([channel.get(), channel.fromCheckpoint().get(), channel.fromCheckpoint(0).get()]).toEqual([7, 7, 0]);
  });
});

describe("every channel", () => {
  test("shares its value with a copy, which then goes its own way", () => {
    const channel = list<object>();
    channel.update([[{ a: 1 }]]);
    const copy = channel.copy();
    expect(copy.get()).toBe(channel.get());
    copy.update([[{ b: 2 }]]);
    expect(channel.get()).toEqual([{ a: 1 }]);
  });

  test("equals another by kind and reducer, never by value", () => {
    expect(lastValue().fromCheckpoint(1).equals(lastValue().fromCheckpoint(2))).toBe(true);
    expect(lastValue().equals(ephemeral())).toBe(false);
    expect(list().equals(list())).toBe(true);
    expect(reducer(add, () => 0).equals(reducer(add, () => 1))).toBe(true);
    expect(reducer(add, () => 0).equals(reducer(Math.max, () => 0))).toBe(false);
  });

  test("extends BaseChannel", () => {
    for (const channel of [lastValue(), list(), ephemeral(), untracked(), new Topic()])
      expect(channel).toBeInstanceOf(BaseChannel);
  });
});

test("LastValueAfterFinish shows its value between finish and consume", () => {
  const channel = new LastValueAfterFinish<number>();
  expect(channel.finish()).toBe(false);
  channel.update([1]);
  expect([channel.consume(), channel.isAvailable()]).toEqual([false, false]);
  expect([channel.finish(), channel.finish(), channel.get()]).toEqual([true, false, 1]);
  expect(channel.fromCheckpoint(channel.checkpoint()).get()).toBe(1);
  channel.update([2]);
  expect(() => channel.get()).toThrow(EmptyChannelError);
  channel.finish();
  expect([channel.get(), channel.consume(), channel.isAvailable(), channel.checkpoint()]).toEqual([
    2,
    true,
    false,
    undefined,
  ]);
});

test("an Overwrite beats the step's other writes, and two are an error", () => {
  const channel = new BinaryOperatorAggregate(add, () => 0);
  channel.update([1, 2]);
  expect(channel.get()).toBe(3);
  channel.update([1, new Overwrite(10), 2]);
  expect(channel.get()).toBe(10);
  expect(() => channel.update([new Overwrite(1), new Overwrite(2)])).toThrow(InvalidUpdateError);
});

test("a topic holds one step's items", () => {
  const channel = new Topic<string>();
  channel.update([["a"], ["b", "c"]]);
  expect(channel.get()).toEqual(["a", "b", "c"]);
  expect([channel.update([]), channel.update([]), channel.get()]).toEqual([true, false, []]);
});
