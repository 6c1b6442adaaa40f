import type { ts } from "ts-morph";
import { END } from "../../src/core/constants.js";
import { type Problem, problemAt } from "../problem.js";
import { type Graph, graphBehind } from "../read/graphs.js";
import { who } from "../read/obstacles.js";
import type { Outline, OutlineBranch, OutlineNode } from "../read/outline.js";
import { namesIn, optionIn } from "../read/values.js";
import { ANYWHERE, type Choice, nodeChoices, routerChoices } from "./choices.js";
import { nodeResults } from "./commands.js";
import { declaredResults, resultsOf } from "./results.js";

/** Finds the targets that a return type, a path map or `ends` declares, and that no `return` produces. */
export function unusedTargets(graph: Graph, outline: Outline): Problem[] {
  return [
    ...outline.branches.flatMap((branch) => ofRouter(graph, branch)),
    ...outline.nodes.flatMap((node) => ofNode(graph, outline, node)),
  ];
}

function ofRouter({ tracker }: Graph, branch: OutlineBranch): Problem[] {
  const { from, router, targets, call } = branch;
  const produced = routerChoices(tracker.checker, resultsOf(tracker, router), branch);
  const subject = `The router of ${who(from)}`;
  if (targets) return unused(subject, "path map", call.arguments[2]!, targets, produced);
  const declared = routerChoices(tracker.checker, declaredResults(tracker, router), branch);
  return unused(subject, "return type", tracker.codeOf(router)?.type ?? router, declared, produced);
}

function ofNode({ tracker }: Graph, outline: Outline, node: OutlineNode): Problem[] {
  const { name, body, options } = node;
  if (!body || graphBehind(tracker.checker, body)) return [];
  const produced = nodeChoices(tracker.checker, nodeResults(tracker, outline, node));
  const declared = nodeChoices(tracker.checker, declaredResults(tracker, body));
  const ends = optionIn(tracker, options, "ends");
  const listed = (ends && namesIn(tracker, ends)?.filter((to) => to !== END && !declared.includes(to))) ?? [];
  return [
    ...unused(`Node '${name}'`, "return type", tracker.codeOf(body)?.type ?? body, declared, produced),
    ...unused(`Node '${name}'`, "ends", ends ?? body, listed, produced),
  ];
}

function unused(
  subject: string,
  where: string,
  at: ts.Node,
  declared: readonly Choice[],
  produced: Choice[],
): Problem[] {
  if (produced.includes(ANYWHERE)) return [];
  return declared
    .filter((to): to is string => typeof to === "string" && !produced.includes(to))
    .map((to) => (to === END ? "END" : `'${to}'`))
    .map((to) =>
      problemAt(
        at,
        "unused-target",
        `${subject} has ${to} in its ${where}, but never returns it. Remove it, or add the missing return.`,
      ),
    );
}
