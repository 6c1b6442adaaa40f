import type { AnyGraph } from "../../types/api/compiled.js";
import { checkOption } from "../core/errors.js";
import { Compiled } from "../graph/compiled.js";
import type { Program } from "../pregel/program.js";
import type { Permissions } from "./options.js";
import { View } from "./view.js";

/** A graph under the name by which it is served. */
export interface Assistant {
  readonly id: string;
  readonly program: Program;
  readonly graph: Compiled;
  readonly view: View;
}

/** Prepares a graph for being served. */
export function assistantOf(id: string, graph: AnyGraph, allow: Permissions): Assistant {
  const program = graph?.["~program"] as Program;
  checkOption(`graphs.${id}`, graph ?? null, Boolean(program), "a compiled graph or an entrypoint. Call compile()");
  return { id, program, graph: new Compiled(program), view: new View(program, allow) };
}
