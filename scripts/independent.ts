// Installs the programs that test/independent checks us against, then runs it. Arguments go to jest.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fetchModel } from '../demo/model/fetch-model';
import { LLAMA_CPP_HOME, LLAMA_SERVER, NODE_TOOLS_HOME, PYTHON, PYTHON_HOME } from '../test/independent/support/tools';

const LLAMA_CPP = 'llama.cpp=9222=cpu*';
// The simulator is under the AGPL, so it must never be a dependency of the package.
const NODE_TOOLS = ['@cloud-copilot/iam-simulate@0.1.173', 'asl-validator@4.0.0'];
const DEFAULT_SCHEMA = '../shared/facts/openai-chat.schema.json';

function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { stdio: 'inherit' });
}

function installPythonTools(): void {
  if (!existsSync(PYTHON)) run('python3', '-m', 'venv', PYTHON_HOME);
  run(PYTHON, '-m', 'pip', 'install', '-q', '--disable-pip-version-check', '-r', 'test/independent/requirements.txt');
}

function installNodeTools(): void {
  const quietly = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  run('npm', 'install', '--prefix', NODE_TOOLS_HOME, '--save-exact', ...quietly, ...NODE_TOOLS);
}

/** Returns the model's path, or nothing where llama.cpp cannot be had. */
async function installLocalModel(): Promise<string | undefined> {
  if (!existsSync(LLAMA_SERVER)) {
    if (spawnSync('micromamba', ['--version']).error) {
      console.error('Skipping the checks against llama.cpp: install micromamba to run them.');
      return undefined;
    }
    run('micromamba', 'create', '-y', '-q', '-p', LLAMA_CPP_HOME, '-c', 'conda-forge', LLAMA_CPP);
  }
  return fetchModel();
}

function findOpenAiSchema(): string | undefined {
  const path = process.env.OPENAI_CHAT_SCHEMA ?? (existsSync(DEFAULT_SCHEMA) ? DEFAULT_SCHEMA : undefined);
  if (!path) console.error("Skipping the checks against OpenAI's schema: set OPENAI_CHAT_SCHEMA to run them.");
  return path;
}

async function main(): Promise<void> {
  installPythonTools();
  installNodeTools();
  const env = { ...process.env, GGUF_PATH: await installLocalModel(), REQUEST_SCHEMA_PATH: findOpenAiSchema() };
  const jestArguments = ['jest', '--config', 'test/independent/jest.config.js', ...process.argv.slice(2)];
  process.exitCode = spawnSync('npx', jestArguments, { stdio: 'inherit', env }).status ?? 1;
}

main();
