import { describeType, GraphError } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { checkKeys } from "../core/suggest.js";
import { checkHooks } from "../engine/options.js";
import type { Action, Policy } from "../engine/program.js";
import { checkMigrations, checkPolicy } from "./check-options.js";
import { Compiled } from "./compiled.js";
import type { CompileOptions, Definition, NodeOptions, Schemas } from "./definition.js";
import { describe } from "./describe.js";
import { link } from "./link.js";
import { validate } from "./validate.js";

const POLICIES = ["retry", "timeout", "cache", "onError"];
const NODE_OPTIONS = [...POLICIES, "input", "needs", "ask", "answer", "ends", "defer", "taskQueue"];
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

/** The run-time side of `StateGraph`. It only takes notes; `compile` judges them. */
export class Builder {
  readonly definition: Definition;
  private phase: "building" | "compiled" | "warned" = "building";

  constructor(state: Fields, schemas: Schemas = {}, dynamic = false) {
    checkKeys("new StateGraph", schemas, ["input", "output", "context", "events"]);
    this.definition = { state, schemas, dynamic, nodes: [], edges: [], branches: [], defaults: {} };
  }

  static dynamic(state: Fields, schemas?: Schemas): Builder {
    return new Builder(state, schemas, true);
  }

  addNode(name: string, node: Action | Compiled, options: NodeOptions = {}): this {
    const body = node instanceof Compiled && node["~program"].io.showsKeys ? node["~program"] : node;
    if (typeof name !== "string") refuse(`A node's name must be a string, not ${describeType(name)}.`);
    if (body === node && typeof body !== "function")
      refuse(`Node '${name}' must be a function or a compiled graph, not ${describeType(node)}.`);
    checkKeys(`Node '${name}'`, options, NODE_OPTIONS);
    checkPolicy(options);
    return this.change(({ nodes }) => nodes.push({ name, body: body as Action, options: { ...options } }));
  }

  addNodes(nodes: Record<string, Action | Compiled>): this {
    if (!isPlainObject(nodes)) refuse(`Nodes are added as an object, { name: fn }, not as ${describeType(nodes)}.`);
    for (const [name, node] of Object.entries(nodes)) this.addNode(name, node);
    return this;
  }

  addSequence(nodes: Record<string, Action | Compiled>): this {
    this.addNodes(nodes);
    const names = Object.keys(nodes);
    const numeric = names.length > 1 && names.find((name) => /^(0|[1-9]\d*)$/.test(name));
    if (numeric)
      refuse(
        `JavaScript sorts a key such as '${numeric}' first, so addSequence cannot know its place. Use addNode and addEdge.`,
      );
    for (const [index, to] of names.slice(1).entries()) this.addEdge(names[index]!, to);
    return this;
  }

  addEdge(from: string | readonly string[], to: string, options: { required?: boolean } = {}): this {
    checkKeys("addEdge", options, Array.isArray(from) ? ["required"] : []);
    return this.change(({ edges }) =>
      edges.push({ from: Array.isArray(from) ? [...new Set(from)] : from, to, ...options }),
    );
  }

  addConditionalEdges(from: string, router: Action, pathMap?: readonly string[] | Record<string, string>): this {
    if (typeof router !== "function")
      refuse(`The router of '${from}' must be a function, not ${describeType(router)}.`);
    const map = pathMap && !Array.isArray(pathMap) ? new Map(Object.entries(pathMap)) : undefined;
    return this.change(({ branches }) =>
      branches.push({ from, router, targets: pathMap && Object.values(pathMap), map }),
    );
  }

  setNodeDefaults(defaults: Policy): this {
    checkKeys("setNodeDefaults", defaults, POLICIES);
    checkPolicy(defaults);
    return this.change((definition) => Object.assign(definition.defaults, defaults));
  }

  compile(options: CompileOptions = {}): Compiled {
    checkKeys("compile", options, COMPILE_OPTIONS);
    checkHooks(options.hooks);
    checkMigrations(options.migrate);
    const description = describe(this.definition, options);
    validate(this.definition, options, description);
    const graph = new Compiled(link(this.definition, options, description));
    if (this.phase === "building") this.phase = "compiled";
    return graph;
  }

  private change(apply: (definition: Definition) => unknown): this {
    if (this.phase === "compiled") {
      this.phase = "warned";
      console.warn(
        "stepgraph: this builder has been compiled already. The change does not reach that graph; call compile() again.",
      );
    }
    apply(this.definition);
    return this;
  }
}

function refuse(message: string): never {
  throw new GraphError("INVALID_GRAPH", message);
}
