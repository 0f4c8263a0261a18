import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { ENTRIES_FOLDER, ENTRY_VERSION, type Entry } from '../../core/contracts/assembly';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject, parseJson } from '../../core/json';
import type { AppFlags } from '../options';

/** Runs the CDK app as the CDK CLI would, and reads what its constructs left in the cloud assembly. */
export async function loadApp(flags: AppFlags): Promise<Entry[]> {
  const config = readSettings('cdk.json');
  const app = flags.app ?? config.app;
  if (typeof app !== 'string') {
    throw new UserError(
      'There is no cdk.json with an app here; change to the folder that has it, or pass --app. For a dataset alone, use batch',
    );
  }
  if (existsSync(join(app, 'manifest.json'))) return readEntries(app);

  const context = {
    // Bundling the app's own functions would be slow, and may need Docker.
    'aws:cdk:bundling-stacks': [],
    ...(readSettings(join(homedir(), '.cdk.json')).context as JsonObject),
    ...readSettings('cdk.context.json'),
    ...(config.context as JsonObject),
    ...flags.context,
  };
  const folder = mkdtempSync(join(tmpdir(), 'chat-completions-'));
  try {
    await synthesize(app, context, folder);
    return readEntries(join(folder, 'cdk.out'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function synthesize(app: string, context: JsonObject, folder: string): Promise<void> {
  // In a file, as cached lookups can outgrow an environment variable.
  const contextFile = join(folder, 'context.json');
  writeFileSync(contextFile, JSON.stringify(context));
  const env = {
    CDK_DEFAULT_REGION: process.env.AWS_REGION,
    CDK_VALIDATION: 'false',
    ...process.env,
    PATH: `${resolve('node_modules', '.bin')}${delimiter}${process.env.PATH}`,
    CDK_OUTDIR: join(folder, 'cdk.out'),
    CONTEXT_OVERFLOW_LOCATION_ENV: contextFile,
  };
  // Whatever the app prints goes to stderr, which leaves stdout to the results.
  const [status] = await once(spawn(app, { shell: true, env, stdio: ['inherit', 2, 2] }), 'exit');
  if (status !== 0) throw new UserError(`The app (${app}) failed; its own message is above`);
}

function readSettings(path: string): JsonObject {
  if (!existsSync(path)) return {};
  const settings = parseJson(new TextDecoder().decode(readFileSync(path)));
  if (!isObject(settings)) throw new UserError(`${path} is not a JSON object; correct its syntax`);
  return settings;
}

function readEntries(assembly: string): Entry[] {
  const folder = join(assembly, ENTRIES_FOLDER);
  if (!existsSync(folder)) throw new UserError('The app declares no ChatCompletion or CompletionJob');
  const entries: Entry[] = readdirSync(folder)
    .sort()
    .map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
  if (entries.some((entry) => entry.version !== ENTRY_VERSION)) {
    throw new UserError('The app uses another release of cdk-chat-completions; run this command from its node_modules');
  }
  return entries;
}
