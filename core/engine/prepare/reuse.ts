import pMap, { pMapIterable } from 'p-map';
import { type AnswerLine, LineBuffer } from '../../storage/lines';
import { type Chunk, type Plan, settledAhead } from '../../storage/records/prepared';
import { padded, RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import type { KeyIndex } from './key-index';

const BUFFER_BYTES = 64 * 2 ** 20;

type Cursor = NonNullable<Plan['reuse']>;

/**
 * Copies earlier runs' answers to the chunks whose rows they now belong to, wherever those rows have moved.
 * Each earlier chunk's key file says whether its answers are worth reading.
 */
export async function reuse(run: RunFiles, plan: Plan, index: KeyIndex, shouldPause: () => boolean): Promise<void> {
  const cursor = plan.reuse as Cursor;
  const copier = await Copier.open(run, plan, cursor);
  for await (const answers of earlierAnswers(run, cursor, (keys) => index.hasAny(keys, (row) => copier.wants(row)))) {
    for (const answer of answers) {
      if (answer.boughtAt >= cursor.boughtSince) copier.offer(index.find(answer.key), answer);
    }
    if (copier.isFull) await copier.flush();
    if (settledAhead(plan) === plan.rows) break;
    if (shouldPause()) return copier.pause();
  }
  await copier.flush();
  plan.stage = 'ready';
  plan.reuse = undefined;
}

/** The answers of each earlier chunk in turn; none where it is not wanted. Moves the cursor past what it yields. */
export async function* earlierAnswers(
  { store }: Pick<RunFiles, 'store'>,
  cursor: Pick<Cursor, 'runs' | 'chunk'>,
  isWanted: (keys: Buffer) => boolean,
): AsyncIterable<AnswerLine[]> {
  for (; cursor.runs.length > 0; cursor.runs.shift(), cursor.chunk = 0) {
    const earlier = new RunFiles(store, cursor.runs[0] as string);
    // Reading its plan refuses a format that this release does not know.
    if ((await earlier.findPlan())?.stage !== 'ready') continue;
    const prefix = earlier.key('keys/');
    const chunks = (await store.list(prefix))
      .map(({ key }) => Number(key.slice(prefix.length)))
      .filter((chunk) => chunk >= cursor.chunk);
    const readKeys = async (chunk: number) => ({ chunk, keys: await store.read(earlier.chunkKey('keys', chunk)) });
    for await (const { chunk, keys } of pMapIterable(chunks, readKeys, { concurrency: STORE_CONCURRENCY })) {
      cursor.chunk = chunk + 1;
      if (!keys || !isWanted(keys)) yield [];
      else
        yield (await Promise.all([earlier.readAnswers('answers', chunk), earlier.readAnswers('reused', chunk)])).flat();
    }
  }
}

class Copier {
  public static async open(run: RunFiles, plan: Plan, cursor: Cursor): Promise<Copier> {
    const found = cursor.parts > 0 && (await run.store.read(run.key(`reused/found-${cursor.parts}`)));
    return new Copier(run, plan, cursor, found || Buffer.alloc(plan.rows));
  }

  private readonly chunkOfRow: Uint32Array;
  private readonly firstRows: number[] = [];
  private readonly waiting = new Map<number, LineBuffer>();
  private bytes = 0;

  private constructor(
    private readonly run: RunFiles,
    private readonly plan: Plan,
    private readonly cursor: Cursor,
    /** A byte per row: whether it has its answer. */
    private readonly found: Buffer,
  ) {
    this.chunkOfRow = new Uint32Array(plan.rows);
    let first = 0;
    for (const [chunk, { rows }] of plan.chunks.entries()) {
      this.firstRows.push(first);
      this.chunkOfRow.fill(chunk, first, first + rows);
      first += rows;
    }
  }

  public get isFull(): boolean {
    return this.bytes > BUFFER_BYTES;
  }

  public wants(row: number): boolean {
    return this.found[row] === 0;
  }

  public offer(row: number, answer: AnswerLine): void {
    if (!this.wants(row)) return;
    this.found[row] = 1;
    const chunk = this.chunkOfRow[row] as number;
    (this.plan.chunks[chunk] as Chunk).reused++;
    this.plan.oldestAnswer = Math.min(this.plan.oldestAnswer ?? answer.boughtAt, answer.boughtAt);
    const line = answer.movedTo(row - (this.firstRows[chunk] as number));
    const lines = this.waiting.get(chunk) ?? new LineBuffer();
    this.waiting.set(chunk, lines);
    lines.append(line);
    this.bytes += answer.bytes;
  }

  public async flush(): Promise<void> {
    const part = padded(this.cursor.parts++);
    const write = ([chunk, lines]: [number, LineBuffer]) =>
      this.run.store.write(this.run.chunkKey('reused', chunk, part), lines.content);
    await pMap(this.waiting, write, { concurrency: STORE_CONCURRENCY });
    this.waiting.clear();
    this.bytes = 0;
  }

  public async pause(): Promise<void> {
    await this.flush();
    await this.run.store.write(this.run.key(`reused/found-${this.cursor.parts}`), this.found);
  }
}
