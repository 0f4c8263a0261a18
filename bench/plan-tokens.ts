// How far `plan`'s sampled input tokens are from tokenizing every request whole, with its chat framing.
// The texts are other people's, from node_modules: the CDK's manuals, and TypeScript's source and translations.
import { readdirSync, readFileSync } from 'node:fs';
import { encodeChat } from 'gpt-tokenizer/model/gpt-4o';
import { estimateRun } from '../core/engine/estimate/run';
import { messagesFor, SPEC } from './plan-support';

const read = (path: string): string => readFileSync(`node_modules/${path}`, 'utf8');
const translated = (language: string): string[] =>
  Object.values(JSON.parse(read(`typescript/lib/${language}/diagnosticMessages.generated.json`)));
const cut = (text: string, length: number): string[] => text.match(new RegExp(`[^]{1,${length}}`, 'gu')) ?? [];

const manuals = readdirSync('node_modules/aws-cdk-lib', { recursive: true, encoding: 'utf8' })
  .filter((path) => /^aws-[^/]+\/README.md$/.test(path))
  .map((path) => read(`aws-cdk-lib/${path}`).replace(/```[^`]*```/g, ''));
const english = manuals.flatMap((manual) => manual.split(/\n\n+/));
const chinese = [...translated('zh-cn'), ...translated('zh-tw')];
const source = read('typescript/lib/typescript.js').slice(0, 4e6);
const code = cut(source, 700);
const mixed = [...english, ...chinese, ...code, ...['ja', 'ko', 'ru', 'tr'].flatMap(translated)];

const DATASETS: Record<string, string[]> = {
  English: english,
  Chinese: chinese,
  code,
  'long English documents': manuals,
  'long source files': cut(source, 200_000),
  'one Chinese document': [chinese.join('\n')],
  'mixed, grouped by language': mixed,
  'mixed, sorted by length': mixed.toSorted((a, b) => a.length - b.length),
  'mixed, sorted by text': mixed.toSorted(),
  'English and Chinese in turn': chinese.flatMap((text, row) => [english[row] as string, text]),
  'English, then a few long Chinese rows': [...english, ...cut(chinese.join(''), 50_000)],
};

async function main(): Promise<void> {
  const results = [];
  for (const [name, texts] of Object.entries(DATASETS)) {
    const body = Buffer.from(texts.map((text) => JSON.stringify({ text })).join('\n'));
    const file = {
      name: 'rows.jsonl',
      size: body.length,
      async *stream() {
        yield body;
      },
    };
    const { cost } = await estimateRun({ spec: SPEC, hasDataset: true }, { files: [file], folder: false });
    const exact = texts.reduce((sum, text) => sum + encodeChat(messagesFor(text)).length, 0);
    results.push({
      name,
      rows: texts.length,
      exact,
      'error %': Number(((cost.inputTokens / exact - 1) * 100).toFixed(2)),
    });
  }
  console.table(results);
}

main();
