import { hash } from 'node:crypto';
import { escapeUTF8 as text } from 'entities/escape';
import { inFull } from '../../json';
import { agree, type ComparedRow, type Comparison } from './comparison';
import { comparisonTable, describeJudging } from './table';

/** A row on which a variant disagrees with the baseline, or passes where that does not. */
export interface DifferingRow {
  readonly prompt: string;
  /** By variant, the baseline first. */
  readonly results: (ComparedRow | undefined)[];
}

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
body { margin: 0 auto; padding: 1rem; max-width: 90rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; }
h3, h4 { font-size: 1rem; margin: 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; white-space: nowrap; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .7rem; text-align: right; border-bottom: 1px solid light-dark(#d5d8de, #3a3f48); }
th:first-child { text-align: left; }
article { padding: 1rem 0; border-top: 1px solid light-dark(#d5d8de, #3a3f48); content-visibility: auto; }
article p { margin: .25rem 0 .5rem; white-space: pre-wrap; }
.answers { display: grid; gap: .5rem; grid-template-columns: repeat(auto-fit, minmax(min(16rem, 100%), 1fr)); }
.answers div { padding: .5rem .7rem; border-radius: 6px; background: light-dark(#f2f4f7, #20242b); }
.answers .differs { background: light-dark(#fff1d6, #3b2f14); }
.answers p { font-family: ui-monospace, monospace; font-size: .9rem; }
h4 span { font-weight: normal; }
`;

/** One HTML page with no script, which loads nothing else. `count` is of all the rows that differ. */
export function comparisonPage(title: string, comparison: Comparison, rows: DifferingRow[], count: number): string {
  const [header = [], ...lines] = comparisonTable(comparison, comparison.judgedFields.length > 1);
  const line = ([name = '', ...cells]: string[]): string =>
    `<tr><th scope="row">${text(name)}</th>${cells.map((cell) => `<td>${text(cell)}</td>`).join('')}</tr>`;
  const limit = rows.length < count ? `<p>The first ${inFull(rows.length)} are shown.</p>` : '';
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Comparison: ${text(title)}</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<main>
<h1>Comparison: ${text(title)}</h1>
<section class="scroll" tabindex="0" aria-label="Scores"><table>
<thead><tr>${header.map((cell) => `<th scope="col">${text(cell)}</th>`).join('')}</tr></thead>
<tbody>${lines.map(line).join('\n')}</tbody>
</table></section>
<p>${text(describeJudging(comparison))}</p>
<h2>Rows that differ: ${inFull(count)}</h2>
${limit}${rows.map((row) => article(row, comparison)).join('\n')}
</main>
</body>
</html>
`;
}

function article({ prompt, results }: DifferingRow, comparison: Comparison): string {
  const answers = comparison.variants.map(({ name }, index) => {
    const notes = notesOn(results, index, comparison);
    const heading = `<h4>${text(name)} <span>${notes.join(', ')}</span></h4>`;
    return `<div${notes.includes('differs') ? ' class="differs"' : ''}>${heading}<p>${text(results[index]?.text ?? '')}</p></div>`;
  });
  return `<article><h3>Row ${text(results[0]?.id ?? '')}</h3><p>${text(prompt)}</p><div class="answers">${answers.join('')}</div></article>`;
}

/** How one variant did on a row, in a word or two. */
export function notesOn(results: DifferingRow['results'], index: number, { variants }: Comparison): string[] {
  const [base, own] = [results[0], results[index]];
  if (!own) return ['not asked'];
  const verdict = variants[index]?.passRate === null ? [] : [own.hasPassed ? 'passed' : 'did not pass'];
  return [...(index > 0 && base && !agree(base, own) ? ['differs'] : []), ...(own.values ? verdict : ['failed'])];
}
