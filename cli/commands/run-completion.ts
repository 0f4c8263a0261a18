import type { CompletionEntry } from '../../core/contracts/assembly';
import type { CompletionSpec } from '../../core/contracts/completion';
import { fillSlots } from '../../core/contracts/slots';
import { runCompletion } from '../../core/engine/completion';
import { messageOf, summaryOf, UserError } from '../../core/errors';
import { describeOverride, describeRejection, type Verdict } from '../../core/gates/gate';
import { mapValues } from '../../core/json';
import { dollars } from '../../core/providers/prices/spend';
import { readAnswer } from '../../core/providers/replies/answer';
import { choiceAsText } from '../../core/providers/replies/fields';
import { sampleCompletion } from '../../core/providers/replies/sample';
import { checkProperties } from '../../core/request/check';
import { readAttribute } from '../../core/results/attributes';
import { blockingError, type CompletionResult } from '../../core/results/completion';
import { openState } from '../../core/storage/folder-store';
import type { TestCase } from '../runs/junit';
import { readSecretHere } from '../secrets';
import { warn } from '../terminal';
import type { EntryReport, RunContext, RunFlags } from './run-context';

export async function runCompletionEntry(
  entry: CompletionEntry,
  { values, flags, junit }: RunContext,
): Promise<EntryReport> {
  for (const warning of entry.warnings) warn(`${entry.path}: ${warning}`);
  const spec = fillSlots(entry.spec, values.of(entry));
  const hidden = Boolean(spec.sensitive && !flags.showSensitive);
  let report: EntryReport = { json: {} };
  let result: CompletionResult | undefined;
  try {
    const outcome = flags.sample ? sampled(spec) : await asked(spec, flags);
    result = outcome;
    report = hidden ? hiddenReport(outcome) : reportOf(spec, outcome, flags);
    const failure = blockingError(spec, outcome);
    if (failure) throw failure;
    values.record(
      entry.path,
      mapValues(spec.readings, (attribute) => (flags.sample ? readSample : readAttribute)(attribute, outcome)),
    );
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    report = { ...report, error: hidden ? summaryOf(error) : messageOf(error) };
  }
  await junit?.add(entry.path, [{ name: entry.path, error: errorOf(report, result) }]);
  return report;
}

function errorOf({ error }: EntryReport, result: CompletionResult | undefined): TestCase['error'] {
  const { status, excuse } = result ? printable(result.verdict) : {};
  if (error) return { kind: status === 'rejected' ? 'failure' : 'error', message: error };
  if (result?.standIn) return { kind: 'skipped', message: `a stand-in (${result.failure?.summary})` };
  return excuse === undefined ? undefined : { kind: 'skipped', message: `${status} (${excuse})` };
}

async function asked(spec: CompletionSpec, flags: RunFlags): Promise<CompletionResult> {
  const store = openState(flags.state);
  return runCompletion(spec, { store, readSecret: readSecretHere, deadline: Date.now() + spec.timeoutSeconds * 1000 });
}

/** A placeholder is neither stored nor judged. */
function sampled({ properties }: CompletionSpec): CompletionResult {
  const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 };
  const answer = { ...readAnswer(sampleCompletion(checkProperties(properties).request)), usage };
  return { key: 'sample', address: 'sample', reused: false, answer, verdict: { status: 'passed' } };
}

/** A placeholder need not have every field that a real answer would. */
function readSample(...given: Parameters<typeof readAttribute>): string {
  try {
    return readAttribute(...given);
  } catch {
    return '[sample]';
  }
}

/** `--json` gives a verdict's override in words, as `excuse`. */
function printable({ override, ...verdict }: Verdict): Verdict & { excuse?: string } {
  return { ...verdict, excuse: describeOverride(override) };
}

function hiddenReport({ key, address, reused, verdict, standIn, failure }: CompletionResult): EntryReport {
  const json = {
    sensitive: true,
    key,
    address,
    reused,
    standIn,
    failure: failure?.summary,
    verdict: { status: verdict.status, excuse: describeOverride(verdict.override) },
  };
  const note = ['sensitive', standIn && 'a stand-in', failure?.summary].filter(Boolean).join('; ');
  return { json, note, text: 'Add --show-sensitive to print the answer.' };
}

function reportOf({ gate }: CompletionSpec, result: CompletionResult, { sample }: RunFlags): EntryReport {
  const { answer, reused, key, address, failure, bought, origin, standIn } = result;
  const fallback = origin?.fallback?.model;
  const verdict = printable(result.verdict);
  const text = answer?.choices.map(choiceAsText).join('\n---\n');
  if (sample) return { json: { ...answer, sample }, note: 'sample, not a real answer', text };

  const cost = bought?.usd === undefined ? '' : `, ${dollars(bought.usd)}`;
  const tokens = bought && `${bought.inputTokens} tokens in, ${bought.outputTokens} out${cost}`;
  const judged = gate && [verdict.status, verdict.excuse].filter(Boolean).join(', ');
  const excused = (verdict.excuse || standIn) && (failure ? failure.summary : describeRejection(verdict));
  const source = standIn && (standIn === 'previous' ? 'a stand-in, the previous answer' : 'a stand-in');
  const how = { fallback, repairs: origin?.repairs, standIn, failure: failure?.summary };
  return {
    json: { ...answer, key, address, reused, bought, ...how, verdict },
    note: [source ?? (reused ? 'reused' : (tokens ?? 'asked')), fallback && `from the fallback ${fallback}`, judged]
      .filter(Boolean)
      .join('; '),
    text: excused ? [text, `Let through: ${excused}`].filter(Boolean).join('\n') : text,
  };
}
