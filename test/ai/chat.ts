import { AbstractChat, DefaultChatTransport, type UIMessage } from "ai";

/** The class behind `useChat`, with its state in a plain object, and a route in place of the network. */
export function createChat(route: (messages: UIMessage[], body: any) => Promise<Response>, options: object = {}) {
  const state: any = {
    status: "ready",
    messages: [],
    pushMessage: (message: UIMessage) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index: number, message: UIMessage) => state.messages.splice(index, 1, structuredClone(message)),
    snapshot: structuredClone,
  };
  const fetch = async (_: unknown, init?: RequestInit) => {
    const body = JSON.parse(init!.body as string);
    const response = await route(body.messages, body);
    // As on a network, an abort ends the body for the client, and cancels it for the route.
    return new Response(response.body!.pipeThrough(new TransformStream(), { signal: init!.signal! }), response);
  };
  return new (class extends AbstractChat<UIMessage> {})({
    state,
    transport: new DefaultChatTransport({ fetch }),
    ...options,
  });
}
