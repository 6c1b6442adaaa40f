import type { ts } from "ts-morph";
import { END } from "../../src/core/constants.js";
import { createProblem, type Problem } from "../problem.js";
import { readGraph, type SourceGraph } from "../read/graphs.js";
import { applyPathMap, formatName, readAllResults, readInvokedHandoffs, readRouterResults } from "../read/nodes.js";
import { findNearest } from "../read/origins.js";
import type { OutlineBranch, OutlineNode } from "../read/outline.js";
import { listTargets, type Result } from "../read/result.js";
import { readDeclaredResults, readNames } from "../read/returns.js";
import { hasBody } from "../read/syntax.js";
import type { Value } from "../read/value.js";

/** Finds the targets that a return type, a path map or `ends` declares, and that no `return` produces. */
export function findUnusedTargets(graph: SourceGraph): Problem[] {
  return [
    ...graph.branches.flatMap(findUnusedBranches),
    ...graph.nodes.flatMap((node) => findUnusedGotos(graph, node)),
  ];
}

function findUnusedBranches(branch: OutlineBranch): Problem[] {
  const { from, router, pathMap, targets } = branch;
  const subject = `The router of ${formatName(from)}`;
  const results = readRouterResults(branch);
  if (pathMap) return reportUnused(subject, "path map", pathMap.node, targets ?? [], results);
  const declared = listNames(applyPathMap(branch, readDeclaredResults(router)));
  return reportUnused(subject, "return type", findReturnType(router), declared, results);
}

function findUnusedGotos(graph: SourceGraph, node: OutlineNode): Problem[] {
  const { name, body, options } = node;
  if (!body || readGraph(body)) return [];
  const declared = listNames(readDeclaredResults(body).filter(({ kind }) => kind !== "name"));
  const ends = options.get("ends");
  const listed = readNames(ends)?.filter((to) => to !== END && !declared.includes(to)) ?? [];
  const results = [...readAllResults(graph, node), ...(listed.length > 0 ? readInvokedHandoffs(node) : [])];
  return [
    ...reportUnused(`Node '${name}'`, "return type", findReturnType(body), declared, results),
    ...reportUnused(`Node '${name}'`, "ends", (ends ?? body).node, listed, results),
  ];
}

function findReturnType(fn: Value): ts.Node {
  return findNearest(fn, hasBody)?.node.type ?? fn.node;
}

function listNames(results: readonly Result[]): string[] {
  return listTargets(results).flatMap((one) => (one.kind === "unknown" ? [] : one.name));
}

function reportUnused(
  subject: string,
  place: string,
  at: ts.Node,
  declared: readonly string[],
  results: readonly Result[],
): Problem[] {
  if (listTargets(results).some(({ kind }) => kind === "unknown")) return [];
  const returned = listNames(results);
  return declared
    .filter((to) => !returned.includes(to))
    .map((to) => {
      const message = `${subject} has ${formatName(to)} in its ${place}, but never returns it. Remove it, or add the missing return.`;
      return createProblem(at, "unused-target", message);
    });
}
