import { ts } from "ts-morph";
import type { NamedGraph } from "../read/graphs.js";
import { appendItem, insertText, replaceNode, type TextEdit } from "./edits.js";

/** What a graph's `compile` is given as `routes`, in its argument or in an object that the argument comes from. */
export function findRoutesOption({ call, checker }: NamedGraph): ts.Expression | undefined {
  const options = call.node.arguments[0];
  const literal = options && ts.isObjectLiteralExpression(options) ? options : undefined;
  const property =
    literal?.properties.find(({ name }) => name && "text" in name && name.text === "routes") ??
    (options && checker.getTypeAtLocation(options).getProperty("routes")?.valueDeclaration);
  if (property && ts.isShorthandPropertyAssignment(property)) return property.name;
  return property && ts.isPropertyAssignment(property) ? property.initializer : undefined;
}

/** Makes `compile` take a name as its `routes`. */
export function passRoutes(graph: NamedGraph, name: string): TextEdit[] {
  const option = name === "routes" ? name : `routes: ${name}`;
  const given = findRoutesOption(graph);
  const [options] = graph.call.node.arguments;
  if (given?.getText() === name) return [];
  if (given && given.parent.parent === options) return [replaceNode(given.parent, option)];
  if (!options) return [insertText(graph.call.node.arguments.pos, `{ ${option} }`)];
  if (ts.isObjectLiteralExpression(options)) return appendItem(options, options.properties, option);
  if (options.getText() === "undefined") return [replaceNode(options, `{ ${option} }`)];
  const index = ts.isSpreadElement(options) ? "[0]" : "";
  return [insertText(options.getStart(), index ? "{ " : "{ ..."), insertText(options.end, `${index}, ${option} }`)];
}
