// A tool's approval is asked as `{ type: "approval", toolName, input }`, and takes `true` or `false`. Front ends draw
// their buttons only for questions with `action_requests`, and each answers in a form of its own. This file translates.
//
// agent-chat-ui and agent-inbox do not say which question they answer. So where several approvals are open, the first
// lists the requests of all, in order. agent-chat-ui then sends a decision for each, and agent-inbox shows and answers
// the first alone.
//
// Neither is offered "reject". Beside "approve", it gets a button that sends the very request of the Approve button
// while its text box is empty, so no server can tell the two apart. Their users refuse by ending the turn, or by typing.
import type { Interrupt } from "../../types/api/results.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { isAnswerMap } from "../integration/index.js";
import { isApproval } from "../tools/questions.js";
import { HttpError, InvalidRequestError } from "./errors.js";
import { toJson } from "./json.js";

type Approval = Interrupt<string, Fields>;

/** CopilotKit's marks for answers by id, and for a question that the user dismissed. */
const AG_UI_ANSWERS = "__agui_resume_map__";
const AG_UI_CANCELLED = "__agui_cancelled__";

const HOW_TO_REFUSE = 'To refuse this call, choose "Mark as Resolved".';

/** The verdict in each type of decision: those of agent-chat-ui, and then those of agent-inbox. */
const VERDICTS = new Map<unknown, boolean>([
  ["approve", true],
  ["reject", false],
  ["accept", true],
  ["response", false],
  ["ignore", false],
]);

/** Whether a question is a tool's approval. */
export function asksApproval(question: Interrupt): question is Approval {
  const { value } = question;
  return isPlainObject(value) && value.type === "approval" && "toolCallId" in value && "toolName" in value;
}

/** A thread's open questions, with the fields by which front ends know an approval. */
export function addActionRequests(questions: readonly Interrupt[]): Interrupt[] {
  const approvals = questions.filter(asksApproval);
  return questions.map((question) => {
    if (!asksApproval(question)) return question;
    const calls = listShown(question, approvals).map(({ value }) => value);
    const action_requests = calls.map(({ toolName, input }) => ({
      name: toolName,
      args: input,
      arguments: toTextArguments(input),
      description: HOW_TO_REFUSE,
    }));
    const review_configs = calls.map(({ toolName }) => ({
      action_name: toolName,
      allowed_decisions: ["approve"],
    }));
    return { ...question, value: { ...question.value, action_requests, review_configs } };
  });
}

/** A client's `resume`, with the answers to approvals as the tools take them. All other answers stay as they are. */
export function toGraphAnswers(resume: unknown, open: readonly Interrupt[]): unknown {
  const approvals = open.filter(asksApproval);
  const byId = findAnswersById(resume);
  if (byId) return toAnswerMap(Object.entries(byId).flatMap(([id, answer]) => toAnswers(id, answer, open)));
  const [[first], [only, ...others]] = [approvals, open];
  if (first === only && first && Array.isArray(resume) && resume.length === 1)
    return { [first.id]: toApproval(resume[0]) };
  if (only && isIgnored(resume) && !asksInbox(only)) throw createDismissalError(only.id);
  // A bare answer is tied to the question that is open now, so that it cannot land on a later one.
  if (!first || !hasDecisions(resume))
    return only && others.length === 0 ? toAnswerMap(toAnswers(only.id, resume, approvals)) : resume;
  if (resume.decisions.length === approvals.length) return toAnswerMap(toAnswers(first.id, resume, approvals));
  const count = `${approvals.length} ${approvals.length > 1 ? "approvals are" : "approval is"} open`;
  throw new InvalidRequestError(`${count}. Send one decision for each, in order, or answer by id.`);
}

/** The approvals whose requests a question lists. */
function listShown(question: Approval, approvals: readonly Approval[]): readonly Approval[] {
  return question === approvals[0] ? approvals : [question];
}

/** The arguments for agent-inbox, which draws nothing for a number. */
function toTextArguments(input: unknown): unknown {
  if (!isPlainObject(input)) return input;
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, typeof value === "number" ? String(value) : value]),
  );
}

function findAnswersById(resume: unknown): Fields | undefined {
  if (isAnswerMap(resume)) return resume;
  if (!isPlainObject(resume)) return undefined;
  if (resume[AG_UI_CANCELLED] === true) return { [String(resume.interrupt_id)]: resume };
  const entries = resume[AG_UI_ANSWERS];
  if (!isPlainObject(entries)) return undefined;
  const toAnswer = (id: string, { status, payload }: Fields): unknown =>
    status === "resolved" ? payload : { [AG_UI_CANCELLED]: true, interrupt_id: id };
  return Object.fromEntries(Object.entries(entries).map(([id, entry]) => [id, toAnswer(id, Object(entry))]));
}

/** The answers in what was sent for one question. A list of decisions may cover all that this question lists. */
function toAnswers(id: string, answer: unknown, open: readonly Interrupt[]): [string, unknown][] {
  const approvals = open.filter(asksApproval);
  const question = approvals.find((one) => one.id === id);
  const isDismissed = Object(answer)[AG_UI_CANCELLED] === true;
  if (!question && isDismissed) throw createDismissalError(id);
  if (!question) return [[id, answer]];
  if (!hasDecisions(answer)) return [[id, isDismissed ? false : parseApproval(answer)]];
  const decided = answer.decisions.length === 1 ? [question] : listShown(question, approvals);
  if (decided.length !== answer.decisions.length)
    throw new InvalidRequestError(`Question '${id}' takes one decision, or one for each of its action_requests.`);
  return decided.map((one, index) => [one.id, toApproval(answer.decisions[index])]);
}

/** What agent-inbox sends for its Ignore button, which it also draws for a question that it cannot show. */
function isIgnored(resume: unknown): boolean {
  return Array.isArray(resume) && resume.length === 1 && resume[0]?.type === "ignore" && resume[0].args === null;
}

/** Whether a question is in one of agent-inbox's forms, also as JSON text, so that its node expects such answers. */
function asksInbox({ value }: Interrupt): boolean {
  return toJson(value ?? null).includes("action_request");
}

/** As an answer, a dismissal would be an object, which `if (interrupt(...))` takes for a yes. */
function createDismissalError(id: string): HttpError {
  return new HttpError(422, "INVALID_ANSWER", `Question '${id}' cannot be dismissed. It needs an answer.`);
}

function toAnswerMap(answers: readonly [string, unknown][]): Fields {
  const byId = new Map(answers);
  const [id] = answers.find(([id, answer]) => JSON.stringify(answer) !== JSON.stringify(byId.get(id))) ?? [];
  if (id !== undefined) throw new InvalidRequestError(`Question '${id}' is given two different answers.`);
  return Object.fromEntries(byId);
}

function hasDecisions(answer: unknown): answer is { decisions: unknown[] } {
  return isPlainObject(answer) && Array.isArray(answer.decisions);
}

function toApproval(decision: unknown): unknown {
  const { type, message, args } = Object(decision);
  const approved = VERDICTS.get(type);
  if (approved === undefined)
    throw new InvalidRequestError(`An approval takes the decision "approve" or "reject". Its call cannot be edited.`);
  const reason = message ?? args;
  return !approved && typeof reason === "string" && reason !== "" ? { approved, reason } : approved;
}

/** assistant-ui's types allow only text as an answer. */
function parseApproval(answer: unknown): unknown {
  if (answer === "true" || answer === "false") return answer === "true";
  if (isApproval(answer)) return answer;
  throw new HttpError(422, "INVALID_ANSWER", "An approval takes true or false, { approved, reason }, or decisions.");
}
