import { Command, Send } from "../index.js";

/** The fields of one of LangGraph's `Command`s or `Send`s. */
interface LangGraphValue {
  readonly lg_name?: string;
  readonly node: string;
  readonly args: unknown;
  readonly goto?: string | LangGraphValue | readonly (string | LangGraphValue)[];
  readonly update?: unknown;
  readonly graph?: string;
}

/** One of LangGraph's `Command`s as one of ours, so that a tool can serve both graphs during a move. */
export function fromLangGraphCommand(value: unknown): Command | undefined {
  const { lg_name, goto = [], update, graph }: LangGraphValue = Object(value);
  if (lg_name !== "Command") return undefined;
  const targets = [goto].flat().map((one) => (typeof one === "string" ? one : new Send(one.node, one.args as never)));
  return new Command({ goto: targets, update, graph } as never);
}
