import { AssistantRuntimeProvider, SimpleImageAttachmentAdapter, useAui, useAuiState } from "@assistant-ui/react";
import {
  unstable_createLangGraphStream,
  useLangGraphInterruptState,
  useLangGraphRuntime,
  useLangGraphSendCommand,
} from "@assistant-ui/react-langgraph";
import { Client } from "@langchain/langgraph-sdk";
import { apiUrl, Chat, mount } from "./chat.jsx";

const client = new Client({ apiUrl });
const toListItem = ({ thread_id }) => ({ status: "regular", remoteId: thread_id, externalId: thread_id });

const runtimeOptions = {
  stream: unstable_createLangGraphStream({ client, assistantId: "agent" }),
  unstable_allowCancellation: true,
  adapters: { attachments: new SimpleImageAttachmentAdapter() },
  initialThreadId: location.hash.slice(1) || undefined,
  async load(threadId) {
    const { values, tasks } = await client.threads.getState(threadId);
    return { messages: values.messages ?? [], interrupts: tasks[0]?.interrupts };
  },
  unstable_threadListAdapter: {
    list: async () => ({ threads: (await client.threads.search()).map(toListItem) }),
    fetch: async (threadId) => toListItem(await client.threads.get(threadId)),
    async initialize() {
      const thread = await client.threads.create();
      location.hash = thread.thread_id;
      return toListItem(thread);
    },
    generateTitle: async () => new Blob().stream(),
  },
};

function toLines({ role, content, attachments }) {
  const toText = ({ type, text = "" }) => (type === "image" ? "[picture]" : text);
  const toCallLines = ({ toolName, args, result }) => [`${toolName} ${JSON.stringify(args)}`, result];
  if (role === "user") return [...content, ...attachments].map(toText).join("");
  return content.flatMap((part) => (part.type === "tool-call" ? toCallLines(part) : toText(part))).filter(Boolean);
}

function Thread() {
  const aui = useAui();
  const messages = useAuiState(({ thread }) => thread.messages);
  const isRunning = useAuiState(({ thread }) => thread.isRunning);
  const isLoading = useAuiState(({ thread }) => thread.isLoading);
  const sendCommand = useLangGraphSendCommand();
  const send = async (text, file) => {
    if (file) await aui.composer().addAttachment(file);
    aui.composer().setText(text);
    aui.composer().send();
  };
  return (
    <Chat
      lines={messages.flatMap(toLines)}
      question={useLangGraphInterruptState()?.value}
      answer={(approved) => sendCommand({ resume: String(approved) })}
      {...{ isLoading, isRunning, send, stop: () => aui.thread().cancelRun() }}
    />
  );
}

function Page() {
  return (
    <AssistantRuntimeProvider runtime={useLangGraphRuntime(runtimeOptions)}>
      <Thread />
    </AssistantRuntimeProvider>
  );
}

mount(<Page />);
