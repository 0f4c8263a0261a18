import type { FieldSpread, Report, ReportError } from '../data';
import { counted, percent, precise, whole } from './format';
import { Bar, Card, Histogram, Section } from './parts';

export function Errors({ errors, totals }: Report) {
  if (errors.length === 0) return null;
  return (
    <Section title="Errors" note={`${counted(totals.failed, 'row')} failed.`}>
      <ul class="card list">
        {errors.map((error) => (
          <ErrorGroup key={error.code + error.cause} {...error} />
        ))}
      </ul>
    </Section>
  );
}

function ErrorGroup({ code, cause, count, examples }: ReportError) {
  return (
    <li class="error">
      <b class="count">{whole(count)}</b>
      <div>
        <p>
          {cause} <code class="tag">{code}</code>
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
        {expectations.map(({ label, passed }) => (
          <li key={label} class="expectation">
            <p>{label}</p>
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

export function Fields({ fields, rows, totals }: Report) {
  if (fields.length === 0) return null;
  return (
    <Section title="Fields" note={rows.length < totals.rows ? 'Estimated from a sample of the answers.' : ''}>
      <div class="grid fields">
        {fields.map((field) => (
          <Field key={field.name} field={field} />
        ))}
      </div>
    </Section>
  );
}

function Field({ field }: { field: FieldSpread }) {
  if ('bins' in field) {
    const { name, bins, min, median, max } = field;
    // Fine enough to tell neighbouring bins apart, however far from zero they lie.
    const step = 10 ** Math.floor(Math.log10((max - min || 1) / 50));
    return (
      <Card title={name} note={`${precise(min)} to ${precise(max)}, median ${precise(median)}`}>
        <Histogram bins={bins} format={(value) => precise(Math.round(value / step) * step)} />
      </Card>
    );
  }
  const { name, commonest, distinct, count: all } = field;
  const note = `${distinct > commonest.length ? 'The commonest of ' : ''}${counted(distinct, 'value')}`;
  return (
    <Card title={name} note={note}>
      <ul class="values">
        {commonest.map(({ value, count }) => (
          <li key={value} title={`${value}: ${whole(count)} of ${whole(all)}`}>
            <span>{value || '(empty)'}</span>
            <Bar share={count / all} />
            <small>{percent(count, all)}</small>
          </li>
        ))}
      </ul>
    </Card>
  );
}
