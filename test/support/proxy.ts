import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** What becomes of the next request that matches. */
type Fault = "reset before" | "reset after" | "mute before" | "mute after" | "hold";

interface Link {
  readonly client: Socket;
  readonly server: Socket;
  passesRequests: boolean;
  onReply: "pass" | "drop" | "reset";
}

/** Starts a TCP proxy on the loopback interface, in front of a test's own database, and gives the ways to disturb it. */
export async function startProxy(databaseUrl: string) {
  const target = new URL(databaseUrl);
  const links = new Set<Link>();
  const traps: { pattern: RegExp; fault: Fault }[] = [];
  const held: (() => Promise<unknown>)[] = [];
  let [mode, delayMs] = ["up" as "up" | "refusing" | "silent", 0];

  const reset = ({ client, server }: Link) => {
    if (!client.destroyed) client.resetAndDestroy();
    server.destroy();
  };
  const mute = (link: Link) => Object.assign(link, { passesRequests: false, onReply: "drop" });
  const send = (to: Socket, bytes: Buffer) => (delayMs ? setTimeout(() => to.write(bytes), delayMs) : to.write(bytes));

  // Half-open, so that a silent connection does not even answer a goodbye.
  const proxy = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => {});
    if (mode === "refusing") return void client.resetAndDestroy();
    const server = connect({ port: Number(target.port), host: target.hostname, noDelay: true }).on("error", () => {});
    const link: Link = { client, server, passesRequests: true, onReply: "pass" };
    links.add(mode === "silent" ? mute(link) : link);
    client.on("data", (bytes: Buffer) => {
      if (!link.passesRequests) return;
      const index = traps.findIndex(({ pattern }) => pattern.test(bytes.toString()));
      const fault = index < 0 ? undefined : traps.splice(index, 1)[0]?.fault;
      if (fault === "reset before") return reset(link);
      if (fault === "mute before") return mute(link);
      if (fault === "hold") {
        held.push(() => once(server.end(bytes), "close"));
        return mute(link);
      }
      if (fault) link.onReply = fault === "reset after" ? "reset" : "drop";
      send(server, bytes);
    });
    server.on("data", (bytes: Buffer) => {
      if (link.onReply === "reset") reset(link);
      else if (link.onReply === "pass") send(client, bytes);
    });
    for (const event of ["end", "close"]) client.on(event, () => link.passesRequests && server.end());
    server.on("close", () => link.onReply === "pass" && client.end());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");

  return {
    url: Object.assign(new URL(target), { port: (proxy.address() as AddressInfo).port }).href,
    /** How many faults are still waiting for their request. */
    armed: () => traps.length,
    /** Disturbs the next request that matches: before the database sees it, or after it has carried it out. */
    trap: (pattern: RegExp, fault: Fault) => void traps.push({ pattern, fault }),
    /** Hands the database the requests that were held, and waits until it has dealt with them. */
    deliver: () => Promise.all(held.splice(0).map((deliver) => deliver())),
    /** Resets the open connections. */
    reset: () => links.forEach(reset),
    /** Makes the open connections silent for good. New ones work. */
    mute: () => links.forEach(mute),
    /** Holds back all bytes for this long, in each direction. */
    delay(ms: number) {
      delayMs = ms;
    },
    /** Cuts off the open connections and all new ones, until `heal`. */
    partition(how: "refusing" | "silent") {
      mode = how;
      links.forEach(how === "silent" ? mute : reset);
    },
    heal() {
      mode = "up";
    },
    async stop() {
      links.forEach(reset);
      await once(proxy.close(), "close");
    },
  };
}
