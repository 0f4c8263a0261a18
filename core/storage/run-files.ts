import pMap from 'p-map';
import { RUN_ID } from '../contracts/run-id';
import { UserError } from '../errors';
import { RUNS_PREFIX } from './ledger-key';
import { AnswerLine, type FailureLine, Line, linesOf, RowLine } from './lines';
import type { Plan } from './records/prepared';
import type { LaneRecord, Round } from './records/round';
import { readRecord, type Store } from './store';

/** How many objects are read or written at once. */
export const STORE_CONCURRENCY = 16;

/** `answers` were bought by this run, and `reused` were copied from earlier ones. */
export type AnswerKind = 'answers' | 'reused';

/** Where one run keeps what. Everything below `answers`, `reused` and `keys` is the ledger. */
export class RunFiles {
  public constructor(
    public readonly store: Store,
    public readonly id: string,
  ) {}

  /** Every run in the store, newest first. */
  public static async all(store: Store): Promise<RunFiles[]> {
    const ids = (await store.folders(RUNS_PREFIX)).filter((id) => RUN_ID.test(id));
    return ids.reverse().map((id) => new RunFiles(store, id));
  }

  public key(name = ''): string {
    return `${RUNS_PREFIX}${this.id}/${name}`;
  }

  public chunkKey(kind: 'rows' | 'keys' | AnswerKind | `failures/${number}`, chunk: number, part?: string): string {
    return this.key(`${kind}/${padded(chunk)}${part === undefined ? '' : `/${part}`}`);
  }

  public findPlan(): Promise<Plan | undefined> {
    return readRecord<Plan>(this.store, this.key('plan.json'), 1);
  }

  public async readPlan(): Promise<Plan> {
    const plan = await this.findPlan();
    if (!plan) throw new UserError(`There is no run ${this.id}; check its id, or start a new run`);
    return plan;
  }

  public findRound(): Promise<Round | undefined> {
    return readRecord<Round>(this.store, this.key('round.json'), 1);
  }

  public write(name: 'plan.json', record: Plan): Promise<void>;
  public write(name: 'round.json', record: Round): Promise<void>;
  public write(name: string, record: object): Promise<void> {
    return this.store.write(this.key(name), JSON.stringify(record));
  }

  /** Removes all but the answers that it bought. It cannot be resumed after this. */
  public async removeWorkingFiles(): Promise<void> {
    // The rows go last, as they mark a run that still has working files.
    for (const folder of ['reused/', 'failures/', 'lanes/', 'rows/']) await this.store.remove(this.key(folder));
  }

  public laneKey(round: number, lane: number): string {
    return this.key(`lanes/${padded(round)}/${padded(lane)}.json`);
  }

  /** The lanes of one round, or of all, oldest first. */
  public async readLanes(round?: number): Promise<LaneRecord[]> {
    const objects = await this.store.list(this.key(round === undefined ? 'lanes/' : `lanes/${padded(round)}/`));
    const lanes = await pMap(objects, ({ key }) => readRecord<LaneRecord>(this.store, key, 1), {
      concurrency: STORE_CONCURRENCY,
    });
    return lanes.filter((lane) => lane !== undefined);
  }

  public async readRows(chunk: number): Promise<RowLine[]> {
    const body = await this.store.read(this.chunkKey('rows', chunk));
    if (!body) throw new UserError(`The rows of run ${this.id} are gone; start a new run, which reuses its answers`);
    return linesOf(body, RowLine);
  }

  public async readAnswers(kind: AnswerKind, chunk: number): Promise<AnswerLine[]> {
    return (await this.readParts(this.chunkKey(kind, chunk, ''))).flatMap((part) => linesOf(part, AnswerLine));
  }

  public async readFailures(attempt: number, chunk: number): Promise<FailureLine[]> {
    const parts = await this.readParts(this.chunkKey(`failures/${attempt}`, chunk, ''));
    return parts.flatMap((part) => linesOf(part, Line).map((line) => JSON.parse(line.from(0))));
  }

  private async readParts(prefix: string): Promise<(Buffer | undefined)[]> {
    return pMap(await this.store.list(prefix), ({ key }) => this.store.read(key), { concurrency: STORE_CONCURRENCY });
  }
}

export function padded(number: number): string {
  return String(number).padStart(6, '0');
}
