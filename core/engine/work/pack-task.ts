import { agreementFields } from '../../gates/agreement';
import type { Outcome } from '../../providers/client';
import type { Bill } from '../../providers/prices/spend';
import type { Decoded } from '../../providers/protocols/protocol';
import { type Completion, readChoice } from '../../providers/replies/answer';
import { type Failure, NOT_KEPT } from '../../providers/replies/failures';
import { confidenceOf, shareOf, unpack, usageShare } from '../../providers/replies/unpack';
import { packedRequest } from '../../request/pack';
import type { ChatRequest } from '../../request/schema';
import type { Try } from '../executor/ports';
import { RunningTask } from '../executor/running-task';
import { type Call, callOf, type Task } from '../tasks/task';
import type { RowTask } from './open-rows';

/** What an executor or a provider's batch makes one call for. */
export type WorkTask = RowTask | PackTask;

/** A try as one of its rows sees it. */
export interface RowTry extends Try {
  /** Set where the call was a cheap way: how many rows it served. */
  readonly rows?: number;
  /** Set for all of those but the first, so that the call is counted once. */
  readonly sharesCall?: true;
  /** In a trial, names the pack. */
  readonly pack?: string;
  readonly confidence?: number;
}

const fieldsBySchema = new WeakMap<object, string[]>();

/** Makes one call for rows whose tasks ask for the same cheap way, and then gives each its part of the outcome. */
export class PackTask extends RunningTask {
  public constructor(public readonly members: RowTask[]) {
    super(once(packedCall(members.map(({ call }) => call))));
    this.tries = Math.max(...members.map(({ tries }) => tries));
  }

  /** Moves the rows' tasks on, if the call has ended. */
  public shareOut(tried: Try, keepsLogprobs: boolean): [RowTask, RowTry][] {
    const { outcome, charge, next } = tried;
    const rows = this.members.length;
    const [{ row: first }] = this.members as [RowTask];
    const replies = outcome.answer && repliesOf(outcome, outcome.answer.completion, rows);
    return this.members.map((member, row) => {
      const { call } = member;
      const reply = replies?.[row];
      const confidence = call.isCheaper && reply && confidenceIn(reply, call.request);
      const own = reply
        ? ownOutcome(outcome, stored(reply, keepsLogprobs), (confidence ?? 0) >= (call.minConfidence ?? 0))
        : unquoted(outcome);
      const share: RowTry = {
        ...tried,
        call,
        outcome: own,
        charge: { counted: charge.counted, bill: charge.bill && billShare(charge.bill, row, rows) },
        next: next === 'done' ? member.endCall(own) : next,
        rows,
        sharesCall: row > 0 || undefined,
        pack: first.trial && `${first.chunk}.${first.row}`,
        confidence,
      };
      return [member, share];
    });
  }
}

/** The task for the rows of one call. */
export function workTaskOf(members: RowTask[]): WorkTask {
  const [first] = members as [RowTask];
  return first.call.packSize ? new PackTask(members) : first;
}

export function packedCall(calls: Call[]): Call {
  const [first] = calls as [Call];
  return calls.length === 1 ? first : { ...first, ...callOf(packedRequest(calls.map(({ request }) => request))) };
}

function* once(call: Call): Task {
  return yield call;
}

/** A `chat.completion` for each row, as if it had been asked alone. */
function repliesOf({ usage }: Outcome, completion: Completion, rows: number): Completion[] {
  if (rows === 1) return [completion];
  const { id, object, created, model } = completion;
  return unpack(completion, rows).map(({ content, logprobs }, row) => ({
    id,
    object,
    created,
    model,
    choices: [
      {
        index: 0,
        message: { role: 'assistant', content },
        finish_reason: 'stop',
        logprobs: logprobs && { content: logprobs },
      },
    ],
    usage: usage && usageShare(usage, row, rows),
  }));
}

function confidenceIn({ choices: [choice = {}] }: Completion, request: ChatRequest): number | undefined {
  const schema = request.response_format ?? request.tools ?? request;
  if (!fieldsBySchema.has(schema)) fieldsBySchema.set(schema, agreementFields(request));
  return confidenceOf(readChoice(choice).logprobs, fieldsBySchema.get(schema) as string[]);
}

/** Logprobs that only we asked for would take many times the answer's space. */
function stored(whole: Completion, keepsLogprobs: boolean): Decoded {
  const completion = keepsLogprobs
    ? whole
    : { ...whole, choices: whole.choices.map((choice) => ({ ...choice, logprobs: undefined })) };
  return { completion, text: JSON.stringify(completion) };
}

function ownOutcome({ headers, isUsageImplausible }: Outcome, reply: Decoded, isKept: boolean): Outcome {
  return isKept
    ? { headers, isUsageImplausible, answer: reply }
    : { headers, isUsageImplausible, failure: NOT_KEPT, reply };
}

/** A pack's reply, and the provider's words about it, may quote any of its rows. */
function unquoted({ headers, isUsageImplausible, failure }: Outcome): Outcome {
  return { headers, isUsageImplausible, failure: { ...(failure as Failure), detail: undefined } };
}

function billShare({ inputTokens, outputTokens, usd }: Bill, row: number, rows: number): Bill {
  return {
    inputTokens: shareOf(inputTokens, row, rows),
    outputTokens: shareOf(outputTokens, row, rows),
    usd: usd && usd / rows,
  };
}
