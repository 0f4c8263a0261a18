import { hash } from 'node:crypto';
import { type Answer, type Completion, readAnswer } from '../providers/replies/answer';
import { type Failure, NoAnswerError } from '../providers/replies/failures';
import { withLease } from './lease';
import { COMPLETIONS_PREFIX, ledgerFolder } from './ledger-key';
import { readRecord, type Store } from './store';

interface StoredAnswer {
  readonly version: 1;
  readonly boughtAt: string;
  /** For users; we read only `reply`. */
  readonly answer: Answer;
  readonly reply: Completion;
}

interface StoredFailure {
  readonly version: 1;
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
  private readonly folder: string;

  public constructor(
    private readonly store: Store,
    name: string,
  ) {
    this.folder = `${COMPLETIONS_PREFIX}${ledgerFolder(name)}/`;
  }

  public address(key: string): string {
    return this.store.address(this.answerKey(key));
  }

  public async isEmpty(): Promise<boolean> {
    return (await this.store.list(this.folder, 1)).length === 0;
  }

  public async find(key: string): Promise<Answer | undefined> {
    const stored = await readRecord<StoredAnswer>(this.store, this.answerKey(key), 1);
    return stored && readAnswer(stored.reply);
  }

  /** However many callers ask at once, only one buys. */
  public async findOrBuy(key: string, purchase: Purchase): Promise<{ answer: Answer; reused: boolean }> {
    const held = await this.find(key);
    if (held) return { answer: held, reused: true };
    return withLease(this.store, `${this.folder}locks/${key}/`, purchase, async () => {
      const boughtMeanwhile = await this.find(key);
      if (boughtMeanwhile) return { answer: boughtMeanwhile, reused: true };
      const reply = await this.buyOnce(key, purchase);
      const stored: StoredAnswer = { version: 1, boughtAt: new Date().toISOString(), answer: readAnswer(reply), reply };
      await this.store.write(this.answerKey(key), JSON.stringify(stored));
      return { answer: stored.answer, reused: false };
    });
  }

  private async buyOnce(key: string, { eventId, buy }: Purchase): Promise<Completion> {
    if (eventId === undefined) return buy();
    const failureKey = `${this.folder}events/${hash('sha256', `${eventId} ${key}`)}.json`;
    const earlier = await readRecord<StoredFailure>(this.store, failureKey, 1);
    if (earlier) throw new NoAnswerError(earlier.failure);
    try {
      return await buy();
    } catch (error) {
      if (error instanceof NoAnswerError) {
        await this.store.write(
          failureKey,
          JSON.stringify({ version: 1, failure: error.failure } satisfies StoredFailure),
        );
      }
      throw error;
    }
  }

  private answerKey(key: string): string {
    return `${this.folder}${key}.json`;
  }
}
