import type { AnyGraph } from "../../types/api/compiled.js";
import { checkOption } from "../core/errors.js";
import type { Compiled } from "../graph/compiled.js";
import type { Program } from "../pregel/program.js";
import type { Permissions } from "./options.js";
import { ClientView } from "./view.js";

/** A graph under the name by which it is served. */
export interface Assistant {
  readonly id: string;
  readonly program: Program;
  readonly graph: Compiled;
  readonly view: ClientView;
}

/** Prepares a graph for being served. */
export function createAssistant(id: string, graph: AnyGraph, allow: Permissions): Assistant {
  const compiled = graph as unknown as Compiled;
  const program = compiled?.["~program"];
  checkOption(`graphs.${id}`, graph ?? null, Boolean(program), "a compiled graph or an entrypoint. Call compile()");
  return { id, program, graph: compiled, view: new ClientView(program, allow) };
}
