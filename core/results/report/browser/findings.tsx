import type { FieldSpread, Report, ReportError } from '../data';
import { addressOf } from './filter';
import { counted, percent, precise, whole } from './format';
import { Bar, Card, Histogram, Section, ShortList } from './parts';

const FIRST_VALUES = 8;

export function Errors({ errors, totals }: Report) {
  if (errors.length === 0) return null;
  return (
    <Section title="Errors" note={`${counted(totals.failed, 'row')} failed.`}>
      <ul class="card list">
        {errors.map((error, index) => (
          <ErrorGroup key={error.code + error.cause} {...error} index={index} />
        ))}
      </ul>
    </Section>
  );
}

function ErrorGroup({ code, cause, count, examples, index }: ReportError & { index: number }) {
  return (
    <li class="error">
      <b class="count">{whole(count)}</b>
      <div>
        <p>
          <a href={addressOf({ error: index })}>{cause}</a> <code class="tag">{code}</code>
        </p>
        {examples.map(({ id, message }) => (
          <p key={id} class="note">
            Row <code>{id}</code> {message?.replace(cause, '')}
          </p>
        ))}
      </div>
    </li>
  );
}

export function Expectations({ expectations, passRate, totals: { rows, succeeded, rejected } }: Report) {
  if (expectations.length === 0 || succeeded === 0) return null;
  const note = `${percent(succeeded - rejected, rows)} of rows passed, and ${percent(passRate, 1)} must.`;
  return (
    <Section title="Expectations" note={note}>
      <ol class="card list">
        {expectations.map(({ label, passed }, index) => (
          <li key={label} class="expectation">
            <p>{passed < succeeded ? <a href={addressOf({ missed: index })}>{label}</a> : label}</p>
            <p class="note">
              {whole(passed)} of {counted(succeeded, 'answer')} <b>{percent(passed, succeeded)}</b>
            </p>
            <Bar share={passed / succeeded} tone={passed / succeeded >= passRate ? 'answered' : 'rejected'} />
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Fields({ fields }: Report) {
  if (fields.length === 0) return null;
  return (
    <Section title="Fields" note="Counted over every answer.">
      <div class="fields">
        {fields.map((field, index) => (
          <Field key={field.name} field={field} index={index} />
        ))}
      </div>
    </Section>
  );
}

function Field({ field, index }: { field: FieldSpread; index: number }) {
  const { name, values, others, measure, count: all } = field;
  const most = Math.max(...values.map(({ count }) => count));
  const spread = measure
    ? `${precise(measure.min)} to ${precise(measure.max)}, median ${measure.isMedianRounded ? 'about ' : ''}${precise(measure.median)}`
    : counted(values.length, 'value');
  return (
    <Card title={name} note={spread + (others > 0 ? `; ${percent(others, all)} are other text` : '')}>
      {measure && (
        <Histogram
          bins={measure.bins}
          format={precise}
          linkOf={({ value, below }) => addressOf({ field: index, from: value, below })}
        />
      )}
      {values.length > 0 && (
        // Numbers stand in order, so the commonest could be among the last.
        <ShortList
          items={values}
          first={Math.max(FIRST_VALUES, values.findLastIndex(({ value }) => typeof value === 'number') + 1)}
          noun="values"
        >
          {(shown) => (
            <ul class="values">
              {shown.map(({ value, count }) => (
                <li key={value}>
                  <a href={addressOf({ field: index, value })}>{value === '' ? '(empty)' : value}</a>{' '}
                  <small>
                    {whole(count)} · <b>{percent(count, all)}</b>
                  </small>
                  <Bar share={count / most} />
                </li>
              ))}
            </ul>
          )}
        </ShortList>
      )}
    </Card>
  );
}
