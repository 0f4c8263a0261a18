import { exec } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './cli';
import { scratchFolder } from './scratch';

export const EXAMPLES = readdirSync(join(ROOT, 'examples'));

/** Runs an example as the CDK's command line does, with the CDK's template validation on. */
export async function synthExample(name: string, moreContext = {}) {
  const cwd = join(ROOT, 'examples', name);
  const { app, context } = JSON.parse(readFileSync(join(cwd, 'cdk.json'), 'utf8'));
  const assembly = scratchFolder();
  const env = {
    ...process.env,
    PATH: join(ROOT, 'node_modules/.bin') + delimiter + process.env.PATH,
    CDK_OUTDIR: assembly,
    CDK_CONTEXT_JSON: JSON.stringify({ ...context, ...moreContext }),
    CDK_VALIDATION: 'true',
  };
  // Without npx, stderr holds only what the example prints, and none of npm's own warnings.
  const { stderr } = await promisify(exec)(app.replace(/^npx /, ''), { cwd, env });
  return { cwd, assembly, stderr };
}
