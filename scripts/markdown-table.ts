/** Padded, so that it can be read as text too. */
export function markdownTable(heading: string[], given: string[][]): string {
  const rows = given.map((cells) => cells.map((text) => text.replaceAll('|', '\\|')));
  const widths = heading.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((text, column) => text.padEnd(widths[column] ?? 0)).join(' | ')} |\n`)
    .join('');
}
