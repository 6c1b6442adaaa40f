import { useId } from "preact/hooks";
import type { Json } from "../../core/json.js";
import type { FormSchema } from "../protocol.js";
import { createExample, type FormDraft, type FormField, toFormFields } from "./draft.js";

const HINTS = {
  choice: "",
  text: "text",
  number: "number",
  chat: "a message, or JSON",
  json: "JSON",
  any: "JSON or text",
};

/** The controls for a value of a schema. */
export function SchemaFields(props: {
  schema: FormSchema;
  whole: string;
  draft: FormDraft;
  onChange(draft: FormDraft): void;
}) {
  const { schema, whole, draft, onChange } = props;
  return toFormFields(schema, whole).map((field) => (
    <Control
      key={field.name}
      field={field}
      text={draft.get(field.name) ?? ""}
      onChange={(text) => onChange(new Map(draft).set(field.name, text))}
    />
  ));
}

export function Control({ field, text, onChange }: { field: FormField; text: string; onChange(text: string): void }) {
  const { name, schema, kind, choices, required } = field;
  const id = useId();
  const shared = {
    id,
    value: text,
    "aria-describedby": `${id}-help`,
    "aria-required": required,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  const placeholder =
    schema.default !== undefined || (kind === "json" && schema.type) ? formatChoice(createExample(schema)) : "";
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
              {formatChoice(choice)}
            </option>
          ))}
        </select>
      ) : kind === "number" ? (
        <input {...shared} type="number" step="any" placeholder={placeholder} />
      ) : (
        <textarea {...shared} rows={1} spellcheck={false} placeholder={placeholder} />
      )}
      <p id={`${id}-help`} class="note">
        {schema.description}
      </p>
    </div>
  );
}

function formatChoice(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
