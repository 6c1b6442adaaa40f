import { INTERNAL_PREFIX } from "../../integration/index.js";
import { respondWithJson, toJson } from "../json.js";
import type { ServerApp } from "../request.js";
import type { GraphService } from "../service.js";
import { idle } from "../sleep.js";

/** How long the databases have to answer, and how long their answer stands. Anyone may ask, as often as they like. */
const [TIMEOUT_MS, CACHE_MS] = [2_000, 1_000];

/** The route for a load balancer. It comes before `authorize`, and tells nothing but whether to send requests here. */
export function addHealthRoute(app: ServerApp, service: GraphService): void {
  let probe: Promise<boolean> | undefined;
  const startProbe = (): Promise<boolean> => {
    const reads = service.threads.checkpointers.map((one) => one.getThread(`${INTERNAL_PREFIX}health`));
    const answered = Promise.all(reads).then(
      () => true,
      (error) => Boolean(service.settings.onError(error)),
    );
    void answered.then(() => idle(CACHE_MS)).then(() => (probe = undefined));
    return Promise.race([answered, idle(TIMEOUT_MS).then(() => false)]);
  };

  app.get("/health", async () => {
    if (!service.isDraining) probe ??= startProbe();
    const status = service.isDraining ? "draining" : (await probe) ? "ok" : "unavailable";
    return respondWithJson(toJson({ status }), status === "ok" ? 200 : 503);
  });
}

/** The route by which front ends check their connection. */
export function addInfoRoute(app: ServerApp, { settings }: GraphService): void {
  const flags = { assistants: true, crons: settings.allow.crons, langsmith: false };
  app.get("/info", () => respondWithJson(toJson({ flags, host: { kind: "self-hosted" } })));
}
