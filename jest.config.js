const { availableParallelism } = require('node:os');

module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // These install other programs; `npm run test:independent` and `npm run test:package` run them.
  testPathIgnorePatterns: ['<rootDir>/test/independent/', '<rootDir>/test/package/'],
  transform: {
    '\\.(ts|mjs)$|node_modules/(hy|saxen|p-map|p-retry|is-network-error).*\\.js$': [
      '@swc/jest',
      { jsc: { target: 'es2022' } },
    ],
  },
  // p-map, p-retry, hyparquet and its codecs ship as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!hyparquet|hysnappy|saxen|p-map|p-retry|is-network-error)'],
  moduleNameMapper: {
    '^cdk-chat-completions$': '<rootDir>/lib/index.ts',
    '^cdk-chat-completions/engine$': '<rootDir>/core/engine/index.ts',
  },
  setupFiles: ['<rootDir>/test/support/environment.ts'],
  globalSetup: '<rootDir>/test/support/bundle.js',
  // Tests spend much of their time waiting for timers and other processes, so one worker per core leaves cores idle.
  maxWorkers: Math.min(2 * availableParallelism(), 8),
  testTimeout: 120_000,
};
