// `batch` on a workbook beside JSON Lines, at a usual size and at ten times that.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ZipFile } from 'yazl';
import { CLI, measureNode, print, ROOT, scratchFolder } from './measure.mjs';
import { seededRandom } from './metered-endpoint.mjs';

const ROWS = Number(process.argv[2] ?? 10_000);
const WORDS = 'the order arrived late, "again" and café 配送 refund please invoice #1042 was charged twice'.split(' ');
const PROPERTIES = { Model: 'gpt-4o-mini', MaxTokens: 100, Messages: [{ role: 'user', content: 'Label: {{ text }}' }] };

function rowsOf(count) {
  const random = seededRandom(count);
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  return Array.from({ length: count }, (_, id) => ({
    id,
    text: `${id} ${Array.from({ length: 5 + random() * 80 }, word).join(' ')}`,
    price: Math.round(random() * 10_000) / 100,
    day: 45_000 + (id % 365),
  }));
}

/** As Excel saves it: text in shared strings, and dates as numbers with a style. */
function workbookOf(rows) {
  const strings = [];
  const cell = (value, column, line) => {
    const start = `<c r="${'ABCD'[column]}${line}"`;
    if (typeof value === 'string') return `${start} t="s"><v>${strings.push(value) - 1}</v></c>`;
    return `${start} s="${column === 3 ? 1 : 0}"><v>${value}</v></c>`;
  };
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map(
    (values, at) => `<row r="${at + 1}">${values.map((value, column) => cell(value, column, at + 1)).join('')}</row>`,
  );
  const relations = (...types) =>
    `<Relationships>${types.map((type) => `<Relationship Id="${type}" Type="/${type}" Target="${type}.xml"/>`).join('')}</Relationships>`;
  const parts = {
    '_rels/.rels': relations('officeDocument'),
    '_rels/officeDocument.xml.rels': relations('worksheet', 'sharedStrings', 'styles'),
    'officeDocument.xml': '<sheets><sheet name="Rows" r:id="worksheet"/></sheets>',
    'worksheet.xml': `<sheetData>${lines.join('')}</sheetData>`,
    'sharedStrings.xml': `<sst>${strings.map((text) => `<si><t>${text}</t></si>`).join('')}</sst>`,
    'styles.xml': '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>',
  };
  const zip = new ZipFile();
  for (const [name, xml] of Object.entries(parts)) zip.addBuffer(Buffer.from(xml), name);
  zip.end();
  return buffer(zip.outputStream);
}

async function batch(dataset, content) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, dataset), content);
  writeFileSync(join(cwd, 'p.json'), JSON.stringify(PROPERTIES));
  const server = fork(join(ROOT, 'bench/metered-endpoint.mjs'), { silent: true });
  const env = { OPENAI_BASE_URL: String(await once(server.stdout, 'data')).trim() };
  const args = [CLI, 'batch', dataset, '--properties', 'p.json', '--out', 'out.jsonl', '--state', 'state'];
  return measureNode(args, { cwd, env }).finally(() => server.kill());
}

for (const count of [ROWS, ROWS * 10]) {
  const rows = rowsOf(count);
  const jsonLines = await batch('in.jsonl', rows.map((row) => JSON.stringify(row)).join('\n'));
  const workbook = await batch('in.xlsx', await workbookOf(rows));
  print({
    rows: count,
    jsonLinesMicrosecondsPerRow: (jsonLines.cpuMs * 1000) / count,
    workbookMicrosecondsPerRow: (workbook.cpuMs * 1000) / count,
    ratio: workbook.cpuMs / jsonLines.cpuMs,
    workbookMemoryMb: workbook.memoryMb,
  });
}
