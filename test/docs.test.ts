import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as library from 'cdk-chat-completions';
import ts from 'typescript';
import { commandReference } from '../scripts/command-reference';
import { ROOT } from './support/cli';

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md') && page !== 'docs/api.md')
  .map((page) => ({ page, text: readFileSync(join(ROOT, page), 'utf8') }));

/** A sample as a module: its imports, then the rest inside a stack, with what it leaves out declared in samples.d.ts. */
function asModule(sample) {
  const imports = sample.match(/^import [^;]+;$/gm) ?? [];
  const missing = Object.keys(library).filter(
    (name) => !imports.some((line) => new RegExp(`\\b${name}\\b`).test(line)),
  );
  return `${imports.join('\n')}
    import { ${missing} } from 'cdk-chat-completions';
    export async function sample(this: import('aws-cdk-lib').Stack) {\n${sample.replace(/^import [^;]+;$/gm, '')}\n}`;
}

test('every TypeScript sample compiles', () => {
  const samples = new Map(
    PAGES.flatMap(({ page, text }) =>
      [...text.matchAll(/^```(?:ts|typescript)\n(.*?)^```/gms)].map(([, sample], index) => [
        join(ROOT, `${page}.${index + 1}.ts`),
        asModule(sample),
      ]),
    ),
  );
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => samples.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...samples.keys(), join(__dirname, 'support/samples.d.ts')], options, host);
  const problems = [...samples.keys()].flatMap((path) =>
    ts.getPreEmitDiagnostics(program, program.getSourceFile(path)),
  );
  expect(samples.size).toBeGreaterThan(5);
  expect(ts.formatDiagnostics(problems, host)).toBe('');
}, 180_000);

test('the list of flags is that of the commands; `npm run docs` rewrites it', () => {
  expect(readFileSync(join(ROOT, 'docs/commands.md'), 'utf8')).toBe(commandReference());
});

test.each(PAGES)('the links of $page lead somewhere', ({ page, text }) => {
  const links = [...text.matchAll(/\]\((?!https?:)([^)#]+)(?:#([^)]+))?\)/g)];
  const isBroken = ([, path, heading]) => {
    const target = join(ROOT, dirname(page), path);
    return (
      !existsSync(target) ||
      (heading && !new RegExp(`^#+ ${heading.replaceAll('-', '\\W+')}$`, 'im').test(readFileSync(target, 'utf8')))
    );
  };
  expect(links.filter(isBroken).map(([link]) => link)).toEqual([]);
});
