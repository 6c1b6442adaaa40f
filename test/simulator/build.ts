// Compiles a scenario's program. Version 1 has other names for its nodes and for a key, counts in cents, and writes its
// log in another way, so a value that a migration has missed shows at once.
import { END, entrypoint, lastValue, list, MemoryCache, type Migration, Send, START, StateGraph } from "stepgraph";
import { merge, mix } from "./flow.js";
import { checkOwner, INBOX, RETRY, readLog, runBody, type Scope, type Surroundings } from "./interpret.js";
import type { Process } from "./process.js";
import type { Graph, Node, Stage } from "./scenario.js";

/** The update that sets the amount. */
export function toAmount(amount: number, version: number): object {
  return version === 0 ? { dollars: amount } : { cents: amount * 100 };
}

export function readAmount(values: any, version: number): number | undefined {
  return version === 0 ? values.dollars : values.cents && values.cents / 100;
}

export function buildProgram(process: Process): unknown {
  return new Builder(process).buildRoot();
}

/** What holds for a graph because of where it stands. */
interface Place extends Surroundings {
  /** It takes the amount from the thread's state, at whatever depth. */
  readonly hasAmount: boolean;
}

class Builder {
  private readonly invoked = new Map<Graph, unknown>();
  private readonly names = new Map<object, string>();
  private readonly schemas: object;

  constructor(private readonly process: Process) {
    this.schemas = process.world.scenario.hasInbox ? { inbox: INBOX } : {};
    // A name must not depend on the order in which a process comes to compile its graphs.
    JSON.stringify(process.world.scenario.program, (_, part) => {
      if (part?.stages) this.names.set(part, `g${this.names.size}`);
      return part;
    });
  }

  buildRoot(): unknown {
    const { graph, body, retry } = this.process.world.scenario.program;
    const options = { checkpointer: this.process.checkpointer, cache: new MemoryCache() };
    if (graph) return this.buildGraph(graph, { hasAmount: true }, options);
    return entrypoint(
      { name: "main", retry: retry && RETRY, ...this.schemas, ...options },
      async (input: any, runtime) => {
        const scope = this.createScope(input, "", { hasAmount: false });
        checkOwner(scope, runtime);
        const flow = await runBody(body, scope, merge(input.flow, runtime.previous ? [String(runtime.previous)] : []));
        await this.process.perform(scope, "", runtime, {});
        return flow;
      },
    );
  }

  private buildGraph(graph: Graph, outer: Place, options: object = { checkpointer: graph.checkpointer }): unknown {
    const { version, world } = this.process;
    const name = this.names.get(graph) ?? "";
    const place = { ...outer, isUnstored: outer.isUnstored || graph.checkpointer === "none" };
    const builder: any = StateGraph.dynamic(
      {
        owner: lastValue<string>(),
        address: lastValue<string>(),
        flow: lastValue<string>(),
        ...(place.hasAmount && { [version === 0 ? "dollars" : "cents"]: lastValue<number>() }),
        log: list<string>(),
        // No other graph has this key, so only a graph that remembers finds anything in it.
        [name]: list<string>(),
      },
      graph === world.scenario.program.graph ? this.schemas : {},
    );
    const [renameNodes, interruptBefore]: [Record<string, string>, string[]] = [{}, []];
    const stages = graph.stages.filter(({ nodes }) => nodes.length > 0);
    let sources: string[] = [START];
    for (const [index, stage] of stages.entries()) {
      const targets = stage.nodes.map((node, position) => {
        const old = `${name}s${index}n${position}`;
        renameNodes[old] = `${old}x`;
        const action = this.buildNode(node, old, { graph: name, index, stage }, place);
        builder.addNode(version === 0 ? old : `${old}x`, action, { retry: node.retry && RETRY });
        return version === 0 ? old : `${old}x`;
      });
      if (stage.breakpoint && !world.isCalm) interruptBefore.push(...targets);
      // A router that ran once is the only kind that an edit asks again.
      if (stage.sends && (sources.length > 1 || stages[index - 1]?.sends)) {
        builder.addNode(`hub${index}`, () => {});
        for (const source of sources) builder.addEdge(source, `hub${index}`);
        sources = [`hub${index}`];
      }
      for (const source of sources)
        if (stage.sends) builder.addConditionalEdges(source, this.buildRouter(stage, targets, place));
        else for (const target of targets) builder.addEdge(source, target);
      sources = targets;
    }
    if (stages.length === 0) builder.addNode("idle", () => {}).addEdge(START, "idle");
    else for (const source of sources) builder.addEdge(source, END);
    const migrate = version === 0 ? undefined : [createMigration(name, renameNodes)];
    return builder.compile({ name, interruptBefore, migrate, ...options });
  }

  private buildNode(node: Node, name: string, at: { graph: string; index: number; stage: Stage }, place: Place) {
    const { process } = this;
    const { world, version } = process;
    const getStage = (address: string, index: number) => `${address} stage ${index} of ${at.graph}`;
    const getGraphAddress = ({ address }: any) => (at.stage.sends ? address.replace(/#\d$/, "") : address);
    if (node.graph) return this.buildGraph(node.graph, place);
    return async (state: any, runtime: any) => {
      const scope = this.createScope(state, `/${name}`, place);
      const { ledger } = scope.thread;
      checkOwner(scope, runtime);
      if (at.stage.breakpoint && !world.isCalm && !process.isLost)
        ledger.checkPass(getStage(getGraphAddress(state), at.index));
      // A call that an edit has changed is another call, and is remembered as well.
      const memory = readLog(state[at.graph], process).filter((one) => !one.startsWith(state.address.slice(0, 2)));
      const input = merge(state.flow, [...readLog(state.log, process), ...new Set(memory)]);
      const entry = `v${version} ${mix(await runBody(node.body, scope, input), scope.address)}`;
      await process.perform(scope, state.flow, runtime, {});
      if (!process.isLost) ledger.noteArrival(getStage(getGraphAddress(state), at.index + 1));
      return { log: [entry], [at.graph]: [`v${version} ${scope.address}|${state.owner}`] };
    };
  }

  private buildRouter({ sends = 0, keyed }: Stage, targets: readonly string[], place: Place) {
    return (state: any) => {
      if (!place.catchesAll) this.process.world.getThread(state.owner).failIfDue("router");
      return targets.flatMap((target) =>
        Array.from({ length: sends }, (_, index) => {
          const payload = { ...state, address: `${state.address}#${index}` };
          return new (Send as any)(target, payload, keyed && { key: String(index) });
        }),
      );
    };
  }

  private createScope(state: any, name: string, { isUnstored, catchesAll, isBare, hasAmount }: Place): Scope {
    const { process } = this;
    const thread = process.world.getThread(state.owner);
    return {
      process,
      actor: process.getActor(thread),
      thread,
      address: state.address + name,
      amount: hasAmount ? readAmount(state, process.version) : undefined,
      isUnstored,
      catchesAll,
      isBare,
      compile: this.compileInvoked,
    };
  }

  private readonly compileInvoked = (graph: Graph, surroundings: Surroundings): unknown => {
    const compiled = this.invoked.get(graph) ?? this.buildGraph(graph, { ...surroundings, hasAmount: false });
    this.invoked.set(graph, compiled);
    return compiled;
  };
}

function createMigration(graph: string, renameNodes: Record<string, string>): Migration {
  const convert = (entries: string[]) => entries.map((entry) => entry.replace(/^v(\d)/, (_, old) => `v${+old + 1}`));
  const state = (values: Record<string, any>) => ({
    ...values,
    ...(values.cents && { cents: values.cents * 100 }),
    ...(values.log && { log: convert(values.log) }),
    ...(values[graph] && { [graph]: convert(values[graph]) }),
  });
  return { version: 1, renameNodes, renameKeys: { dollars: "cents" }, state };
}
