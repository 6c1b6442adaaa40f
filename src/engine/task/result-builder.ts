import type { UnmetJoin } from "../../../types/api/results.js";
import { State } from "../../channels/state.js";
import { WriteBuffer } from "../../channels/writes.js";
import { append } from "../../core/collections.js";
import { Command } from "../../core/command.js";
import { END } from "../../core/constants.js";
import { describeType, GraphError, quoteNames } from "../../core/errors.js";
import { deepFreeze, isPlainObject } from "../../core/freeze.js";
import { isPromise } from "../../core/promise.js";
import { omitUnchecked, parse } from "../../core/schema.js";
import { Send } from "../../core/send.js";
import { suggestName } from "../../core/suggest.js";
import { formatNotANode, formatTakesPayload } from "../../core/wording.js";
import { COMMAND, createTask, ROUTER, type Scope, type Task, type TaskResult, type Trigger } from "../frame.js";
import type { Node, Program, Router } from "../program.js";

type Targets = ReadonlySet<string> | undefined;

/** Turns what user code returned into a checked `TaskResult`, which is complete once `settle()` has given it. */
export class ResultBuilder extends WriteBuffer implements TaskResult {
  next: Task[] = [];
  rescued = false;
  unrouted = false;
  parentCommands: ResultBuilder | undefined = undefined;
  unmetJoins: readonly UnmetJoin[] | undefined = undefined;
  preview: State | undefined = undefined;
  /** The frozen copies of what the payloads of one node or one router have in common. */
  private copies: Map<object, object> | undefined = undefined;

  /** Adds what another result asks for. */
  addResult(other: TaskResult): this {
    for (const write of other.writes) this.writes.push(write);
    for (const task of other.next) this.next.push(task);
    if (other.parentCommands)
      this.parentCommands = (this.parentCommands ?? new ResultBuilder()).addResult(other.parentCommands);
    this.rescued ||= other.rescued;
    this.unmetJoins ??= other.unmetJoins;
    return this;
  }

  /** Adds one thing that a node returned: an update, a `Command`, a `Send`, or nothing. */
  addReturned(scope: Scope, state: State, { who, ends }: Node, value: unknown): void {
    if (value === undefined || value === null) return;
    if (isPlainObject(value)) return this.addUpdate(state, who, value);
    if (value instanceof Send) return this.addTarget(scope.program, who, value, COMMAND, ends);
    if (!(value instanceof Command)) return this.addUpdate(state, who, value);
    if (value.resume !== undefined)
      throw new GraphError("INVALID_RESUME", `${who} returns a Command with resume. Pass that to invoke() instead.`);
    if (value.graph === undefined) return this.addCommand(scope.program, state, who, value, ends);
    const parent = scope.parent?.program;
    if (value.graph !== Command.PARENT || !parent) {
      const why = parent ? "it can name only Command.PARENT" : "this graph has no parent (Command.PARENT)";
      throw createRouteError(`${who} returns a Command for another graph, but ${why}. Leave out 'graph'.`);
    }
    const targets = parent.nodes.get(scope.path.at(-1) ?? "")?.parentEnds;
    this.parentCommands ??= new ResultBuilder();
    const parentState = scope.parentState ?? State.create(parent);
    this.parentCommands.addCommand(parent, parentState, `${who}, through Command.PARENT,`, value, targets);
    const parsing = this.parentCommands.settle();
    if (isPromise(parsing)) this.waitFor(parsing);
  }

  /** Adds a Command's update and targets. */
  addCommand(program: Program, state: State, who: string, { update, goto }: Command, targets?: Targets): void {
    if (update !== undefined && update !== null) this.addUpdate(state, who, update);
    for (const target of goto) this.addTarget(program, who, target, COMMAND, targets);
  }

  /** Adds the tasks that a router asks for. */
  addRoutes(program: Program, { who }: Node, { map, targets }: Router, routes: unknown): void {
    this.copies = undefined;
    for (const route of Array.isArray(routes) ? routes : [routes]) {
      const isMapped = map && (typeof route === "string" || typeof route === "boolean" || typeof route === "number");
      const target = isMapped ? (map.get(String(route)) ?? (route === END ? END : undefined)) : route;
      if (isMapped && target === undefined)
        throw createRouteError(
          `${who} routes to '${route}', which its path map misses. It has ${quoteNames(map.keys())}.`,
        );
      this.addTarget(program, who, target, ROUTER, targets);
    }
  }

  private addTarget({ nodes }: Program, who: string, target: unknown, trigger: Trigger, targets: Targets): void {
    const send = typeof target === "object" && target instanceof Send ? target : undefined;
    const name = send ? send.node : target;
    if (typeof name !== "string") {
      const fix =
        typeof name === "boolean" ? "A boolean needs a path map." : "Give a node's name, a Send, or END to stop.";
      throw createRouteError(`${who} goes to ${describeType(name)}. ${fix}`);
    }
    const node = nodes.get(name);
    if (!node && (send || name !== END))
      throw createRouteError(`${formatNotANode(describeMove(who, send), name)}.${suggestName(name, nodes.keys())}`);
    if (targets && !targets.has(name)) {
      const problem = `${describeMove(who, send)} '${name}', which is not among its declared targets: ${quoteNames(targets)}.`;
      throw createRouteError(`${problem} Add it to its ends, path map or routes.`);
    }
    if (node?.input && !send) {
      const fix = "Use a Send, or a router that makes them, such as toolRouter.";
      throw createRouteError(`${formatTakesPayload(describeMove(who, send), name)}. ${fix}`);
    }
    if (node) this.next = append(this.next, createTask(node, trigger, send && this.parseSend(who, node, send)));
  }

  private parseSend(who: string, node: Node, { payload, key }: Send): Task["send"] {
    const culprit = (): string => `${who} sends the wrong payload to '${node.name}'`;
    if (!node.input && !isPlainObject(payload))
      throw createRouteError(
        `${culprit()}: ${describeType(payload)}, where it reads the state. Give the node an input option.`,
      );
    const schema = omitUnchecked(node.input);
    const parsed = schema ? parse(schema, payload, "INVALID_ROUTE", culprit) : payload;
    this.copies ??= new Map();
    const send = { payload: deepFreeze(parsed, this.copies), key };
    if (schema && isPromise(parsed)) this.waitFor(parsed.then((output) => (send.payload = deepFreeze(output))));
    return send;
  }
}

function describeMove(who: string, send: Send | undefined): string {
  return `${who} ${send ? "sends" : "goes"} to`;
}

function createRouteError(message: string): GraphError {
  return new GraphError("INVALID_ROUTE", message);
}
