import { useContext, useId } from "preact/hooks";
import { isJsonArray, type Json } from "../../core/json.js";
import { formatLiteral, toGlimpse } from "../glimpse.js";
import { createExample, type FormDraft, type FormField, getText, readField } from "./draft.js";
import { Problems } from "./form.js";
import { formatJsonPath } from "./format.js";

const HINTS = {
  choice: "",
  text: "text",
  number: "number",
  bigint: "whole number",
  date: "date",
  chat: "a message, or JSON",
  json: "JSON",
  any: "JSON or text",
};

/** The controls of a form. */
export function Fields(props: {
  fields: readonly FormField[];
  draft: FormDraft | undefined;
  onChange(draft: FormDraft): void;
}) {
  const { fields, draft, onChange } = props;
  return fields.map((field) => (
    <Control
      key={field.name}
      field={field}
      text={getText(draft, field.name) ?? ""}
      onChange={(text) => onChange({ ...draft, [field.name]: text })}
    />
  ));
}

export function Control({ field, text, onChange }: { field: FormField; text: string; onChange(text: string): void }) {
  const { name, schema, kind, choices, required, isWhole } = field;
  const id = useId();
  const problems = useContext(Problems).filter(({ path }) => isWhole || path[0] === name);
  const shared = {
    id,
    value: text,
    "aria-describedby": `${id}-help`,
    "aria-required": required,
    "aria-invalid": problems.length > 0,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  const hasExample = schema.default !== undefined || kind === "date" || (kind === "json" && schema.type);
  const placeholder = hasExample ? formatChoice(createExample(schema)) : "";
  return (
    <div class="field">
      <div class="caption">
        <label for={id}>{name}</label>
        <span class="note">{[HINTS[kind], required && "required"].filter(Boolean).join(" · ")}</span>
      </div>
      {choices ? (
        <select {...shared}>
          <option value="">{placeholder ? `Default (${placeholder})` : ""}</option>
          {choices.map((choice, index) => (
            <option key={index} value={JSON.stringify(choice)}>
              {choices.every((one) => typeof one === "string") ? formatChoice(choice) : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      ) : kind === "number" || kind === "bigint" || kind === "date" ? (
        <input {...shared} type="text" autocomplete="off" placeholder={placeholder} />
      ) : (
        <textarea {...shared} rows={countRows(text)} spellcheck={false} placeholder={placeholder} />
      )}
      <div id={`${id}-help`} class="help">
        <p class="note">{schema.description}</p>
        <p class="note">{describeSentValue(field, text)}</p>
        {problems.map(({ path, message }, index) => (
          <p key={index} class="wrong">
            {[formatJsonPath(path.slice(isWhole ? 0 : 1)), message].filter(Boolean).join(": ")}
          </p>
        ))}
      </div>
    </div>
  );
}

/** Where a text could stand for more than one value, this says which it is. */
function describeSentValue(field: FormField, text: string): string | undefined {
  const { value } = readField(field, text);
  if (value === null) return "Sends null.";
  if (value === undefined || (field.kind !== "any" && field.kind !== "date")) return undefined;
  if (typeof value === "string") return `Sends the text "${value && toGlimpse(value)}".`;
  if (typeof value !== "object") return `Sends the ${typeof value} ${value}. For text, put it in quotes.`;
  return `Sends ${formatLiteral(value) ?? (isJsonArray(value) ? "a list" : "an object")}.`;
}

/** For browsers in which a field does not grow with its text. */
function countRows(text: string): number {
  return Math.min(text.split("\n", 12).length, 12);
}

function formatChoice(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
