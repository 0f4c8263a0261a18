import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import type { OpenRow } from '../engine/work/open-rows';
import type { Usage } from '../providers/replies/answer';
import type { Failure } from '../providers/replies/failures';
import { AnswerLine, type FailureLine, LineBuffer } from './lines';
import { type RunFiles, STORE_CONCURRENCY } from './run-files';

/** Gathers finished rows, and appends them to their chunks as parts. */
export class Journal {
  /** Lines by the folder that they belong in. */
  private readonly lines = new Map<string, LineBuffer>();
  /** Parts by key. One whose write failed keeps its key, so writing it again cannot double it. */
  private readonly unwritten = new Map<string, Buffer>();

  public constructor(
    private readonly run: RunFiles,
    private readonly attempt: number,
  ) {}

  public answered({ chunk, row, line }: OpenRow, reply: string, usage: Usage | undefined, usd: number): void {
    const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
    const text = AnswerLine.format(row, line.key, inputTokens, outputTokens, usd, reply);
    this.append(this.run.chunkKey('answers', chunk, ''), text);
  }

  public failed({ chunk, row }: OpenRow, failure: Failure): void {
    const line: FailureLine = { row, failure: { ...failure, detail: failure.detail?.slice(0, 1000) } };
    this.append(this.run.chunkKey(`failures/${this.attempt}`, chunk, ''), `${JSON.stringify(line)}\n`);
  }

  /** Stores everything that was gathered before this call. */
  public async flush(): Promise<void> {
    const name = `${Date.now()}-${randomBytes(4).toString('hex')}`;
    for (const [folder, lines] of this.lines) this.unwritten.set(folder + name, lines.content);
    this.lines.clear();
    const write = async ([key, body]: [string, Buffer]): Promise<void> => {
      await this.run.store.write(key, body);
      this.unwritten.delete(key);
    };
    await pMap([...this.unwritten], write, { concurrency: STORE_CONCURRENCY });
  }

  private append(folder: string, line: string): void {
    const lines = this.lines.get(folder) ?? new LineBuffer();
    this.lines.set(folder, lines);
    lines.append(line);
  }
}
