import type { CompareResult } from '../../core/engine/compare/compare';
import { shorten } from '../../core/json';
import { notesOn } from '../../core/results/comparison/page';
import { comparisonTable, describeJudging } from '../../core/results/comparison/table';
import { fenced, inlineCode, markdownTable } from '../markdown';
import { indent, inert, number } from '../terminal';

const MARKDOWN_ROWS = 5;
const MARKDOWN_TEXT = 300;

export function comparisonText(
  { comparison, differingCount }: CompareResult,
  showsFields: boolean,
  page: string,
): string {
  const table = comparisonTable(comparison, showsFields).map((cells) => cells.map(inert));
  const widthOf = (column: number): number => Math.max(...table.map((cells) => cells[column]?.length ?? 0));
  const lines = table.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join('  ')
      .trimEnd(),
  );
  return [
    ...lines,
    '',
    inert(describeJudging(comparison)),
    `Rows that differ: ${number(differingCount)}. See ${page}`,
  ].join('\n');
}

/** A comment for a pull request. Whatever users or models wrote stands in code, where it cannot format, link or mention. */
export function comparisonMarkdown(
  { comparison, differing, differingCount }: CompareResult,
  showsFields: boolean,
  failures: string[],
): string {
  const [header = [], ...rows] = comparisonTable(comparison, showsFields);
  const title = (text: string): string =>
    showsFields && comparison.judgedFields.includes(text) ? inlineCode(text) : text;
  const examples = differing.slice(0, MARKDOWN_ROWS).map(({ prompt, results }) => {
    const answers = comparison.variants.map(({ name }, index) => {
      const notes = notesOn(results, index, comparison).join(', ');
      return indent(`${name}${notes && ` (${notes})`}: ${shorten(results[index]?.text ?? '', MARKDOWN_TEXT)}`);
    });
    return [`Row ${results[0]?.id}: ${prompt.slice(-MARKDOWN_TEXT)}`, ...answers].join('\n');
  });
  return [
    '### Comparison',
    ...(failures.length > 0 ? ['**Failed**', fenced(failures.join('\n'))] : []),
    markdownTable(
      header.map(title),
      rows.map(([name = '', ...cells]) => [inlineCode(name), ...cells]),
    ),
    fenced(describeJudging(comparison)),
    ...(differingCount > 0
      ? [
          `<details><summary>Rows that differ: ${number(differingCount)}</summary>`,
          fenced(examples.join('\n\n')),
          '</details>',
        ]
      : []),
  ].join('\n\n');
}
