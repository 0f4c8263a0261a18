const { execSync } = require('node:child_process');
const { rmSync } = require('node:fs');

// The tests drive the bundles that ship, so those must match the source.
module.exports = () => {
  rmSync('.cache/compiled', { recursive: true, force: true });
  execSync('npm run --silent bundle', { stdio: 'inherit' });
};
