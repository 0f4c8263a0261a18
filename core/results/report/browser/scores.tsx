import { useState } from 'preact/hooks';
import type { ClassScore, Report, ReportScore } from '../data';
import { addressOf } from './filter';
import { counted, percent, whole } from './format';
import { Card, Section, ShortList } from './parts';

const FIRST_CLASSES = 12;
const FIRST_CONFUSIONS = 8;

/** By each, the class that most needs a look comes first. */
const ORDERS = {
  Class: (a, b) => a.label.localeCompare(b.label, 'en', { numeric: true }),
  Rows: (a, b) => b.expected - a.expected,
  Precision: (a, b) => (a.got ? a.correct / a.got : 0) - (b.got ? b.correct / b.got : 0),
  Recall: (a, b) => a.correct / a.expected - b.correct / b.expected,
} satisfies Record<string, (a: ClassScore, b: ClassScore) => number>;

export function Scores({ scores }: Report) {
  return scores.map((score, index) => {
    const { field = 'the text', correct, answers, classes, confusions, isPartial } = score;
    const accuracy = `Accuracy ${percent(correct, answers)}: ${whole(correct)} of ${counted(answers, 'answer')}.`;
    const partial = isPartial ? ' There are too many labels to count each, so some are left out, as is precision.' : '';
    return (
      <Section key={index} title={`Scores for ${field}`} note={accuracy + partial}>
        <div class="grid scores">
          {classes.length > 0 && <Classes score={score} index={index} />}
          {confusions.length > 0 && <Confusions score={score} index={index} />}
        </div>
      </Section>
    );
  });
}

function Classes({ score: { classes }, index }: { score: ReportScore; index: number }) {
  const [order, setOrder] = useState<keyof typeof ORDERS>('Recall');
  const note =
    'Precision: of the answers with a label, the share that were right. Recall: of the rows that should have it, the share that got it.';
  return (
    <Card title={classes.length === 1 ? '1 class' : `${whole(classes.length)} classes`} note={note}>
      <ShortList items={classes.toSorted(ORDERS[order])} first={FIRST_CLASSES} noun="classes">
        {(shown) => (
          <table>
            <thead>
              <tr>
                {(Object.keys(ORDERS) as (keyof typeof ORDERS)[]).map((name) => (
                  <th
                    key={name}
                    aria-sort={name === order ? (name === 'Rows' ? 'descending' : 'ascending') : undefined}
                  >
                    <button type="button" onClick={() => setOrder(name)}>
                      {name}
                    </button>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map(({ label, expected, correct, got }) => (
                <tr key={label}>
                  <td>
                    <a href={addressOf({ score: index, expected: label })}>{label || '(empty)'}</a>
                  </td>
                  <td>{whole(expected)}</td>
                  <td>{got ? percent(correct, got) : '–'}</td>
                  <td>{percent(correct, expected)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </ShortList>
    </Card>
  );
}

function Confusions({ score: { confusions, answers, correct }, index }: { score: ReportScore; index: number }) {
  return (
    <Card title="Commonest confusions" note={`Among ${counted(answers - correct, 'wrong answer')}`}>
      <ShortList items={confusions} first={FIRST_CONFUSIONS} noun="confusions">
        {(shown) => (
          <ul class="confusions">
            {shown.map(({ expected, got, count }) => (
              <li key={JSON.stringify([expected, got])}>
                <a href={addressOf({ score: index, expected, got })}>
                  <small>Expected</small> <span>{expected || '(empty)'}</span> <small>got</small>{' '}
                  <span>{got || '(empty)'}</span>
                </a>
                <b>{whole(count)}</b>
              </li>
            ))}
          </ul>
        )}
      </ShortList>
    </Card>
  );
}
