import { agreementFields } from '../../core/gates/agreement';
import { pairedPValue } from '../../core/gates/statistics';

test('closed fields are found through objects, lists, unions and references, and no others are', () => {
  const properties = {
    label: { anyOf: [{ enum: ['a'] }, { type: 'null' }] },
    tags: { type: 'array', items: { $ref: '#/$defs/tag' } },
    inner: { type: 'object', properties: { stars: { type: ['integer', 'null'] }, why: { type: 'string' } } },
    score: { type: 'number' },
    either: { anyOf: [{ type: 'boolean' }, { type: 'string' }] },
    quotes: { type: 'array', items: { type: 'string' } },
    anything: {},
  };
  const schema = { type: 'object', properties, $defs: { tag: { const: 'x' } } };
  const request = {
    model: 'm',
    messages: [],
    response_format: { type: 'json_schema', json_schema: { name: 'a', schema } },
  };
  expect(agreementFields(request as any)).toEqual(['label', 'tags', 'inner.stars']);
});

test.each([
  [0, 0, 1],
  [5, 15, 0.04139],
  [15, 5, 0.04139],
  [10, 10, 1],
])('%i pairs gained and %i lost have the p-value %f', (gained, lost, pValue) => {
  expect(pairedPValue(gained, lost)).toBeCloseTo(pValue, 5);
});
