// A run with savings goes through phases, each with its own rounds of work: up to three samples, and then the other rows.

import { randomInt } from 'node:crypto';
import type { SavingsSpec } from '../../contracts/answer-settings';
import { batchedCheaperModel } from '../../contracts/savings';
import { UserError } from '../../errors';
import { inFull } from '../../json';
import { checkRequest } from '../../providers/endpoints/check-request';
import type { StoredRequest } from '../../request/media';
import { percent } from '../../results/percent';
import { savingsKey } from '../../storage/origin';
import { isPriced, type PreparedRun, reusedRows } from '../../storage/records/prepared';
import type { Decision, OpenSample, SavingsProgress, SavingsRecord } from '../../storage/records/savings';
import type { RunFiles } from '../../storage/run-files';
import { readRecord, unlessDamaged, writeRecord } from '../../storage/store';
import { type KeyIndex, NO_REQUEST } from '../prepare/key-index';
import { rowPlaces } from '../prepare/reuse';
import { isSettled } from '../prepare/search';
import type { Call } from '../tasks/task';
import { plainCallMaker } from '../work/open-rows';
import { decide, fewestRows, firstSample, MAX_SAMPLED, rowsIn } from './decide';
import { faultsOf, withoutJointMisses } from './faults';
import { readSample } from './results';
import { candidatesFor, LARGEST_PACK } from './trials';

/** Begins the first phase. `found` says what earlier runs had for each row. */
export async function beginSavings(
  files: RunFiles,
  prepared: PreparedRun,
  index: KeyIndex,
  found: Uint8Array,
): Promise<void> {
  const { store } = files;
  const spec = prepared.spec.savings as SavingsSpec;
  const { order, ...counts } = drawRows(prepared, index, found);
  const progress: SavingsProgress = { phase: 0, ...counts, order, hasLogprobs: false };
  prepared.savings = progress;

  if (reusedRows(prepared) === 0) await store.remove(savingsKey(prepared));
  const earlier = await findRecord(files, prepared);
  if (earlier) {
    // The rows of its samples have their plain answers, and are among those that the promise is about.
    progress.population += rowsIn(earlier.samples);
    progress.requests += rowsIn(earlier.samples);
    return goOn(prepared, earlier);
  }
  const askPlainly = (reason?: string): void => follow(prepared, { reason, sampled: 0 });
  const { requests } = counts;
  const needed = fewestRows(spec.agreement);
  if (requests === 0) return askPlainly();
  if (requests < needed)
    return askPlainly(
      `a sample that proves ${percent(spec.agreement, 1)} pays only from ${inFull(needed)} rows, and this run had ${inFull(requests)} to ask`,
    );

  const calls = await someCalls(files, prepared, order);
  const candidates = candidatesFor(prepared.spec, calls);
  const sample = candidates.length > 0 && firstSample(requests, candidates);
  if (!sample) {
    const causes = [spec.pack && 'share too little text', spec.cheaper && `cost too much on ${spec.cheaper.model}`];
    return askPlainly(`these ${inFull(requests)} rows ${causes.filter(Boolean).join(' and ')} for a sample to pay`);
  }
  goOn(prepared, { samples: [], next: sample, hasLogprobs: takesLogprobs(prepared, calls[0] as Call) });
}

/** Goes on from a phase whose work is done. Returns false after the last. */
export async function nextPhase(files: RunFiles, prepared: PreparedRun, attempt: number): Promise<boolean> {
  const progress = prepared.savings as SavingsProgress;
  if (progress.sample) await endSample(files, prepared, progress.sample, attempt);
  else if (progress.isCheaperOnly) progress.isCheaperOnly = false;
  else return false;
  progress.phase++;
  await files.writePrepared(prepared);
  return true;
}

async function endSample(
  files: RunFiles,
  prepared: PreparedRun,
  { number, ...sample }: OpenSample,
  attempt: number,
): Promise<void> {
  const progress = prepared.savings as SavingsProgress;
  const { agreement, cheaper } = prepared.spec.savings as SavingsSpec;
  const results = await readSample(files, prepared, attempt);
  const trials = results.flatMap((row) => row.trials);
  if (progress.repeatedIn !== attempt && trials.some(({ isOpen }) => isOpen)) {
    progress.repeatedIn = attempt;
    return;
  }
  const earlier = (await findRecord(files, prepared))?.samples.slice(0, number) ?? [];
  const samples = [...earlier, { ...sample, results: withoutJointMisses(results) }];
  const next = decide({ agreement, ...progress }, samples);
  const rows = samples.flatMap((each) => each.results);
  const facts = {
    sampled: rows.length,
    plainUsd: isPriced(prepared) ? rows.reduce((sum, { cost }) => sum + cost, 0) / rows.length : undefined,
    faults: [...new Set(samples.flatMap((each) => faultsOf(each.results, cheaper?.model)))],
  };
  const record: SavingsRecord = {
    version: 1,
    samples,
    next: 'trials' in next ? next : { ...next, ...facts },
    hasLogprobs: progress.hasLogprobs && (number > 0 || trials.some(({ confidence }) => confidence !== undefined)),
  };
  await writeRecord(files.store, savingsKey(prepared), record);
  progress.order?.splice(0, sample.rows);
  goOn(prepared, record);
}

function findRecord({ store }: RunFiles, prepared: PreparedRun): Promise<SavingsRecord | undefined> {
  return readRecord<SavingsRecord>(store, savingsKey(prepared), 1).catch(unlessDamaged());
}

function goOn(prepared: PreparedRun, { samples, next, hasLogprobs }: Omit<SavingsRecord, 'version'>): void {
  const progress = Object.assign(prepared.savings as SavingsProgress, { hasLogprobs, repeatedIn: undefined });
  if ('trials' in next) progress.sample = { ...next, number: samples.length };
  else follow(prepared, next);
}

function follow(prepared: PreparedRun, decision: Decision): void {
  const isCheaperOnly = Boolean(decision.way?.cheaper && prepared.spec.batchApi && !batchedCheaperModel(prepared.spec));
  Object.assign(prepared.savings as SavingsProgress, { decision, isCheaperOnly, sample: undefined, order: undefined });
}

/** Counts the rows that lack an answer, and draws from them at random. A duplicate stands for the row that it follows. */
function drawRows({ rows, duplicates, unreadable }: PreparedRun, index: KeyIndex, found: Uint8Array) {
  const order: number[] = [];
  let [population, requests] = [0, 0];
  for (let row = 0; row < rows; row++) {
    const asked = duplicates && index.isRepeat(row) ? index.firstOf(row) : row;
    if (isSettled(found[row]) || isSettled(found[asked])) continue;
    if (unreadable > 0 && index.keyOf(row).startsWith(NO_REQUEST)) continue;
    if (asked === row) requests++;
    // Shuffles as it goes, and keeps only the head of the shuffled list.
    const place = randomInt(++population);
    if (place >= MAX_SAMPLED) continue;
    if (order.length < MAX_SAMPLED) order.push(order[place] as number);
    order[place] = asked;
  }
  return { order, population, requests };
}

/** A pack's worth of the drawn rows, from the chunk of the first. */
async function someCalls(files: RunFiles, prepared: PreparedRun, order: number[]): Promise<Call[]> {
  const places = order.map(rowPlaces(prepared));
  const chunk = places[0]?.chunk as number;
  const [lines, callFor] = [await files.readRows(chunk), plainCallMaker(prepared)];
  return places
    .filter((place) => place.chunk === chunk)
    .slice(0, LARGEST_PACK)
    .flatMap(({ row }) => (lines[row] ? callFor(lines[row]) : []));
}

function takesLogprobs({ spec }: PreparedRun, { request }: Call): boolean {
  if (!spec.savings?.cheaper) return false;
  const { model, endpoint = spec.endpoint } = spec.savings.cheaper;
  const { attachments: _, ...sent }: StoredRequest = request;
  try {
    checkRequest(endpoint, { ...sent, model, logprobs: true });
    return true;
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}
