import type { ClassCounts } from '../../storage/records/summary';
import { entriesOf } from '../counter';
import type { Labels } from '../scores';
import type { ReportScore } from './data';

const MAX_CONFUSIONS = 200;

export function classScores(counts: ClassCounts): Pick<ReportScore, 'classes' | 'confusions' | 'isPartial'> {
  const confusions = entriesOf(counts.confusions).map(([labels, count]) => {
    const [expected, got]: Labels = JSON.parse(labels);
    return { expected, got, count };
  });
  const correct = new Map(entriesOf(counts.correct));
  const given = new Map(correct);
  for (const { got, count } of confusions) given.set(got, (given.get(got) ?? 0) + count);
  const isPartial = counts.expected.others + counts.confusions.others > 0;
  const classes = entriesOf(counts.expected).map(([label, expected]) => ({
    label,
    expected,
    correct: correct.get(label) ?? 0,
    got: isPartial ? undefined : (given.get(label) ?? 0),
  }));
  return { classes, confusions: confusions.slice(0, MAX_CONFUSIONS), isPartial };
}
