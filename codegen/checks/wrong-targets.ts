import { END } from "../../src/core/constants.js";
import { quoteNames } from "../../src/core/errors.js";
import { suggestName } from "../../src/core/suggest.js";
import { createProblem, type Problem } from "../problem.js";
import type { SourceGraph } from "../read/graphs.js";
import { formatName, readAllResults, readInvokedHandoffs } from "../read/nodes.js";
import type { OutlineBranch, OutlineNode } from "../read/outline.js";
import { listTargets, type Result } from "../read/result.js";
import { readNames, readResults } from "../read/returns.js";

/** Finds the targets that the run will refuse, where a type such as `string` or `void` hides them from tsc. */
export function findWrongTargets(graph: SourceGraph): Problem[] {
  if (graph.gaps.length > 0) return [];
  return [
    ...graph.branches.flatMap((branch) => findWrongBranches(graph, branch)),
    ...graph.nodes.flatMap((node) => findWrongGotos(graph, node)),
  ];
}

function findWrongBranches(graph: SourceGraph, { from, router, pathMap, map, targets }: OutlineBranch): Problem[] {
  const subject = `The router of ${formatName(from)}`;
  const results = readResults(router);
  if (!pathMap) return reportMissing(subject, results, listNodes(graph), "a node");
  const keys = map ? [...map.keys()] : targets;
  // A path map that maps results says nothing of Sends.
  return listTargets(results).flatMap((one) =>
    one.kind === "send" && (map || !keys)
      ? reportMissing(subject, [one], listNodes(graph), "a node")
      : reportMissing(subject, keys ? [one] : [], keys ?? [], "in its path map"),
  );
}

function findWrongGotos(graph: SourceGraph, node: OutlineNode): Problem[] {
  const results = [...readAllResults(graph, node), ...readInvokedHandoffs(node)];
  const ends = readNames(node.options.get("ends"));
  return reportMissing(`Node '${node.name}'`, results, ends ?? listNodes(graph), ends ? "in its ends" : "a node");
}

function listNodes({ nodes }: SourceGraph): string[] {
  return nodes.map(({ name }) => name);
}

function reportMissing(
  subject: string,
  results: readonly Result[],
  allowed: readonly string[],
  what: string,
): Problem[] {
  return listTargets(results).flatMap((one) => {
    if (one.kind === "unknown" || one.name === END || allowed.includes(one.name)) return [];
    const message = `${subject} ${one.kind === "send" ? "sends" : "goes"} to ${quoteNames([one.name])}, which is not ${what}.${suggestName(one.name, allowed)}`;
    return [createProblem(one.at, "wrong-target", message)];
  });
}
