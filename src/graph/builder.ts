import { brand } from "../core/brand.js";
import { describeType, GraphError } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { checkHooks } from "../core/run-options.js";
import { checkKeys } from "../core/suggest.js";
import type { Policy } from "../engine/program.js";
import { checkMigrations, checkPolicy } from "./check-options.js";
import { Compiled } from "./compiled.js";
import { unwrapNode } from "./define.js";
import {
  type Action,
  type AnyCompileOptions,
  type AnyNodeOptions,
  checkNodeOptions,
  checkSchemas,
  type Definition,
  POLICIES,
  type Schemas,
} from "./definition.js";
import { describe } from "./describe.js";
import { link } from "./link.js";
import { findProblems, validate } from "./validate.js";

// tsc knows a graph by its chain of calls, so the run must know it in the same way. Each call gives a new builder that
// points back at the calls before it, and `compile` replays that chain:
//
//   const base = new StateGraph(state).addNode("greet", greet);
//   const free = base.addNode("thank", thank).compile();    // greet, thank
//   const paid = base.addNode("charge", charge).compile();  // greet, charge
//
// A call that is in no compiled chain may be another graph in the making, or a statement that was meant for this one.
// Nothing tells which, so `compile` refuses. A dynamic builder has one chain, which every call extends.

const COMPILE_OPTIONS = [
  "checkpointer",
  "store",
  "cache",
  "interruptBefore",
  "interruptAfter",
  "name",
  "routes",
  "migrate",
  "leaseMs",
  "hooks",
];

/** One call on a builder. */
interface RecordedCall {
  readonly previous: RecordedCall | undefined;
  /** Counts the calls of its family. */
  readonly index: number;
  /** Names it in a message. */
  readonly label: string;
  readonly apply: (definition: Definition) => unknown;
}

/** What the builders that come from one `new StateGraph` share. */
interface Family {
  readonly state: Fields;
  readonly schemas: Schemas;
  readonly dynamic: boolean;
  /** The calls that are in no chain that was compiled, or added as a fragment. */
  readonly unused: Set<RecordedCall>;
  count: number;
}

/** The run-time side of `StateGraph`. It only records calls; `compile` checks them. */
export class Builder {
  private family: Family;
  private last: RecordedCall | undefined = undefined;
  private phase: "building" | "compiled" | "warned" = "building";

  constructor(state: Fields, schemas: Schemas = {}, dynamic = false) {
    checkSchemas("new StateGraph", schemas);
    this.family = { state, schemas, dynamic, unused: new Set(), count: 0 };
  }

  static dynamic(state: Fields, schemas?: Schemas): Builder {
    return new Builder(state, schemas, true);
  }

  addNode(name: string, node: Action | Compiled, given: AnyNodeOptions = {}): Builder {
    if (typeof name !== "string") refuse(`A node's name must be a string, not ${describeType(name)}.`);
    checkNodeOptions(`Node '${name}'`, given);
    const { action: body, options } =
      typeof node === "function" ? unwrapNode(node, given) : { action: toSubgraph(name, node), options: { ...given } };
    return this.record(`the node '${name}'`, ({ nodes }) => nodes.push({ name, body, options }));
  }

  addNodes(nodes: Record<string, Action | Compiled>): Builder {
    if (!isPlainObject(nodes)) refuse(`Nodes are added as an object, { name: fn }, not as ${describeType(nodes)}.`);
    return Object.entries(nodes).reduce<Builder>((builder, [name, node]) => builder.addNode(name, node), this);
  }

  addSequence(nodes: Record<string, Action | Compiled>): Builder {
    let builder = this.addNodes(nodes);
    const names = Object.keys(nodes);
    const numeric = names.length > 1 && names.find((name) => /^(0|[1-9]\d*)$/.test(name));
    if (numeric)
      refuse(
        `JavaScript sorts a key such as '${numeric}' first, so addSequence cannot know its place. Use addNode and addEdge.`,
      );
    let from: string | undefined;
    for (const to of names) {
      if (from !== undefined) builder = builder.addEdge(from, to);
      from = to;
    }
    return builder;
  }

  addEdge(from: string | readonly string[], to: string, options: { required?: boolean } = {}): Builder {
    checkKeys("addEdge", options, Array.isArray(from) ? ["required"] : []);
    const edge = { from: Array.isArray(from) ? [...new Set(from)] : from, to, ...options };
    return this.record(`the edge to '${String(to)}'`, ({ edges }) => edges.push(edge));
  }

  addConditionalEdges(from: string, router: Action, pathMap?: readonly string[] | Record<string, string>): Builder {
    if (typeof router !== "function")
      refuse(`The router of '${from}' must be a function, not ${describeType(router)}.`);
    const map = pathMap && !Array.isArray(pathMap) ? new Map(Object.entries(pathMap)) : undefined;
    const branch = { from, router, targets: pathMap && Object.values(pathMap), map };
    return this.record(`the router of '${String(from)}'`, ({ branches }) => branches.push(branch));
  }

  /** The fragment's defaults hold for its own nodes alone. */
  addFragment(fragment: Builder): Builder {
    if (!(fragment instanceof Builder))
      refuse(`A fragment is a builder that has not been compiled, not ${describeType(fragment)}.`);
    const { nodes, edges, branches, defaults } = fragment.replay(fragment.useChain());
    return this.record("a fragment", (definition) => {
      for (const node of nodes) definition.nodes.push({ ...node, options: { ...defaults, ...node.options } });
      definition.edges.push(...edges);
      definition.branches.push(...branches);
    });
  }

  addIf(condition: unknown, then: (builder: Builder) => Builder, otherwise?: (builder: Builder) => Builder): Builder {
    if (typeof then !== "function") refuse(`addIf takes a function, not ${describeType(then)}.`);
    const next = condition ? then(this) : otherwise ? otherwise(this) : this;
    if (!(next instanceof Builder)) refuse(`The function of addIf must return the builder, not ${describeType(next)}.`);
    return next;
  }

  setNodeDefaults(given: Policy): Builder {
    checkKeys("setNodeDefaults", given, POLICIES);
    checkPolicy(given);
    const defaults = { ...given };
    return this.record("the node defaults", (definition) => Object.assign(definition.defaults, defaults));
  }

  compile(options: AnyCompileOptions = {}): Compiled {
    checkKeys("compile", options, COMPILE_OPTIONS);
    checkHooks(options.hooks);
    checkMigrations(options.migrate);
    const definition = this.toDefinition();
    const description = describe(definition, options);
    validate(definition, options, description);
    const graph = new Compiled(link(definition, options, description));
    if (this.phase === "building") this.phase = "compiled";
    return graph;
  }

  /** A chain that is no graph on its own has not been through tsc: plain JavaScript built it statement by statement. */
  private toDefinition(): Definition {
    const chain = this.useChain();
    const definition = this.replay(chain);
    const [stray] = this.family.unused;
    if (!stray) return definition;
    if (findProblems(definition, {}).length > 0)
      return this.replay([...chain, ...this.family.unused].sort((a, b) => a.index - b.index));
    return refuse(
      `This builder was continued in two ways, and the chain that is being compiled lacks ${stray.label}. ` +
        "For two graphs, compile one before you start the other, or share their common part with addFragment. " +
        "For one graph, chain the calls, or use addIf or StateGraph.dynamic.",
    );
  }

  /** The calls that led to this builder, first to last. They count as used from now on. */
  private useChain(): RecordedCall[] {
    const chain: RecordedCall[] = [];
    for (let call = this.last; call; call = call.previous) {
      chain.push(call);
      this.family.unused.delete(call);
    }
    return chain.reverse();
  }

  private replay(calls: readonly RecordedCall[]): Definition {
    const { state, schemas, dynamic } = this.family;
    const definition: Definition = { state, schemas, dynamic, nodes: [], edges: [], branches: [], defaults: {} };
    for (const { apply } of calls) apply(definition);
    return definition;
  }

  private record(label: string, apply: RecordedCall["apply"]): Builder {
    const { family } = this;
    if (family.dynamic && this.phase === "compiled") {
      this.phase = "warned";
      console.warn(
        "stepgraph: this builder has been compiled already. The change does not reach that graph; call compile() again.",
      );
    }
    const next = family.dynamic ? this : new Builder(family.state);
    next.family = family;
    next.last = { previous: this.last, index: family.count++, label, apply };
    family.unused.add(next.last);
    return next;
  }
}
brand(Builder, "Builder");

function toSubgraph(name: string, node: unknown): Compiled["~program"] {
  if (node instanceof Compiled && node["~program"].io.showsKeys) return node["~program"];
  if (node instanceof Builder) refuse(`Node '${name}' is a graph that has not been compiled. Call its compile().`);
  return refuse(`Node '${name}' must be a function or a compiled graph, not ${describeType(node)}.`);
}

function refuse(message: string): never {
  throw new GraphError("INVALID_GRAPH", message);
}
