import { inert } from './terminal';

/** The first column is a name, and the others are figures. */
export function markdownTable(header: string[], rows: string[][]): string {
  const table = [header, header.map((_, column) => (column === 0 ? ':--' : '--:')), ...rows];
  return withoutMath(table.map((cells) => `| ${cells.join(' | ')} |`).join('\n'));
}

/** In a table, backticks would not keep a pipe or a line break from ending the cell. */
export function inlineCode(text: string): string {
  return `<code>${inert(text).replace(/[^\p{L}\p{N} /-]/gu, (character) => `&#${character.codePointAt(0)};`)}</code>`;
}

export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${inert(text)}\n${fence}`;
}

/** GitHub may read what stands between two dollar signs as a formula. */
export function withoutMath(text: string): string {
  return text.replaceAll('$', '\\$');
}
