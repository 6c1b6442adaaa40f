import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { checkCount } from "../core/errors.js";
import { createGateway } from "../dev/server/gateway.js";
import { LOOPBACK_ADDRESS } from "../dev/server/guard.js";
import { findProject } from "../dev/server/project.js";
import { Supervisor } from "../dev/server/supervisor.js";
import { createUsageError } from "./command.js";
import { paint } from "./paint.js";

const DEFAULT_PORT = "2024";

/** `stepgraph dev`: serves a file's graphs and the inspector, until the process is told to end. */
export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      port: { type: "string" },
      origin: { type: "string", multiple: true, default: [] },
      "recursion-limit": { type: "string", default: "1000" },
      "read-only": { type: "boolean", default: false },
    },
  });
  const [file] = positionals;
  if (file === undefined || positionals.length > 1)
    throw createUsageError("Name the one file that exports your graphs: stepgraph dev graph.ts");
  const recursionLimit = Number(values["recursion-limit"]);
  checkCount("--recursion-limit", recursionLimit);
  const origins = values.origin.map(parseOrigin);
  const config = { recursionLimit, origins, project: findProject(file), readOnly: values["read-only"] };

  const server = await (values.port === undefined
    ? listen(DEFAULT_PORT).catch(() => listen("0"))
    : listen(values.port));
  const supervisor = new Supervisor(config);
  server.on("request", createGateway(supervisor, origins));
  const url = `http://${LOOPBACK_ADDRESS}:${(server.address() as AddressInfo).port}`;
  console.log(
    `${config.readOnly ? "Inspector, read-only" : "Inspector and API"}: ${paint("cyan", url, process.stdout)}`,
  );

  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  server.close().closeAllConnections();
  await supervisor.close();
  return 0;
}

async function listen(port: string): Promise<Server> {
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw createUsageError(`--port takes 0 to 65535, not '${port}'.`);
  const server = createServer().listen(Number(port), LOOPBACK_ADDRESS);
  await once(server, "listening").catch((error) => {
    throw error.code === "EADDRINUSE" ? createUsageError(`Port ${port} is in use. Choose another with --port.`) : error;
  });
  return server;
}

function parseOrigin(address: string): string {
  if (/^https?:/.test(address) && URL.canParse(address)) return new URL(address).origin;
  throw createUsageError(`--origin takes an address such as http://localhost:5173, not '${address}'.`);
}
