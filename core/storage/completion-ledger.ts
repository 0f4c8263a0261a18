import pMap from 'p-map';
import { type Answer, type Completion, readAnswer } from '../providers/replies/answer';
import { type Failure, NoAnswerError } from '../providers/replies/failures';
import { CompletionKeys } from './layout';
import { withLease } from './lease';
import { type AnsweringSpec, acceptsOrigin, type Origin } from './origin';
import { readRecord, type Store, writeRecord } from './store';

const ANSWER_FILE = /^([0-9a-f]{32})\.json$/;

interface Found {
  readonly answer: Answer;
  readonly reply: Completion;
  readonly origin?: Origin;
}

interface StoredAnswer {
  /** 2 only where it has an origin, which an earlier release would not check. */
  readonly version: 1 | 2;
  readonly origin?: Origin;
  readonly boughtAt: string;
  /** For users; we read only `reply`. */
  readonly answer: Answer;
  readonly reply: Completion;
}

interface StoredFailure {
  readonly version: 2;
  readonly failure: Failure;
}

interface LastUsed {
  readonly version: 1;
  /** Null where the stack has had no answer, whatever was bought for deploys that were rolled back. */
  readonly key: string | null;
  readonly stackId: string;
}

export interface Purchase {
  readonly deadline: number;
  /** Names the event, so that a second delivery of it gets the first one's failure, not a new bill. */
  readonly eventId?: string;
  buy(): Promise<Pick<StoredAnswer, 'reply' | 'origin'>>;
}

/** Records which of a completion's answers a stack now shows. Its first needs no record, as that is the newest. */
export function markUsed(
  { store, name }: { store: Store; name: string },
  key: string | null,
  stackId: string,
): Promise<void> {
  return writeRecord<LastUsed>(store, new CompletionKeys(name).lastUsed(), { version: 1, key, stackId });
}

/** One completion's good answers, an object per key. */
export class CompletionLedger {
  private readonly keys: CompletionKeys;

  public constructor(
    private readonly store: Store,
    private readonly spec: AnsweringSpec & { readonly name: string },
  ) {
    this.keys = new CompletionKeys(spec.name);
  }

  public address(key: string): string {
    return this.store.address(this.keys.answer(key));
  }

  public async isEmpty(): Promise<boolean> {
    return (await this.store.list(this.keys.folder, 1)).length === 0;
  }

  /** An answer that the spec's settings would not have accepted is not found. */
  public async find(key: string): Promise<Found | undefined> {
    const stored = await this.read(key);
    const isAccepted = stored && (!stored.origin || acceptsOrigin(this.spec)(stored.origin));
    return isAccepted ? { answer: readAnswer(stored.reply), reply: stored.reply, origin: stored.origin } : undefined;
  }

  /** The key of the answer that the stack used last, or else of the newest. */
  public async previousKey(stackId?: string): Promise<string | null> {
    const used = await readRecord<LastUsed>(this.store, this.keys.lastUsed(), 1);
    return used && used.stackId === stackId ? used.key : ((await this.newestKey()) ?? null);
  }

  public async findPrevious(stackId?: string): Promise<(Found & { key: string }) | undefined> {
    const key = await this.previousKey(stackId);
    const found = key && (await this.find(key));
    return found ? { ...found, key } : undefined;
  }

  /** Writes a stand-in for whoever reads its address, apart from the answers, and returns that address. */
  public async publishStandIn(key: string, answer: Answer): Promise<string> {
    await writeRecord(this.store, this.keys.standIn(key), { version: 1, standIn: true, answer });
    return this.store.address(this.keys.standIn(key));
  }

  /** However many callers ask at once, only one buys. */
  public async findOrBuy(key: string, purchase: Purchase): Promise<Found & { reused: boolean }> {
    const found = await this.find(key);
    if (found) return { ...found, reused: true };
    return withLease(this.store, this.keys.lock(key), purchase, async () => {
      const boughtMeanwhile = await this.find(key);
      if (boughtMeanwhile) return { ...boughtMeanwhile, reused: true };
      const { reply, origin } = await this.buyOnce(key, purchase);
      const answer = readAnswer(reply);
      const stored: StoredAnswer = {
        version: origin ? 2 : 1,
        boughtAt: new Date().toISOString(),
        answer,
        reply,
        origin,
      };
      await writeRecord(this.store, this.keys.answer(key), stored);
      return { answer, reply, origin, reused: false };
    });
  }

  private read(key: string): Promise<StoredAnswer | undefined> {
    return readRecord<StoredAnswer>(this.store, this.keys.answer(key), 2, (v1) => v1 as never);
  }

  private async newestKey(): Promise<string | undefined> {
    const { folder } = this.keys;
    const keys = (await this.store.list(folder)).flatMap(
      ({ key }) => ANSWER_FILE.exec(key.slice(folder.length))?.[1] ?? [],
    );
    const dated = await pMap(keys, async (key) => ({ key, at: (await this.read(key))?.boughtAt ?? '' }), {
      concurrency: 16,
    });
    return dated.sort((a, b) => b.at.localeCompare(a.at))[0]?.key;
  }

  private async buyOnce(key: string, { eventId, buy }: Purchase): ReturnType<Purchase['buy']> {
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
