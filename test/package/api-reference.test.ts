import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cli';
import { scratchFolder } from '../support/scratch';
import { shellIn } from './support';

test('docs/api.md is what `npm run docs` writes', async () => {
  const folder = scratchFolder();
  await shellIn(ROOT)(`npx typedoc --out ${folder}`);
  expect(readFileSync(join(ROOT, 'docs/api.md'), 'utf8')).toBe(readFileSync(join(folder, 'api.md'), 'utf8'));
});
