// Takes the named exports from the CommonJS build, and all others from the ES modules.
import { createRequire } from "node:module";
import * as imported from "./library.mjs";
import runSuite from "./suite.cjs";

const require = createRequire(import.meta.url);
const entries = ["index", "ai", "runner", "server", "sqlite"];
const copy = Object.assign({}, ...entries.map((name) => require(`./node_modules/stepgraph/dist/cjs/${name}.js`)));
const library = { ...imported, ...Object.fromEntries(process.argv.slice(2).map((name) => [name, copy[name]])) };
const open = () => new library.SqliteCheckpointer(":memory:");
const copies = [require("stepgraph").Command, copy.Command].map((Command) => Command !== imported.Command);
console.log(JSON.stringify({ copies, suite: await runSuite(library, open, process.env.CUT_URL) }));
