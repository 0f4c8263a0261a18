import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Report, ReportRow } from '../data';
import { describeFilter, matches, useFilter } from './filter';
import { counted, whole } from './format';
import { rowsByStatus } from './overview';
import { Section } from './parts';
import { Row } from './row';

const FIRST_ROWS = 15;
const MORE_ROWS = 100;

export function RowTable(report: Report) {
  const { rows, totals, showsText, scores, results = 'the results file' } = report;
  const [filter, setFilter] = useFilter();
  const [shown, setShown] = useState(FIRST_ROWS);
  const card = useRef<HTMLDivElement>(null);
  const found = useMemo(
    () =>
      search(
        report,
        rows.filter((row) => matches(row, filter)),
        filter.q,
      ),
    [filter],
  );
  useLayoutEffect(() => setShown(FIRST_ROWS), [filter]);
  useLayoutEffect(() => {
    if (shown > FIRST_ROWS) card.current?.querySelectorAll<HTMLElement>('td.id button')[shown - MORE_ROWS]?.focus();
  }, [shown]);
  useEffect(() => {
    const reveal = (): void => {
      card.current?.focus({ preventScroll: true });
      card.current?.parentElement?.scrollIntoView();
    };
    if (location.hash) reveal();
    // After the click, so that Back returns to where the link is.
    addEventListener('click', ({ target }) => (target as Element).closest('a[href^="#"]') && setTimeout(reveal));
  }, []);
  if (rows.length === 0) return null;

  const { q, status } = filter;
  const statuses = rowsByStatus(totals).map(([name]) => name);
  const isWhole = rows.length === totals.rows;
  const linked = describeFilter(filter, report);
  const hasLabels = showsText && scores.length > 0;
  const notes = [!isWhole && describeSample(report), !showsText && 'Prompts and answers are left out.'];
  const count = `${whole(Math.min(shown, found.length))} of ${counted(found.length, 'row')}`;
  const rest = ` on this page. The other ${whole(totals.rows - rows.length)} are in ${results}.`;
  return (
    <Section title="Rows" note={notes.filter(Boolean).join(' ')}>
      <div class="card rows" ref={card} tabIndex={-1}>
        <div class="tools">
          <input
            type="search"
            aria-label="Search rows"
            placeholder="Search rows"
            value={q ?? ''}
            onInput={({ currentTarget }) =>
              setFilter({ ...filter, q: currentTarget.value || undefined }, { replace: !!q })
            }
          />
          {statuses.length > 1 && (
            <fieldset aria-label="Status">
              {[undefined, ...statuses].map((name) => (
                <button
                  key={name}
                  type="button"
                  aria-pressed={status === name}
                  onClick={() => setFilter({ ...filter, status: name })}
                >
                  {name ?? 'all'}
                </button>
              ))}
            </fieldset>
          )}
          {linked && (
            <p class="filter">
              <b>{linked}</b> <small>{counted(found.length, 'row')}</small>
              <button type="button" class="link" onClick={() => setFilter({ q, status })}>
                Clear
              </button>
            </p>
          )}
        </div>
        <table>
          <thead>
            <tr>
              <th class="id">Row</th>
              <th class="status">Status</th>
              {showsText && <th>Prompt</th>}
              {hasLabels && <th>Expected</th>}
              <th>{hasLabels ? 'Got' : showsText ? 'Answer' : 'Cause'}</th>
              <th class="tokens">Tokens in / out</th>
            </tr>
          </thead>
          <tbody>
            {found.slice(0, shown).map((row) => (
              <Row key={row} row={row} report={report} score={hasLabels ? Number(filter.score ?? 0) : undefined} />
            ))}
          </tbody>
        </table>
        <div class="tools">
          <output class="note">
            {found.length === 0 ? 'No row matches' : count}
            {!isWhole && rest}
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

function describeSample({ rows, totals }: Report): string {
  const parts = (['failed', 'rejected'] as const).flatMap((status) => {
    const listed = rows.filter((row) => row.status === status).length;
    if (listed === 0) return [];
    return listed === totals[status]
      ? `every ${status} row`
      : `${whole(listed)} of the ${whole(totals[status])} ${status} rows`;
  });
  return `A sample: ${whole(rows.length)} of ${counted(totals.rows, 'row')}${parts.length > 0 ? `, with ${parts.join(' and ')}` : ''}.`;
}

/** The rows that hold every word. A row whose id is the whole query comes first. */
function search(report: Report, rows: ReportRow[], query = ''): ReportRow[] {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return rows;
  const words = wanted.split(/\s+/);
  const found = rows.filter((row) => words.every((word) => searchText(report, row).includes(word)));
  const isNamed = ({ id }: ReportRow): number => Number(id.toLowerCase() === wanted);
  return found.sort((a, b) => isNamed(b) - isNamed(a));
}

const searchTexts = new Map<ReportRow, string>();

function searchText({ errors }: Report, row: ReportRow): string {
  const known = searchTexts.get(row);
  if (known) return known;
  const { id, status, reused, repairs, fallback, group = -1, prompt = [], answer, error, carried, labels = [] } = row;
  const how = [reused ? 'reused' : '', repairs ? 'repaired' : '', fallback && `fallback ${fallback}`, row.way];
  const texts = [...prompt.map(({ text }) => text), answer, error, carried, ...labels.flat()];
  const text = [id, status, errors[group]?.code, ...how, ...texts].join('\n').toLowerCase();
  searchTexts.set(row, text);
  return text;
}
