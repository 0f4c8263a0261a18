import { useMemo, useState } from 'preact/hooks';
import type { Report, ReportRow, RowStatus } from '../data';
import { counted, whole } from './format';
import { rowsByStatus } from './overview';
import { Section } from './parts';

const FIRST_ROWS = 15;
const MORE_ROWS = 100;

export function RowTable({ rows, totals, showsText }: Report) {
  const [query, setQuery] = useState('');
  const [status, setStatus] = useState<RowStatus | 'all'>('all');
  const [shown, setShown] = useState(FIRST_ROWS);
  const texts = useMemo(() => rows.map(searchText), [rows]);
  if (rows.length === 0) return null;

  const words = query.toLowerCase().split(/\s+/);
  const found = rows.filter(
    (row, index) => (status === 'all' || row.status === status) && words.every((word) => texts[index]?.includes(word)),
  );
  const statuses = rowsByStatus(totals).map(([name]) => name);
  const notes = [
    rows.length < totals.rows &&
      `A sample: ${whole(rows.length)} of ${counted(totals.rows, 'row')}${totals.failed + totals.rejected > 0 ? ', with extra ones that went wrong' : ''}.`,
    !showsText && 'Prompts and answers are left out.',
  ];
  return (
    <Section title="Rows" note={notes.filter(Boolean).join(' ')}>
      <div class="card rows">
        <div class="tools">
          <input
            type="search"
            aria-label="Search rows"
            placeholder="Search rows"
            onInput={(event) => setQuery(event.currentTarget.value)}
          />
          {statuses.length > 1 && (
            <fieldset aria-label="Status">
              {(['all', ...statuses] as const).map((name) => (
                <button key={name} type="button" aria-pressed={status === name} onClick={() => setStatus(name)}>
                  {name}
                </button>
              ))}
            </fieldset>
          )}
        </div>
        <table>
          <thead>
            <tr>
              <th class="id">Row</th>
              <th class="status">Status</th>
              {showsText && <th>Prompt</th>}
              <th>{showsText ? 'Answer' : 'Cause'}</th>
              <th class="tokens">Tokens in / out</th>
            </tr>
          </thead>
          <tbody>
            {found.slice(0, shown).map((row) => (
              <Row key={row} row={row} showsText={showsText} />
            ))}
          </tbody>
        </table>
        <div class="tools">
          <output class="note">
            {found.length === 0
              ? 'No row matches'
              : `${whole(Math.min(shown, found.length))} of ${counted(found.length, 'row')}`}
          </output>
          {found.length > shown && (
            <button type="button" onClick={() => setShown(shown + MORE_ROWS)}>
              Show more
            </button>
          )}
        </div>
      </div>
    </Section>
  );
}

function Row({ row, showsText }: { row: ReportRow; showsText: boolean }) {
  const [isOpen, setOpen] = useState(false);
  const { id, status, reused, prompt = [], answer, error, carried, inputTokens, outputTokens = 0 } = row;
  const details = [
    ['Problem', error],
    ...prompt.map(({ role, text }) => [role, text]),
    ['Answer', answer],
    ['Carried', carried],
  ].filter(([, text]) => text);
  return (
    <>
      <tr>
        <td class="id">
          <button type="button" aria-expanded={isOpen} disabled={details.length === 0} onClick={() => setOpen(!isOpen)}>
            {id}
          </button>
        </td>
        <td class="status">
          <span class={`dot ${status}`}>{reused && status === 'answered' ? 'reused' : status}</span>
        </td>
        {showsText && <td>{prompt.at(-1)?.text}</td>}
        <td class="note">{answer ?? error}</td>
        <td class="tokens note">{inputTokens ? `${whole(inputTokens)} / ${whole(outputTokens)}` : ''}</td>
      </tr>
      {isOpen && (
        <tr class="details">
          <td colSpan={showsText ? 5 : 4}>
            <dl>
              {details.map(([name, text]) => (
                <div key={`${name}${text}`}>
                  <dt>{name}</dt>
                  <dd>{text}</dd>
                </div>
              ))}
            </dl>
          </td>
        </tr>
      )}
    </>
  );
}

function searchText({ id, status, prompt = [], answer, error, carried }: ReportRow): string {
  return [id, status, ...prompt.map(({ text }) => text), answer, error, carried].join('\n').toLowerCase();
}
