import { useState } from "preact/hooks";
import type { SubgraphRow, SubgraphView } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";
import { Changes } from "./changes.js";
import { formatNodePath } from "./format.js";
import { useLatest } from "./live.js";
import type { ShownStep } from "./loading.js";
import { Badge, ErrorAlert, TruncatedList } from "./parts.js";
import { JsonContents } from "./value.js";

/** The subgraphs that were at work in a step. Each opens to its own steps and state. */
export function Subgraphs({ shown }: { shown: ShownStep }) {
  const { subgraphs } = shown.view;
  return (
    <TruncatedList of={subgraphs} first={10}>
      {(row) => <Subgraph key={row.id} row={row} shown={shown} startsOpen={subgraphs.length === 1} />}
    </TruncatedList>
  );
}

function Subgraph({ row, shown, startsOpen }: { row: SubgraphRow; shown: ShownStep; startsOpen: boolean }) {
  const [isOpen = startsOpen, setOpen] = useState<boolean>();
  return (
    <div class="subgraph">
      <button type="button" class="twist" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <code>{formatNodePath(row.path)}</code> <Badge status={row.status} />
      </button>
      {isOpen && <SubgraphSteps id={row.id} shown={shown} />}
    </div>
  );
}

function SubgraphSteps({ id, shown: { query } }: { id: string; shown: ShownStep }) {
  const url = toUrl("subgraph", { ...query, id });
  const { value, error } = useLatest([url], () => fetchJson<SubgraphView>(url));
  if (!value) return <ErrorAlert error={error} />;
  return (
    <div class="inner">
      <TruncatedList of={value.steps} first={10}>
        {({ step, nodes, changes }, index) => (
          <div key={index}>
            <h4>
              <span class="number pending">{step}</span> {[...new Set(nodes)].join(", ") || "Input"}
              {changes.length === 0 && <span class="note"> no change</span>}
            </h4>
            <Changes changes={changes} />
          </div>
        )}
      </TruncatedList>
      <h4>Its state</h4>
      <JsonContents tree={value.values} open={0} />
    </div>
  );
}
