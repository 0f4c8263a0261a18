import pMap from 'p-map';
import { RUN_ID } from '../contracts/run-id';
import { UserError } from '../errors';
import { type ChunkFolder, EARLIER_RUNS, JOB_KEYS, RUNS_PREFIX, RunKeys } from './layout';
import { AnswerLine, type FailedTry, FailureLine, isFinal, linesOf, RowLine } from './lines';
import type { JobSummary } from './records/job';
import { upgradeLane, upgradePrepared } from './records/migrations';
import type { PreparedRun } from './records/prepared';
import type { LaneRecord, Round } from './records/round';
import type { Collected } from './records/summary';
import { damaged, readRecord, type Store, type StoredObject, writeRecord } from './store';

/** How many objects are read or written at once. */
export const STORE_CONCURRENCY = 16;

/** Reads and writes what one run stores. */
export class RunFiles {
  /** The id of every run in the store, newest first. */
  public static async ids(store: Store): Promise<string[]> {
    return (await store.folders(RUNS_PREFIX)).filter((id) => RUN_ID.test(id)).reverse();
  }

  public readonly keys: RunKeys;

  public constructor(
    public readonly store: Store,
    public readonly id: string,
  ) {
    this.keys = new RunKeys(id);
  }

  public async findPrepared(): Promise<PreparedRun | undefined> {
    const prepared = await readRecord(this.store, this.keys.record('plan'), 2, upgradePrepared);
    if (prepared && !(prepared.spec && prepared.chunks)) throw damaged(this.store, this.keys.record('plan'));
    return prepared;
  }

  public async readPrepared(): Promise<PreparedRun> {
    const prepared = await this.findPrepared();
    if (!prepared) throw new UserError(`There is no run ${this.id}; check its id, or start a new run`);
    return prepared;
  }

  public writePrepared(prepared: PreparedRun): Promise<void> {
    return writeRecord(this.store, this.keys.record('plan'), prepared);
  }

  public findRound(): Promise<Round | undefined> {
    return readRecord<Round>(this.store, this.keys.record('round'), 1);
  }

  public findLane(round: number, lane: number): Promise<LaneRecord | undefined> {
    return readRecord(this.store, this.keys.lane(round, lane), 2, upgradeLane);
  }

  /** The lanes of one round, or of all, oldest first. */
  public async readLanes(round?: number): Promise<LaneRecord[]> {
    const objects = await this.store.list(round === undefined ? this.keys.folder('lanes') : this.keys.lane(round));
    const lanes = await pMap(objects, ({ key }) => readRecord(this.store, key, 2, upgradeLane), {
      concurrency: STORE_CONCURRENCY,
    });
    return lanes.filter((lane) => lane !== undefined);
  }

  public findCollected(attempt: number): Promise<Collected | undefined> {
    return readRecord<Collected>(this.store, this.keys.record(`collected-${attempt}`), 1);
  }

  public findSummary(): Promise<JobSummary | undefined> {
    return readRecord<JobSummary>(this.store, this.keys.report('summary.json'), 1);
  }

  public async readRows(chunk: number): Promise<RowLine[]> {
    const body = await this.store.read(this.keys.chunk('rows', chunk));
    if (!body) throw new UserError(`The rows of run ${this.id} are gone; start a new run, which reuses its answers`);
    return linesOf(body, RowLine);
  }

  public readAnswers(folder: 'answers' | 'reused' | `shared/answers/${number}`, chunk: number): Promise<AnswerLine[]> {
    return this.readParts(folder, chunk, (body, key) => linesOf(body, AnswerLine, key));
  }

  /** Those that it bought, and then those that it reused. */
  public async readAllAnswers(chunk: number): Promise<AnswerLine[]> {
    return (await Promise.all([this.readAnswers('answers', chunk), this.readAnswers('reused', chunk)])).flat();
  }

  /** In the order in which they happened. */
  public readFailures(
    attempt: number,
    chunk: number,
    folder: 'failures' | 'shared/failures' = 'failures',
  ): Promise<FailedTry[]> {
    const parse = (body?: Buffer) => linesOf(body, FailureLine).flatMap((line) => line.failedTry ?? []);
    return this.readParts(`${folder}/${attempt}`, chunk, parse);
  }

  /** The failures with which rows have ended, as of an attempt. */
  public async readFinalFailures(attempt: number, chunk: number): Promise<FailedTry[]> {
    const tries = await Promise.all([this.readFailures(attempt, chunk), this.readFailures(EARLIER_RUNS, chunk)]);
    return tries.flat().filter(isFinal);
  }

  /** Tells retention that the run holds something from this time. */
  public recordAge(time: number): Promise<void> {
    return this.store.write(JOB_KEYS.age(time, this.id), '');
  }

  /** Removes all but the answers that it bought. It cannot be resumed after this. */
  public async removeWorkingFiles({ keepsFailures = false } = {}): Promise<void> {
    const failures = keepsFailures ? (`failures/${EARLIER_RUNS}` as const) : 'failures';
    // The rows go last, as they mark a run that still has working files.
    for (const name of ['reused', 'shared', failures, 'lanes', 'rows'] as const)
      await this.store.remove(this.keys.folder(name));
  }

  private async readParts<Entry>(
    folder: ChunkFolder,
    chunk: number,
    parse: (body: Buffer | undefined, key: string) => Entry[],
  ): Promise<Entry[]> {
    const parts = await this.store.list(this.keys.chunk(folder, chunk, ''));
    const read = async ({ key }: StoredObject) => parse(await this.store.read(key), key);
    return (await pMap(parts, read, { concurrency: STORE_CONCURRENCY })).flat();
  }
}
