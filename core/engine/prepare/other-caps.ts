import { LIMITS } from '../../datasets/limits';
import type { Completion } from '../../providers/replies/answer';
import { endedAtCap } from '../../providers/replies/check-answer';
import type { ChatRequest } from '../../request/schema';
import type { RunTraits } from '../../storage/catalog';
import { ledgerKeys } from '../../storage/ledger-key';
import type { AnswerLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import { KeyIndex, NO_REQUEST } from './key-index';

/** Where an earlier run's caps were not recorded, each up to ours is tried on this many rows. */
const GUESSED_ROWS = 3;
const MAX_GUESSED_CAP = 8192;
/** Each cap takes an index of every row, so a large run looks under fewer. */
const MAX_INDEXED_ROWS = 10_000_000;

/** A run's requests in order, some at a time. An unreadable row has none. */
export type RowRequests = () => AsyncIterable<(ChatRequest | undefined)[]>;

/** Finds a run's rows by the keys that they had in an earlier run. */
export interface Lookup {
  readonly index: KeyIndex;
  /** Whether the row's own request could have had this answer. */
  fits(row: number, answer: AnswerLine, completion: Completion): boolean;
}

export function traitsOf({ shared, caps, spec }: PreparedRun): RunTraits {
  const { max_completion_tokens: cap, ...rest } = shared;
  const sharedHash = ledgerKeys(spec.endpoint, spec.revision)(rest as ChatRequest).slice(0, 12);
  return { sharedHash, caps: caps ?? (spec.properties ? [typeof cap === 'number' ? cap : null] : undefined) };
}

/** The cap is part of a key, but an answer that ended by itself would have been the same under any cap that it fits. */
export class OtherCaps {
  private readonly own: RunTraits;
  private readonly keyOf: (request: ChatRequest) => string;
  private readonly lookups = new Map<number | null, Lookup>();
  private guesses?: { index: KeyIndex; caps: number[] };

  public constructor(
    private readonly prepared: PreparedRun,
    private readonly requests: RowRequests,
  ) {
    this.own = traitsOf(prepared);
    this.keyOf = ledgerKeys(prepared.spec.endpoint, prepared.spec.revision);
  }

  /** A lookup for each cap of an earlier run whose caps were not this one's. `keys` is one of that run's key files. */
  public async lookupsFor({ sharedHash, caps }: RunTraits, keys: Buffer): Promise<Lookup[]> {
    if (sharedHash !== this.own.sharedHash || String(caps?.toSorted()) === String(this.own.caps?.toSorted())) return [];
    const lookups: Lookup[] = [];
    for (const cap of caps ?? (await this.guessCaps(keys))) {
      if (!this.lookups.has(cap) && this.lookups.size * this.prepared.rows >= MAX_INDEXED_ROWS) continue;
      if (!this.lookups.has(cap)) this.lookups.set(cap, await this.lookupUnder(cap));
      lookups.push(this.lookups.get(cap) as Lookup);
    }
    return lookups;
  }

  private async lookupUnder(cap: number | null): Promise<Lookup> {
    const index = new KeyIndex();
    const ownCaps = new Float32Array(LIMITS.rows);
    for await (const requests of this.requests()) {
      for (const request of requests) {
        ownCaps[index.size] = request?.max_completion_tokens ?? Number.POSITIVE_INFINITY;
        index.addHash(request ? this.keyOf({ ...request, max_completion_tokens: cap ?? undefined }) : NO_REQUEST);
      }
    }
    const longest = (answer: AnswerLine): number =>
      Math.min(cap ?? Number.POSITIVE_INFINITY, answer.bill?.outputTokens || Number.POSITIVE_INFINITY);
    return {
      index,
      fits: (row, answer, { choices }) => !choices.some(endedAtCap) && longest(answer) <= (ownCaps[row] as number),
    };
  }

  /** Version 1 did not record the caps of rows that were whole requests. Once found, a cap serves for every chunk. */
  private async guessCaps(keys: Buffer): Promise<(number | null)[]> {
    this.guesses ??= await this.makeGuesses();
    const { index, caps } = this.guesses;
    const found = new Set(this.lookups.keys());
    index.hasAny(keys, (row) => !found.add(caps[row] as number));
    return [...found];
  }

  private async makeGuesses(): Promise<{ index: KeyIndex; caps: number[] }> {
    const guesses = { index: new KeyIndex(), caps: [] as number[] };
    for await (const requests of this.requests()) {
      for (const request of requests.filter((each) => each !== undefined).slice(0, GUESSED_ROWS)) {
        for (let cap = 1; cap < Math.min(request.max_completion_tokens ?? MAX_GUESSED_CAP, MAX_GUESSED_CAP); cap++) {
          guesses.index.addHash(this.keyOf({ ...request, max_completion_tokens: cap }));
          guesses.caps.push(cap);
        }
      }
      break;
    }
    return guesses;
  }
}
