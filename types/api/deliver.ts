import type { UnknownMailProblem } from "../checks/inbox.js";
import type { Guard } from "../checks/problem.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { GraphMail } from "../facts/waits.js";
import type { OrElse } from "../util/unions.js";
import type { InboxData, NamedMail } from "./inbox.js";
import type { DeliverOptions, Mail } from "./waits.js";

/**
 * The mail that a graph or an entrypoint takes in `deliver`, with that of its subgraphs.
 *
 * @example
 * const orders = entrypoint({ name: "orders", inbox: { paid: z.number() } }, () => {});
 * const mail: MailOf<typeof orders> = { name: "paid", data: 500 };
 */
export type MailOf<Graph> = Graph extends { readonly "~graph": infer G extends GraphTypes }
  ? GraphMail<G["spec"], G["facts"], "input">
  : Graph extends { readonly "~entrypoint": { inbox: infer Inbox } }
    ? NamedMail<InboxData<Inbox, "input">>
    : Graph extends { readonly deliver: (mail: infer Accepted, options: never) => unknown }
      ? Accepted
      : Mail;

/** The type of `deliver`. `Accepted` is the union of the mail that it takes. */
export type Deliver<Accepted> = <Name extends string = never>(
  mail: DeliveredMail<Accepted, Name, UnknownMailProblem<"The mail is named", Name, MailNames<Accepted>>>,
  options: DeliverOptions,
) => Promise<void>;

/** Against the one member with its name, wrong data gets a short error. */
type DeliveredMail<Accepted, Name, Problem> = [Problem] extends [never]
  ? OrElse<Extract<Accepted, Mail<Name>>, Accepted>
  : Mail<Guard<Problem, Name>>;

type MailNames<One> = One extends Mail<infer Name> ? Name : never;
