import { useState } from "preact/hooks";
import { change } from "../../lib/address.ts";
import { get, query } from "../../lib/api.ts";
import { useLoaded } from "../../lib/loading.ts";
import { Chip, Entry, Select } from "../../parts/controls.tsx";

const prefix = "only.";
const mostSuggestions = 200;

/** The parameters that keep only the rows with given values, which /api/report takes as they are. */
export function filtersIn(parameters: URLSearchParams): Record<string, string[]> {
  const names = [...parameters.keys()].filter((name) => name.startsWith(prefix));
  return Object.fromEntries(names.map((name) => [name, parameters.getAll(name)]));
}

interface FiltersProps {
  filters: Record<string, string[]>;
  attributes: string[];
  measure: string;
}

export function Filters({ filters, attributes, measure }: FiltersProps) {
  const [attribute, setAttribute] = useState("");
  const suggestions = useLoaded(attribute ? `${measure} by ${attribute}` : null, async (signal) => {
    const { sql } = await get("report", { measures: measure, by: attribute }, signal);
    const { rows } = await query(`from (${sql}) limit ${mostSuggestions}`, signal);
    return rows.flatMap(([value]) => (value === null ? [] : [String(value)]));
  });
  const add = (value: string) => {
    const name = prefix + attribute;
    change({ [name]: [...new Set([...(filters[name] ?? []), value])] });
    setAttribute("");
  };
  const chips = Object.entries(filters).flatMap(([name, values]) =>
    values.map((value) => {
      const text = `${name.slice(prefix.length)} = ${value}`;
      return (
        <Chip key={text} text={text} onRemove={() => change({ [name]: values.filter((each) => each !== value) })} />
      );
    }),
  );
  return (
    <>
      {chips}
      <Select
        label="Add a filter"
        none="Add a filter…"
        value={attribute}
        options={attributes}
        onChange={setAttribute}
      />
      {attribute && <Entry label="Value" action="Keep" list="suggestions" onEnter={add} />}
      <datalist id="suggestions">
        {suggestions.value?.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </>
  );
}
