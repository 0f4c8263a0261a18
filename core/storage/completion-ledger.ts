import { type Answer, type Completion, readAnswer } from '../providers/replies/answer';
import { type Failure, NoAnswerError } from '../providers/replies/failures';
import { CompletionKeys } from './layout';
import { withLease } from './lease';
import { readRecord, type Store, writeRecord } from './store';

interface StoredAnswer {
  readonly version: 1;
  readonly boughtAt: string;
  /** For users; we read only `reply`. */
  readonly answer: Answer;
  readonly reply: Completion;
}

interface StoredFailure {
  readonly version: 2;
  readonly failure: Failure;
}

export interface Purchase {
  readonly deadline: number;
  /** Names the event, so that a second delivery of it gets the first one's failure, not a new bill. */
  readonly eventId?: string;
  buy(): Promise<Completion>;
}

/** One completion's good answers, an object per key. */
export class CompletionLedger {
  private readonly keys: CompletionKeys;

  public constructor(
    private readonly store: Store,
    name: string,
  ) {
    this.keys = new CompletionKeys(name);
  }

  public address(key: string): string {
    return this.store.address(this.keys.answer(key));
  }

  public async isEmpty(): Promise<boolean> {
    return (await this.store.list(this.keys.folder, 1)).length === 0;
  }

  public async find(key: string): Promise<Answer | undefined> {
    const stored = await readRecord<StoredAnswer>(this.store, this.keys.answer(key), 1);
    return stored && readAnswer(stored.reply);
  }

  /** However many callers ask at once, only one buys. */
  public async findOrBuy(key: string, purchase: Purchase): Promise<{ answer: Answer; reused: boolean }> {
    const found = await this.find(key);
    if (found) return { answer: found, reused: true };
    return withLease(this.store, this.keys.lock(key), purchase, async () => {
      const boughtMeanwhile = await this.find(key);
      if (boughtMeanwhile) return { answer: boughtMeanwhile, reused: true };
      const reply = await this.buyOnce(key, purchase);
      const stored: StoredAnswer = { version: 1, boughtAt: new Date().toISOString(), answer: readAnswer(reply), reply };
      await writeRecord(this.store, this.keys.answer(key), stored);
      return { answer: stored.answer, reused: false };
    });
  }

  private async buyOnce(key: string, { eventId, buy }: Purchase): Promise<Completion> {
    if (eventId === undefined) return buy();
    const failureKey = this.keys.failure(eventId, key);
    const earlier = await readRecord(this.store, failureKey, 2, ({ fault }) => ({
      version: 2,
      failure: fault as Failure,
    }));
    if (earlier) throw new NoAnswerError(earlier.failure);
    try {
      return await buy();
    } catch (error) {
      if (error instanceof NoAnswerError) {
        await writeRecord<StoredFailure>(this.store, failureKey, { version: 2, failure: error.failure });
      }
      throw error;
    }
  }
}
