// What a report can be asked for, written as `granary report` takes it.
import type { ModelNode } from "../../lib/documents.ts";
import { quoted, splitName } from "../../lib/warehouse.ts";

export interface MeasureChoice {
  id: string;
  name: string;
  definition: string;
  fact: ModelNode;
}

function written(name: string): string {
  return /^\w+$/.test(name) ? name : quoted(name);
}

export function measureChoices(models: Map<string, ModelNode>): MeasureChoice[] {
  const all = [...models.values()].flatMap((fact) => fact.measures.map((measure) => ({ fact, ...measure })));
  return all.map(({ fact, name, kind, of }) => {
    const isShared = all.filter((other) => other.name.toLowerCase() === name.toLowerCase()).length > 1;
    const path = isShared ? [splitName(fact.name)[1], name] : [name];
    return { id: path.map(written).join("."), name, definition: `${kind}(${of})`, fact };
  });
}

const bookkeeping = ["valid_from", "valid_to", "first_seen_at"];

function attributesOf(model: ModelNode, models: Map<string, ModelNode>): string[] {
  const keys = [model.surrogate, ...model.roles.map(({ name }) => `${name}_key`)];
  const hidden = model.kind === "fact" ? keys : [...keys, ...bookkeeping];
  const throughRoles = model.roles.flatMap((role) => {
    const dimension = models.get(role.to);
    return dimension ? attributesOf(dimension, models).map((rest) => `${written(role.name)}.${rest}`) : [];
  });
  return [
    ...throughRoles,
    ...model.columns.filter(({ name }) => !hidden.includes(name)).map(({ name }) => written(name)),
  ];
}

/** Those that all the facts have. */
export function attributeChoices(facts: ModelNode[], models: Map<string, ModelNode>): string[] {
  const [first = [], ...others] = facts.map((fact) => attributesOf(fact, models));
  return first.filter((attribute) => others.every((other) => other.includes(attribute)));
}
