import { toChat } from "../chat.js";
import type { StateChange } from "../protocol.js";
import { formatJsonPath } from "./format.js";
import { Messages } from "./messages.js";
import { TruncatedList } from "./parts.js";
import { JsonTree } from "./value.js";

/** How a step changed a state. */
export function Changes({ changes }: { changes: readonly StateChange[] }) {
  return (
    <TruncatedList of={changes} first={20}>
      {(change) => <Change key={JSON.stringify(change.path)} {...change} />}
    </TruncatedList>
  );
}

function Change({ path, before, after, appended }: StateChange) {
  const verb = appended ? "appended" : before === undefined ? "set" : after === undefined ? "removed" : "replaced";
  const messages = before === undefined ? toChat(after) : undefined;
  return (
    <div class="change">
      <div class="caption">
        <code>{formatJsonPath(path)}</code>
        <span class="note">{verb}</span>
      </div>
      {before !== undefined && (
        <del>
          <JsonTree tree={before} open={0} />
        </del>
      )}
      {after !== undefined && (
        <ins>{messages ? <Messages messages={messages} /> : <JsonTree tree={after} open={2} />}</ins>
      )}
    </div>
  );
}
