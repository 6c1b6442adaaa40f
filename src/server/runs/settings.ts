// What a client sends with a run to configure it. The thread keeps the settings of its last run, so an answer or a
// `null` that brings none goes on with those.
import { canonicalize } from "../../core/canonical.js";
import type { Fields } from "../../core/freeze.js";
import { parse } from "../../core/schema.js";
import type { ThreadMetadata } from "../../index.js";
import type { Assistant } from "../assistant.js";
import { InvalidRequestError, NotSupportedError } from "../errors.js";
import type { Caller, ContextSeed } from "../options.js";
import { type OwnedThread, requireOwner } from "../thread-store.js";

/** The key of a thread's metadata that has the settings as they were sent, in JSON. */
const SETTINGS_KEY = "server:settings";
const MAX_CHARACTERS = 2_000;

/** Where the protocol lets a request have settings. */
export interface SentSettings {
  readonly context?: Fields;
  readonly config?: { readonly configurable?: { readonly settings: Fields } };
}

/** The settings that a request brings, or `undefined` if it brings none. */
export function readSettings({ id, settingsSchema }: Assistant, { context, config }: SentSettings): Fields | undefined {
  const configurable = config?.configurable?.settings ?? {};
  const [first] = Object.keys(configurable);
  const settings = { ...configurable, ...context };
  if (Object.keys(settings).length === 0) return undefined;
  if (!settingsSchema) {
    const fix = `A run's context comes from the server's authorize(), and '${id}' has no schema under settings.`;
    throw new NotSupportedError(
      `${first === undefined ? "context" : `config.configurable.${first}`} is not supported. ${fix}`,
    );
  }
  const twice = Object.keys(configurable).find(
    (key) => canonicalize(settings[key]) !== canonicalize(configurable[key]),
  );
  if (twice) throw new InvalidRequestError(`context and config.configurable give different values for '${twice}'.`);
  if (JSON.stringify(JSON.stringify(settings)).length > MAX_CHARACTERS)
    throw new InvalidRequestError(`The settings must stay below ${MAX_CHARACTERS} characters.`);
  return settings;
}

/** The settings of a thread's last run. */
export function getLastSettings(thread: OwnedThread | undefined): Fields {
  return JSON.parse(String(thread?.info.metadata[SETTINGS_KEY] ?? "{}"));
}

/** Validates settings. Gives the seed of a run's context, and the metadata by which its thread keeps them. */
export async function createSeed(
  { settingsSchema }: Assistant,
  { owner, user }: Caller,
  thread: OwnedThread | undefined,
  sent: Fields,
): Promise<{ seed: ContextSeed; metadata: ThreadMetadata }> {
  const isChanged = canonicalize(sent) !== canonicalize(getLastSettings(thread));
  if (thread && isChanged) requireOwner(thread, "change its settings");
  const settings =
    settingsSchema && (await parse(settingsSchema, sent, "INVALID_INPUT", () => "The run's settings are invalid"));
  return {
    seed: { owner, threadOwner: thread?.owner ?? owner, user, settings },
    metadata: settingsSchema ? { [SETTINGS_KEY]: JSON.stringify(sent) } : {},
  };
}
