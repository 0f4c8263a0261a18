import { PLACEHOLDER } from '../contracts/templates';
import { type ExpectationSpec, subjectsOf } from '../gates/expectations';
import type { GateSpec } from '../gates/gate';
import { shorten } from '../json';
import type { Choice } from '../providers/replies/answer';
import { asText } from '../providers/replies/fields';
import type { ClassCounts, Score, Totals } from '../storage/records/summary';
import { countIn, newCounter } from './counter';

const MAX_CLASSES = 1000;
const MAX_CONFUSIONS = 10_000;
const MAX_LABEL = 120;
const NO_VALUE = '(no value)';

/** What a row's column says, and what its answer says. They are the same where the expectation holds. */
export type Labels = readonly [expected: string, got: string];

/** The places in the gate of the expectations that compare a field, or the whole text, with a column. */
export function scoredExpectations(gate: GateSpec | undefined): number[] {
  return (gate?.expectations ?? []).flatMap((expectation, index) =>
    PLACEHOLDER.test(JSON.stringify(wantedBy(expectation))) ? [index] : [],
  );
}

function wantedBy(expectation: ExpectationSpec): unknown[] {
  if (expectation.kind === 'oneOf') return expectation.values;
  return expectation.kind === 'equals' ? [expectation.text] : [];
}

export function labelsOf(expectation: ExpectationSpec, choices: readonly Choice[], isMet: boolean): Labels {
  const labelOf = (value: unknown): string => shorten(asText(value), MAX_LABEL);
  const wanted = wantedBy(expectation).map(labelOf);
  const [expected = ''] = wanted;
  if (isMet && wanted.length === 1) return [expected, expected];
  const given = choices.flatMap((choice) => subjectsOf(expectation, choice)).map(labelOf);
  if (isMet) return [given[0] ?? expected, given[0] ?? expected];
  return [expected, given.find((label) => !wanted.includes(label)) ?? NO_VALUE];
}

export function newClassCounts(): ClassCounts {
  return { expected: newCounter(), correct: newCounter(), confusions: newCounter() };
}

export function countLabels(counts: ClassCounts, labels: Labels): void {
  const [expected, got] = labels;
  if (!countIn(counts.expected, expected, MAX_CLASSES)) return;
  if (got === expected) countIn(counts.correct, expected, MAX_CLASSES);
  else countIn(counts.confusions, JSON.stringify(labels), MAX_CONFUSIONS);
}

export function scoresOf(gate: GateSpec | undefined, { succeeded, missed }: Totals): Score[] | undefined {
  const scores = scoredExpectations(gate).map((index) => {
    const expectation = gate?.expectations[index] as ExpectationSpec;
    const correct = succeeded - (missed[index] ?? 0);
    const field = 'field' in expectation ? expectation.field : undefined;
    return { field, answers: succeeded, correct, accuracy: correct / succeeded };
  });
  return succeeded > 0 && scores.length > 0 ? scores : undefined;
}
