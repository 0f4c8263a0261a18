import { hash } from 'node:crypto';
import { BATCH_LIMITS, type DeliverySpec, type Message } from '../../contracts/delivery';
import { UserError } from '../../errors';
import { escapeNonAscii, type JsonObject } from '../../json';
import { readAnswer } from '../../providers/replies/answer';
import { asText, choiceAsText, fieldAt, jsonOf } from '../../providers/replies/fields';
import { Condition } from '../../request/templates/condition';
import { PromptTemplate } from '../../request/templates/template';
import { type ResultTable, resultTable } from '../../results/columns';
import type { CollectedRow } from '../../results/row-results';
import type { RowLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';

const MAX_TEXT_BYTES = BATCH_LIMITS.bytes - BATCH_LIMITS.bytesBeside;
/** The only characters in JSON text that SQS refuses. */
const NON_CHARACTERS = /[\ufffe\uffff]/g;

/** Makes the messages of one delivery of a run. */
export class Messages {
  private readonly table: ResultTable;
  private readonly where?: Condition;
  private readonly subject: PromptTemplate;

  /** `name` sets the delivery apart from the job's others. */
  public constructor(
    private readonly run: RunFiles,
    private readonly prepared: PreparedRun,
    private readonly job: string,
    private readonly delivery: DeliverySpec,
    private readonly name: string,
  ) {
    this.table = resultTable(prepared.shape);
    this.where = delivery.where === undefined ? undefined : new Condition(delivery.where);
    this.subject = new PromptTemplate(('subject' in delivery && delivery.subject) || '', 'subject');
  }

  /** Undefined for a row that misses `where`. */
  public async of(result: CollectedRow, line: RowLine): Promise<Message | undefined> {
    const { run, job, delivery, table } = this;
    const cells = table.cells(result);
    const row = Object.fromEntries(table.names.map((name, index) => [name, cells[index]]));
    const { variables = {} } = this.prepared.spec;
    const values = { ...line.input, ...row };
    if (this.where?.holds(values, variables) === false) return undefined;

    const id = hash('sha256', JSON.stringify([job, run.id, this.name, result.id])).slice(0, 32);
    const body = (content: JsonObject): string =>
      JSON.stringify({ id, job, run: run.id, ...content }).replace(NON_CHARACTERS, escapeNonAscii);
    const names = { id, job, run: run.id, row: result.id, subject: this.subject.render(values, variables) as string };
    const text = delivery.kind === 'queue' ? body({ row }) : this.answerText(result);
    if (delivery.kind === 'parameter' || Buffer.byteLength(text) <= MAX_TEXT_BYTES) return { ...names, text };
    const key = run.keys.largeRow(result.id);
    await run.store.write(key, JSON.stringify(row));
    const address = run.store.address(key);
    return { ...names, text: delivery.kind === 'queue' ? body({ address }) : address };
  }

  private answerText({ reply = '' }: CollectedRow): string {
    const { field } = this.delivery;
    const answer = readAnswer(JSON.parse(reply));
    const value = field === undefined ? choiceAsText(answer) : fieldAt(jsonOf(answer), field);
    if (value === undefined) throw new UserError(`The answer has no field ${field} to deliver; require it in a schema`);
    return asText(value);
  }
}

/** As many to a batch as one call takes, in order. */
export function inBatches(messages: Message[]): Message[][] {
  const batches: Message[][] = [];
  let bytes = 0;
  for (const message of messages) {
    const size = Buffer.byteLength(message.text) + BATCH_LIMITS.bytesBeside;
    const last = batches.at(-1);
    const fits = last && last.length < BATCH_LIMITS.messages && bytes + size <= BATCH_LIMITS.bytes;
    if (fits) last.push(message);
    else batches.push([message]);
    bytes = fits ? bytes + size : size;
  }
  return batches;
}
