import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { Command, NodeError } from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { createAudit } from "./graph.js";
import { PERMISSIVE } from "./licences.js";

const USAGE = `Usage: npm start -- [project] [--allow MIT,ISC] [--decide approve|reject|later] [--data folder]

Audits the licences of the packages installed in a project (default: this one).
  --allow   the licences that need no decision (default: ${PERMISSIVE.join(", ")})
  --decide  what to do about any other. Default: ask at a terminal, and reject elsewhere
  --data    where an unfinished audit is kept (default: .stepgraph)`;

type Decide = (licence: string, packages: readonly string[]) => Promise<boolean | undefined>;

/** Gives `undefined` to leave the question open. */
function decider(choice: string | undefined): Decide {
  if (choice !== undefined && !["approve", "reject", "later"].includes(choice))
    throw new Error(`--decide cannot be '${choice}'.\n\n${USAGE}`);
  return async (licence, packages) => {
    console.log(`${licence} is not on the allow list: ${packages.join(", ")}`);
    if (choice === undefined && process.stdin.isTTY) return prompt();
    console.log(`  ${choice ?? "reject (the default with no terminal; see --decide)"}`);
    return choice === "later" ? undefined : choice === "approve";
  };
}

async function prompt(): Promise<boolean | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<undefined>((leave) => terminal.once("close", () => leave(undefined)));
  const answer = await Promise.race([
    terminal.question("  Approve it? [y/N, Ctrl-C for later] ").catch(() => undefined),
    closed,
  ]);
  terminal.close();
  return answer === undefined ? undefined : /^\s*y/i.test(answer);
}

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const options = { allow: text, decide: text, data: text, help: { type: "boolean" } } as const;
  const { values: flags, positionals } = parseArgs({ options, allowPositionals: true });
  if (flags.help) return console.log(USAGE);
  const decide = decider(flags.decide);
  // npm runs scripts in the package's folder, and tells them where the user was.
  const project = resolve(process.env.INIT_CWD ?? ".", positionals[0] ?? ".");
  const allowed = flags.allow?.split(",").map((licence) => licence.trim()) ?? PERMISSIVE;

  const data = flags.data ?? ".stepgraph";
  mkdirSync(data, { recursive: true });
  const checkpointer = new SqliteCheckpointer(join(data, "licence-audit.db"));
  const audit = createAudit(checkpointer);
  const thread = { threadId: `${project} ${allowed}`.slice(0, 512), maxConcurrency: 32, whenBusy: "wait" } as const;

  const advance = async (
    input: Command<never, Record<never, never>> | { project: string; allowed: string[] } | null,
  ): Promise<void> => {
    let [total, read] = [0, 0];
    for await (const chunk of audit.stream(input, { ...thread, streamMode: ["custom", "updates"] })) {
      if (chunk.type === "custom") total = chunk.data.found;
      if (chunk.type !== "updates" || chunk.node !== "read") continue;
      if (++read % 100 === 0 || read === total)
        console.log(`  read ${read}${total ? ` of ${total}` : " more"} packages`);
    }
  };

  const earlier = await audit.getState(thread);
  if (earlier?.status === "paused" || earlier?.status === "pending") {
    console.log(`Carrying on with the audit of ${project}`);
    await advance(null);
  } else {
    console.log(`Auditing ${project}`);
    await checkpointer.deleteThread(thread.threadId);
    await advance({ project, allowed });
  }
  for (;;) {
    const { interrupts, values } = (await audit.getState(thread))!;
    const question = interrupts[0]?.value;
    const approved = question && (await decide(question.licence, question.packages));
    if (approved === undefined) {
      console.log(`\n${values.report ?? "The audit is paused. Run the same command again to carry on."}`);
      return checkpointer.close();
    }
    await advance(new Command({ resume: approved }));
  }
}

main().catch((error: Error) => {
  console.error((error instanceof NodeError ? (error.cause as Error) : error).message);
  process.exitCode = 1;
});
