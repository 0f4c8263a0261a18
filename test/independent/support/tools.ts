import { createRequire } from 'node:module';
import { resolve } from 'node:path';

// Where `npm run test:independent` installs the programs that these tests run.
export const PYTHON_HOME = resolve('.cache/venv');
export const NODE_TOOLS_HOME = resolve('.cache/node');
export const LLAMA_CPP_HOME = resolve('.cache/llama.cpp');

export const PYTHON = `${PYTHON_HOME}/bin/python`;
export const nodeTool = createRequire(`${NODE_TOOLS_HOME}/package.json`);
export const LLAMA_SERVER = `${LLAMA_CPP_HOME}/bin/llama-server`;

// It sets these where it found the file. The tests that need a missing one are skipped.
export const { GGUF_PATH, REQUEST_SCHEMA_PATH } = process.env;
