import { isDeepStrictEqual } from 'node:util';
import { pMapIterable } from 'p-map';
import type { AnswerSettings } from '../../contracts/answer-settings';
import { DEFAULT_REPAIRS } from '../../contracts/repairs';
import { withBareContent } from '../../providers/protocols/decode';
import { isRowsOwn } from '../../providers/replies/failures';
import type { Catalog, RunTraits } from '../../storage/catalog';
import type { AnswerLine, FailedTry } from '../../storage/lines';
import { acceptsOrigin, type Origin } from '../../storage/origin';
import type { PreparedRun, ReuseCursor } from '../../storage/records/prepared';
import { RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { type Store, unlessDamaged } from '../../storage/store';
import { isTransient } from '../executor/retry-policy';
import { KEY_BYTES, type KeyIndex } from './key-index';
import { type Lookup, OtherCaps, type RowRequests, traitsOf } from './other-caps';

/** What a search has found of each row, in a byte. An answer replaces a failure, wherever it is found. */
export const FOUND = { nothing: 0, answer: 1, failure: 2, lastFailure: 3 } as const;
/** A row that fails for its own reasons in this many runs is not sent again. */
const MAX_FAILED_RUNS = 2;
const UNANSWERED = { code: 'missing', summary: 'An earlier run has no answer for the row' } as const;
const MAX_WARNINGS = 20;
const KEY = /^[0-9a-f]{40}$/;

/** Whether what was found for a row spares it a call. */
export function isSettled(found: number | undefined): boolean {
  return found === FOUND.answer || found === FOUND.lastFailure;
}

/** What earlier runs have for the rows of this one. */
export interface Matches {
  /** `reply` is set where the stored one must be rewritten. */
  readonly answers: { readonly row: number; readonly answer: AnswerLine; readonly reply?: string }[];
  readonly failures: { readonly row: number; readonly failedTry: FailedTry }[];
}

/** Where an earlier run keeps its failures, and how much they say about this run. */
interface FailureHistory {
  readonly attempt: number;
  readonly isAlike: boolean;
  readonly hadAnswers: boolean;
}

interface EarlierRun {
  readonly chunks: number[];
  readonly traits: RunTraits;
  readonly history?: FailureHistory;
  readonly isVersion1?: boolean;
}

/** Searches earlier runs for the answers and failures of a run's rows, wherever those rows have moved. It only reads. */
export class Search {
  private readonly exact: Lookup;
  private readonly otherCaps: OtherCaps;
  private readonly accepts: (origin: Origin | undefined) => boolean;

  public constructor(
    private readonly store: Store,
    private readonly prepared: PreparedRun,
    index: KeyIndex,
    requests: RowRequests,
    private readonly found: Uint8Array,
  ) {
    this.exact = { index, fits: () => true };
    this.otherCaps = new OtherCaps(prepared, requests);
    this.accepts = acceptsOrigin(prepared.spec);
  }

  /** Yields once per earlier chunk, with the cursor moved past it. */
  public async *run(cursor: ReuseCursor, catalog: Catalog): AsyncIterable<Matches> {
    for (; cursor.runs.length > 0; cursor.runs.shift(), cursor.chunk = 0) {
      const files = new RunFiles(this.store, cursor.runs[0] as string);
      const entry = catalog.find(files.id);
      if (entry && (await this.lookupsWith(entry, Buffer.from(entry.keys, 'base64'))).length === 0) continue;
      const { chunks, traits, history, isVersion1 } = await this.describe(files);
      const read = async (chunk: number) => ({ chunk, keys: await this.store.read(files.keys.chunk('keys', chunk)) });
      const keyFiles = pMapIterable(chunks.slice(cursor.chunk), read, { concurrency: STORE_CONCURRENCY });
      for await (const { chunk, keys } of keyFiles) {
        cursor.chunk = chunk + 1;
        // A key file only says whether its chunk is worth reading, so the chunk of one that is cut short is read.
        const isWhole = keys?.length && keys.length % KEY_BYTES === 0;
        if (isWhole && !entry && chunks.length === 1)
          catalog.add(files.id, { ...traits, keys: keys.toString('base64') });
        const lookups = isWhole ? await this.lookupsWith(traits, keys) : [this.exact];
        const answers = lookups.length > 0 ? this.matchAnswers(await files.readAllAnswers(chunk), lookups) : [];
        let failures: Matches['failures'] = [];
        if (isVersion1 && isWhole && answers.length > 0) failures = this.matchGaps(keys);
        else if (history && lookups.includes(this.exact))
          failures = this.matchFailures(await files.readFinalFailures(history.attempt, chunk), history);
        yield { answers, failures };
      }
    }
  }

  private async describe(files: RunFiles): Promise<EarlierRun> {
    let isDamaged = false;
    // Reading this first refuses a format that this release does not know.
    const earlier = await files.findPrepared().catch(
      unlessDamaged(() => {
        isDamaged = true;
        this.warn(
          `${this.store.address(files.keys.record('plan'))} is damaged; the answers beside it are still reused`,
        );
      }),
    );
    const traits = earlier ? traitsOf(earlier) : { sharedHash: '' };
    if (isDamaged) return { traits, chunks: [...(await this.store.list(files.keys.folder('keys'))).keys()] };
    if (earlier?.stage !== 'ready') return { traits, chunks: [] };
    const { rowFailuresAttempt: attempt, hadAnswers = false } = earlier;
    const isAlike = isDeepStrictEqual(waysToAnswer(earlier.spec), waysToAnswer(this.prepared.spec));
    const history = attempt === undefined ? undefined : { attempt, isAlike, hadAnswers };
    return { traits, chunks: [...earlier.chunks.keys()], history, isVersion1: earlier.caps === undefined };
  }

  /** The lookups under which a key file has a row that is still wanted. */
  private async lookupsWith(traits: RunTraits, keys: Buffer): Promise<Lookup[]> {
    const all = [this.exact, ...(await this.otherCaps.lookupsFor(traits, keys))];
    return all.filter(({ index }) => index.hasAny(keys, (row) => this.wants(row)));
  }

  private matchAnswers(answers: AnswerLine[], lookups: Lookup[]): Matches['answers'] {
    const matches: Matches['answers'] = [];
    const { boughtSince = 0 } = this.prepared.reuse ?? {};
    for (const answer of answers) {
      const { key } = answer;
      const isNamed = KEY.test(key);
      for (const { index, fits } of lookups) {
        const row = isNamed ? index.find(key) : -1;
        if (isNamed && !this.wants(row)) continue;
        const completion = isNamed ? answer.parse() : undefined;
        if (!completion) {
          this.warn(`${this.store.address(answer.file as string)} has a damaged answer, whose row is asked again`);
        } else if (answer.boughtAt >= boughtSince && this.accepts(answer.notes) && fits(row, answer, completion)) {
          // Version 1 stored a reply's leading reasoning as part of its content, and some replies held nothing else.
          const bare = withBareContent({ completion, text: '' }, false);
          const message = bare.completion.choices[0]?.message;
          if (bare.text && !message?.content && !message?.tool_calls?.length) continue;
          this.found[row] = FOUND.answer;
          matches.push({ row, answer, reply: bare.text || undefined });
        }
      }
    }
    return matches;
  }

  private matchFailures(failures: FailedTry[], { isAlike, hadAnswers }: FailureHistory): Matches['failures'] {
    return failures.flatMap(({ key = '', failure, reply, model, failedRuns: runs = 0 }) => {
      // A run in which the endpoint refused every request says nothing about any one row.
      if (failure.code === 'bad_request' && !hadAnswers && runs <= 1) return [];
      // With other ways to an answer, a row may well end differently.
      const failedRuns = isAlike ? runs : 0;
      const row = KEY.test(key) ? this.exact.index.find(key) : -1;
      if (this.found[row] !== FOUND.nothing || !(isRowsOwn(failure) || isTransient(failure))) return [];
      const isLast = failedRuns >= MAX_FAILED_RUNS && !this.prepared.spec.retryFailed;
      this.found[row] = isLast ? FOUND.lastFailure : FOUND.failure;
      return { row, failedTry: { row, key, failure, reply, model, failedRuns, next: isLast ? undefined : 'retry' } };
    });
  }

  /** Version 1 stored failures without their keys, so a row that lacks an answer among rows that have one stands in. */
  private matchGaps(keys: Buffer): Matches['failures'] {
    const failures: Matches['failures'] = [];
    for (let start = 0; start < keys.length; start += KEY_BYTES) {
      const key = keys.toString('hex', start, start + KEY_BYTES);
      const row = this.exact.index.find(key);
      if (this.found[row] !== FOUND.nothing) continue;
      this.found[row] = FOUND.failure;
      failures.push({ row, failedTry: { row, key, failure: UNANSWERED, failedRuns: 0, next: 'retry' } });
    }
    return failures;
  }

  private wants(row: number): boolean {
    return row >= 0 && this.found[row] !== FOUND.answer;
  }

  private warn(message: string): void {
    const { warnings } = this.prepared;
    if (warnings.length < MAX_WARNINGS && !warnings.includes(message)) warnings.push(message);
  }
}

function waysToAnswer({ repairs = DEFAULT_REPAIRS, acceptTruncated = false, fallbacks = [] }: AnswerSettings): unknown {
  return [repairs, acceptTruncated, fallbacks.map(({ model }) => model)];
}
