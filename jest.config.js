module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // These install other programs; `npm run test:independent` and `npm run test:package` run them.
  testPathIgnorePatterns: ['<rootDir>/test/independent/', '<rootDir>/test/package/'],
  transform: {
    '\\.(ts|mjs)$|node_modules/(hy|p-map|p-retry|is-network-error).*\\.js$': [
      '@swc/jest',
      { jsc: { target: 'es2022' } },
    ],
  },
  // p-map, p-retry, hyparquet and its codecs ship as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!hyparquet|hysnappy|p-map|p-retry|is-network-error)'],
  moduleNameMapper: { '^cdk-chat-completions$': '<rootDir>/lib/index.ts' },
  setupFiles: ['<rootDir>/test/support/environment.ts'],
  globalSetup: '<rootDir>/test/support/bundle.js',
  testTimeout: 60_000,
};
