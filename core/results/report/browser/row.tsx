import { useState } from 'preact/hooks';
import type { Report, ReportRow } from '../data';
import { counted, whole } from './format';

/** A cell shows one line, and laying out more would only take time. */
const MAX_CELL = 300;

/** With `score`, it shows that score's labels in place of the answer. */
export function Row({ row, report, score }: { row: ReportRow; report: Report; score?: number }) {
  const [isOpen, setOpen] = useState(false);
  const { id, status, reused, prompt = [], answer, error, labels, inputTokens, outputTokens = 0 } = row;
  const [expected, got = status === 'failed' ? error : answer] = labels?.[score ?? -1] ?? [];
  const last = prompt.at(-1);
  return (
    <>
      <tr>
        <td class="id">
          <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {id || '(empty)'}
          </button>
        </td>
        <td class="status">
          <span class={`dot ${status}`}>{reused && status === 'answered' ? 'reused' : status}</span>
        </td>
        {report.showsText && <td>{last && `${last.hasOpening ? '… ' : ''}${last.text.slice(0, MAX_CELL)}`}</td>}
        {score !== undefined && <td class="label expected">{expected}</td>}
        <td class={expected === undefined ? 'note' : `label got ${expected === got ? 'note' : 'wrong'}`}>
          {(got ?? error)?.slice(0, MAX_CELL)}
        </td>
        <td class="tokens note">{inputTokens ? `${whole(inputTokens)} / ${whole(outputTokens)}` : ''}</td>
      </tr>
      {isOpen && (
        <tr class="details">
          <td colSpan={4 + Number(report.showsText) + Number(score !== undefined)}>
            <dl>
              {detailsOf(row, report).map(([name, text], index) => (
                <div key={index}>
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

function detailsOf(row: ReportRow, { openings, errors }: Report): (string | undefined)[][] {
  const { id, status, prompt = [], answer, error, group = -1, carried, labels = [], repairs, fallback } = row;
  return [
    ['Problem', error],
    ['Code', errors[group]?.code],
    ...prompt.map(({ role, text, hasOpening }, index) => [role, (hasOpening ? openings[index] : '') + text]),
    [status === 'failed' ? 'Reply' : 'Answer', answer],
    ...labels.map(([expected]) => ['Expected', expected]),
    ['Repaired', repairs ? counted(repairs, 'time') : undefined],
    ['Fallback', fallback],
    ['Way', row.way],
    ['Carried', carried],
    ['Id', id],
  ].filter(([, text]) => text);
}
