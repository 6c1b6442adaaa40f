import { ForbiddenError, HttpError } from "../errors.js";
import { readBody, type ServerApp } from "../request.js";
import { anyValue, identifier, parseField, partialObject, text } from "../schemas.js";
import type { GraphService } from "../service.js";
import { requireAssistant, requireOwner } from "../thread-store.js";

const mailBody = partialObject({ name: text, data: anyValue, request_id: identifier });

/** The route that delivers mail to a thread. */
export function addMailRoute(app: ServerApp, { threads, settings }: GraphService): void {
  app.post("/threads/:thread/mail", async (c) => {
    const allowed = settings.allow.mail;
    if (!allowed) throw new ForbiddenError("Delivering mail", "mail");
    const body = await readBody(c, mailBody);
    const name = parseField(text, body.name, "name");
    if (allowed !== true && !allowed.includes(name))
      throw new HttpError(403, "FORBIDDEN", `The mail '${name}' is not among those that allow.mail lists.`);
    const thread = await threads.get(c.var.caller.owner, c.req.param("thread"));
    requireOwner(thread, "deliver mail");
    // Mail of the application's own must not be taken for a repeat of a client's.
    const address = { threadId: thread.id, requestId: body.request_id && `client:${body.request_id}` };
    await threads.lock(thread, () => requireAssistant(thread).graph.graph.deliver({ name, data: body.data }, address));
    return new Response(null, { status: 202 });
  });
}
