import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { GraphDescription } from "../../../types/api/description.js";
import { getMessage } from "../../core/errors.js";
import { hashText } from "../../core/ids.js";
import { toSvg } from "../../drawing/svg.js";
import type { HostedGraph } from "../../integration/index.js";
import { isConversation } from "../../server/messages.js";
import type { FormSchema, GraphView } from "../protocol.js";
import { listEditableKeys } from "./edits.js";
import type { GraphExports } from "./exports.js";
import { sendToSupervisor } from "./ipc.js";
import { addRoutes, hasGaps } from "./routes-from-source.js";
import { fillSchema, getInputFormSchema, toFormSchema } from "./schemas.js";
import type { SourceFacts } from "./source.js";

const NO_FACTS: SourceFacts = { exports: new Map(), descriptions: [] };

/** Describes the graphs of one file to the page: at once as they are compiled, and later with what their source adds. */
export class GraphViews {
  private facts: SourceFacts | undefined;
  private reading: Promise<void> | undefined;

  constructor(
    private readonly file: string,
    private readonly exports: GraphExports,
  ) {}

  /** It never waits for the source. The event "source" tells the page when to ask again. */
  describe(name: string, graph: HostedGraph): GraphView {
    this.reading ??= this.readSource();
    const { description, contextSchema, keys } = graph;
    const [input, context] = [getInputFormSchema(graph), contextSchema && toFormSchema(contextSchema)];
    const known = {
      nodes: description.nodes.map((node) => node.name),
      keys: listEditableKeys(graph),
      chats: [...keys.values()].filter(isConversation).map((key) => key.name),
    };
    const inbox = Array.from(graph.inbox, ([mail, schema]) => [mail, toFormSchema(schema)] as const);
    const { exports, descriptions } = this.facts ?? NO_FACTS;
    const source = exports.get(name) ?? {};
    return {
      ...known,
      version: hashText(JSON.stringify([description, input, context, inbox, known])),
      isPartial: !this.facts,
      drawing: draw(addRoutes(description, source.description, descriptions)),
      input: fillSchema(input, source.input),
      keys: known.keys.map((key) => ({ ...key, type: source.state?.properties?.[key.name] })),
      context: this.describeContext(context, source.context),
      inbox: inbox.map(([mail, schema]) => [
        mail,
        fillSchema(schema, source.inbox?.properties?.[mail]),
        source.inbox?.required?.includes(mail) ?? false,
      ]),
      answers: source.answers ?? [],
    };
  }

  /** Of a context that is only `typed`, the compiled graph knows nothing. What `devContext` has need not be entered. */
  private describeContext(own: FormSchema | undefined, typed: FormSchema | undefined): FormSchema | undefined {
    const schema = own ? fillSchema(own, typed) : typed?.properties && typed;
    const required = schema?.required?.filter((key) => !(key in Object(this.exports.context))) ?? [];
    return schema && { ...schema, required };
  }

  private async readSource(): Promise<void> {
    const workerData = { file: this.file, paths: this.exports.paths };
    try {
      [this.facts] = await once(new Worker(new URL("dev-reader.js", import.meta.url), { workerData }), "message");
    } catch (error) {
      console.error(`Routes and types cannot be read from the source. ${getMessage(error)}`);
      this.facts = NO_FACTS;
    }
    sendToSupervisor({ stepgraph: "source" });
  }
}

function draw(description: GraphDescription): GraphView["drawing"] {
  try {
    return { svg: toSvg(description, { style: false }), hasGaps: hasGaps(description) };
  } catch (error) {
    return { problem: getMessage(error) };
  }
}
