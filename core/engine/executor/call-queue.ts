import type { CallSize } from '../../providers/pacing/calls';
import type { Pacer } from '../../providers/pacing/pacer';
import { outputCapOf } from '../../providers/prices/worst-case';
import { textOf } from '../../request/rules';
import type { ChatRequest } from '../../request/schema';
import type { Quote } from './charges';
import type { Client } from './ports';

/** A task whose present call is yet to be sent. */
export interface Waiting<Task> {
  readonly task: Task;
  readonly quote: Quote;
  readonly size: CallSize;
  /** When it may go, in monotonic milliseconds. */
  due: number;
}

/** The calls that wait for one model at one endpoint, by due time, and the pacer that lets them go. */
export class CallQueue<Task> {
  private readonly waiting: Waiting<Task>[] = [];

  public constructor(
    public readonly client: Client,
    public readonly pacer: Pacer,
  ) {}

  public get first(): Waiting<Task> | undefined {
    return this.waiting[0];
  }

  public add(call: Waiting<Task>): void {
    this.waiting.splice(this.waiting.findLastIndex(({ due }) => due <= call.due) + 1, 0, call);
  }

  public removeFirst(): void {
    this.waiting.shift();
  }
}

const schemaLengths = new WeakMap<object, number>();

export function sizeOf(request: ChatRequest): CallSize {
  let promptCharacters = lengthAsJson(request.tools) + lengthAsJson(request.response_format);
  for (const message of request.messages) promptCharacters += textOf(message).length;
  return { promptCharacters, outputCap: outputCapOf(request) };
}

/** A run's rows usually share one schema, so its length is kept. */
function lengthAsJson(schema: object | undefined): number {
  if (!schema) return 0;
  if (!schemaLengths.has(schema)) schemaLengths.set(schema, JSON.stringify(schema).length);
  return schemaLengths.get(schema) as number;
}
