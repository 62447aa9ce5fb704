import { useState } from "preact/hooks";
import { change } from "../../lib/address.ts";
import type { Run } from "../../lib/documents.ts";
import { useDocument } from "../../lib/loading.ts";
import type { ViewProps } from "../../lib/warehouse.ts";
import { Await, Card, Empty } from "../../parts/basics.tsx";
import { Chip, Pager, Segments, Select } from "../../parts/controls.tsx";
import { ActivityCharts } from "./charts.tsx";
import { RunEntry } from "./list.tsx";

const windows = ["15m", "1h", "24h", "7d", "30d", "all"];
const pageSize = 25;

function RunList({ warehouse, parameters }: ViewProps) {
  const [step, until, failed] = ["step", "until", "failed"].map((name) => parameters.get(name));
  const offset = Number(parameters.get("offset"));
  const loaded = useDocument("runs", { step, until, failed, offset, limit: pageSize }, warehouse.afterRuns);
  // A stream of runs would carry away the one that is being read.
  const [held, hold] = useState<{ address: string; runs: Run[] } | null>(null);
  const heldRuns = held?.address === String(parameters) ? held.runs : undefined;
  const tools = (
    <>
      {heldRuns && <Chip text="paused" onRemove={() => hold(null)} />}
      {until && <Chip text={`before ${until}`} onRemove={() => change({ until: null, offset: null })} />}
      <label>
        <input
          type="checkbox"
          checked={failed === "true"}
          onChange={(event) => change({ failed: event.currentTarget.checked ? "true" : null, offset: null })}
        />
        Only failures
      </label>
    </>
  );
  const list = (runs: Run[]) => (
    <>
      {runs.length === 0 && <Empty>No such run.</Empty>}
      <div>
        {runs.map((run) => (
          <RunEntry key={run.run} run={run} onOpen={() => hold({ address: String(parameters), runs })} />
        ))}
      </div>
      <Pager offset={offset} size={pageSize} shown={runs.length} onChange={(offset) => change({ offset })} />
    </>
  );
  return (
    <Card title="Runs" tools={tools}>
      <Await loaded={loaded}>{({ runs }) => list(heldRuns ?? runs)}</Await>
    </Card>
  );
}

export function RunsView({ warehouse, parameters }: ViewProps) {
  const step = parameters.get("step") ?? "";
  const span = parameters.get("window") ?? "24h";
  // The window moves on even if nothing runs.
  const refresh = { ...warehouse.afterRuns, revision: `${warehouse.afterRuns.revision} ${new Date().getMinutes()}` };
  const activity = useDocument("activity", { step, window: span === "all" ? null : span }, refresh);
  const steps = [...warehouse.tables.keys()];
  return (
    <>
      <div class="tools">
        <Segments label="Window" value={span} options={windows} onChange={(window) => change({ window })} />
        <Select
          label="Step"
          value={step}
          none="All steps"
          options={steps}
          onChange={(step) => change({ step, offset: null })}
        />
      </div>
      <Await loaded={activity}>
        {(value) =>
          value.buckets.length > 0 ? <ActivityCharts activity={value} /> : <Empty>No run in this window.</Empty>
        }
      </Await>
      <RunList warehouse={warehouse} parameters={parameters} />
    </>
  );
}
