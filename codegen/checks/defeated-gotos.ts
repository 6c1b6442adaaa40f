import { END } from "../../src/core/constants.js";
import { quoteNames } from "../../src/core/errors.js";
import { type ChoiceOutcome, type Flow, listStarted } from "../flow/flow.js";
import { createProblem, type Problem } from "../problem.js";
import { formatName } from "../read/nodes.js";

/** Finds the Commands that choose a way instead of a plain edge, which is taken all the same. */
export function findDefeatedGotos(flow: Flow): Problem[] {
  return flow.names.flatMap((name) =>
    listDefeatedGotos(flow, name).map(({ goto, edge }) => {
      const names = goto.targets.map((target) => target.name);
      const message = `Node '${name}' goes to ${names.includes(END) ? "END" : quoteNames(names)}, but its plain edge starts ${formatName(edge)} all the same: a goto adds to a node's edges. Remove the edge, and let the node's other results go to ${formatName(edge)}.`;
      return createProblem(goto.at, "defeated-goto", message);
    }),
  );
}

/**
 * A goto is meant to replace an edge if it is `END`, if it is the node's only one, or if the node otherwise goes where
 * the edge does. A choice among other nodes, a Send, and an edge to a deferred node, which runs last, are meant as they are.
 */
export function listDefeatedGotos(flow: Flow, name: string): { goto: ChoiceOutcome; edge: string }[] {
  const choices = flow.getChoices(name);
  const results = choices.flatMap(({ kind, outcomes }) => (kind === "result" ? outcomes : []));
  const edges = choices.flatMap(({ kind, outcomes }) => (kind === "edge" && outcomes.length === 1 ? outcomes : []));
  return edges
    .flatMap(listStarted)
    .filter((edge) => !flow.isDeferred(edge))
    .flatMap((edge) => {
      const takesEdge = (one: ChoiceOutcome): boolean => one.targets.length === 0 || listStarted(one).includes(edge);
      const isDefault = results.some((one) => takesEdge(one) && !one.isUnknown && !one.emptyList);
      const goto = results
        .filter((one) => !takesEdge(one) && !one.targets.some(({ isSend }) => isSend))
        .find((one) => isDefault || results.length === 1 || listStarted(one).length === 0);
      return goto ? [{ goto, edge }] : [];
    })
    .slice(0, 1);
}
