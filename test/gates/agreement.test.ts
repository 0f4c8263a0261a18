import { agreementFields, judgedValues } from '../../core/gates/agreement';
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
    marks: { type: 'array', items: { type: 'object', properties: { kind: { enum: ['a'] } } } },
    notes: { type: 'array', items: { type: 'object', properties: { kind: { enum: ['a'] }, why: { type: 'string' } } } },
  };
  const schema = { type: 'object', properties, $defs: { tag: { const: 'x' } } };
  const request = {
    model: 'm',
    messages: [],
    response_format: { type: 'json_schema', json_schema: { name: 'a', schema } },
  };
  expect(agreementFields(request as any)).toEqual(['label', 'tags', 'inner.stars', 'marks']);
});

test('a key with a dot is judged at any depth', () => {
  const choice = { content: '{"a.b":{"rubric":{"1.1":"met"}}}', toolCalls: [], finishReason: 'stop' };
  expect(judgedValues(choice, ['a.b.rubric.1.1'])).toEqual(['"met"']);
});

test.each([
  [0, 0, 1],
  [5, 15, 0.04139],
  [15, 5, 0.04139],
  [10, 10, 1],
])('%i pairs gained and %i lost have the p-value %f', (gained, lost, pValue) => {
  expect(pairedPValue(gained, lost)).toBeCloseTo(pValue, 5);
});
