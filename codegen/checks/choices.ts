import { ts } from "ts-morph";
import { END } from "../../src/core/constants.js";
import type { OutlineBranch } from "../read/outline.js";
import { isVague, itemsOf, membersOf, partOf, textsOf } from "../read/types.js";
import { commandOf } from "./commands.js";
import type { Result } from "./results.js";

/** A result that leads to no node: a plain update, or a list that may be empty. */
export const NOWHERE = Symbol("nowhere");
/** A result whose target is only known as `string` or `any`. */
export const ANYWHERE = Symbol("anywhere");

/** Where one result may lead. */
export type Choice = string | typeof NOWHERE | typeof ANYWHERE;

/** Where a router's results lead, through its path map. */
export function routerChoices(checker: ts.TypeChecker, results: readonly Result[], { map }: OutlineBranch): Choice[] {
  return results.flatMap(({ type }) => choicesIn(checker, type, map));
}

/** Where a node's results lead. A Command for the parent ends this graph. */
export function nodeChoices(checker: ts.TypeChecker, results: readonly Result[]): Choice[] {
  return results.flatMap(({ at, type }): Choice[] => {
    const items = itemsOf(checker, type);
    if (items)
      return [
        NOWHERE,
        ...nodeChoices(
          checker,
          membersOf(items).map((item) => ({ at, type: item })),
        ),
      ];
    const command = commandOf(checker, type);
    if (!command || command.isForParent) return [isVague(type) ? ANYWHERE : NOWHERE];
    return [...choicesIn(checker, command.targets), ...(surelyGoes(checker, at) ? [] : ([NOWHERE] as const))];
  });
}

function choicesIn(checker: ts.TypeChecker, type: ts.Type, map?: ReadonlyMap<string, string>): Choice[] {
  return membersOf(type).flatMap((member): Choice[] => {
    const items = itemsOf(checker, member);
    if (items) return [NOWHERE, ...choicesIn(checker, items, map)];
    if (member.getProperty("~send")) return textsOf(checker, partOf(checker, member, "node")) ?? [ANYWHERE];
    return textsOf(checker, member)?.map((text) => map?.get(text) ?? (map ? END : text)) ?? [ANYWHERE];
  });
}

/** A Command's type does not tell whether its `goto` may be absent or empty, but its argument does. */
function surelyGoes(checker: ts.TypeChecker, command: ts.Node): boolean {
  const fields = ts.isNewExpression(command) ? command.arguments?.[0] : undefined;
  const goto = membersOf(fields && partOf(checker, checker.getTypeAtLocation(fields), "goto"));
  const mayBeNone = (type: ts.Type): boolean =>
    (type.flags & ts.TypeFlags.Undefined) !== 0 || (itemsOf(checker, type) !== undefined && !type.getProperty("0"));
  return goto.length > 0 && !goto.some(mayBeNone);
}
