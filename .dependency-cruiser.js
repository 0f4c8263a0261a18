/** The parts of `core`. Each imports only those before it. */
const LAYERS = [
  '[^/]+\\.ts$',
  'request/',
  'datasets/',
  'providers/',
  'gates/',
  'contracts/',
  'storage/',
  'aws/',
  'results/',
  'engine/',
].map((layer) => `^core/${layer}`);

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-circle-of-files', {}, { circular: true }),
    { ...forbid('no-circle-of-folders', {}, { circular: true }), scope: 'folder' },
    ...LAYERS.slice(0, -1).map((path, index) => forbid('layer-order', { path }, { path: LAYERS.slice(index + 1) })),
    forbid(
      'shares-only-core',
      { path: '^(\\w+)/' },
      { pathNot: '^($1|core|node_modules)/|[.]json$', dependencyTypesNot: ['core'] },
    ),
    forbid('lib-shared-imports-no-feature', { path: '^lib/private/[^/]+$' }, { path: '^lib/private/.+/' }),
    forbid('cdk-only-in-lib', { pathNot: '^lib/' }, { path: '^node_modules/(aws-cdk-lib|constructs)/' }),
    forbid('no-aws-sdk-at-synth', { path: '^lib/' }, { path: '^node_modules/@aws-sdk/' }),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: 'node_modules',
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
