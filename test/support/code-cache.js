// Preloaded to reuse V8's compiled code between processes, which halves the time that a bundle takes to load.
// Node's own `module.enableCompileCache` needs Node 22, and goes by a file's path, which differs for each stack's asset.
const { hash } = require('node:crypto');
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { createRequire, wrap } = require('node:module');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

const FOLDER = join(__dirname, '../../.cache/compiled');

require.extensions['.js'] = (module, filename) => {
  const source = readFileSync(filename, 'utf8');
  const cache = join(FOLDER, hash('sha1', source));
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(wrap(source), { filename, cachedData });
  script.runInThisContext()(module.exports, createRequire(filename), module, filename, dirname(filename));
  if (cachedData) return;
  mkdirSync(FOLDER, { recursive: true });
  // Another process must never read half a file.
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
};
