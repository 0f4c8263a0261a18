import fc from 'fast-check';
import { checkProperties } from '../../core/request/check';
import { restoreTypes } from '../../core/request/restore-types';
import { asking } from '../support/world';

/** As CloudFormation delivers it: every scalar as text, and keys in another order. */
function delivered(value) {
  if (Array.isArray(value)) return value.map(delivered);
  if (typeof value !== 'object' || value === null) return String(value);
  return Object.fromEntries(
    Object.entries(value)
      .reverse()
      .map(([key, inner]) => [key, delivered(inner)]),
  );
}

const formatWith = (Schema) => ({ ResponseFormat: { JsonSchema: { Name: 'a', Schema } } });
const restored = (schema) => (restoreTypes(delivered(formatWith(schema))) as any).ResponseFormat.JsonSchema.Schema;

test.each([
  {
    type: 'integer',
    minimum: -1,
    exclusiveMaximum: 1e21,
    multipleOf: 0.5,
    enum: [1, 2],
    default: 1,
    description: '42',
  },
  { type: 'string', enum: ['1', 'true', 'null'], const: '007', pattern: '1', minLength: 1, title: 'false' },
  { type: ['boolean', 'null'], enum: [true, null], examples: [false] },
  { type: ['string', 'integer'], enum: ['many', 'true'] },
  { type: 'array', items: false, prefixItems: [{ type: 'number', const: 1.5 }, true], uniqueItems: true },
  { type: 'integer', oneOf: [{ const: 1 }, { const: 2 }], not: { enum: [3] } },
  {
    type: 'object',
    properties: { minimum: { type: 'string' }, type: { type: 'integer' }, 1: true },
    required: ['1'],
    default: { minimum: '1', type: 1 },
  },
  {
    $defs: { size: { type: 'number', nullable: true, enum: [1, null] } },
    $ref: '#/$defs/size',
    additionalProperties: false,
  },
])('a schema gets its types back (%#)', (schema) => {
  expect(restored(schema)).toEqual(schema);
});

test.each([
  [{ enum: [1, 2] }, 'enum[0] could be the text "1" or the number 1'],
  [
    { properties: { a: { type: ['string', 'boolean'], const: true } } },
    'properties.a.const could be the text "true" or the boolean true',
  ],
  [{ type: ['string', 'null'], default: null }, 'default could be the text "null"'],
  [{ 'x-order': 1 }, 'x-order could be'],
])('where that is ambiguous, the schema is asked for as JSON text (%#)', (schema, message) => {
  expect(() => restored(schema)).toThrow(`ResponseFormat.JsonSchema.Schema.${message}`);
  expect(() => restored(schema)).toThrow('give ResponseFormat.JsonSchema.Schema as JSON text');
  expect(restored(JSON.stringify(schema))).toBe(JSON.stringify(schema));
});

test('fields are in the order of required, then of their names', () => {
  const properties = { safe: {}, b: {}, a: {}, reason: {} };
  expect(Object.keys(restored({ properties, required: ['reason', 'safe'] }).properties)).toEqual([
    'reason',
    'safe',
    'a',
    'b',
  ]);
});

test('any typed schema of a tool makes the request that it would make in the CDK', () => {
  const text = fc.oneof(fc.string(), fc.constantFrom('1', 'true', 'null', '1e3'));
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.record({ type: fc.constant('string'), default: text, description: text, maxLength: fc.nat() }),
      fc.record({ type: fc.constant('integer'), const: fc.integer(), minimum: fc.integer() }),
      fc.record({ type: fc.constant('boolean'), const: fc.boolean() }),
      fc.record({ type: fc.constant('array'), items: tie('schema'), uniqueItems: fc.boolean() }),
      fc.record({ anyOf: fc.array(tie('schema'), { minLength: 1, maxLength: 2 }) }),
    ),
  }));
  const field = fc.constantFrom('a', 'enum', 'maximum', 'items');
  fc.assert(
    fc.property(fc.dictionary(field, schema, { noNullPrototype: true }), (properties) => {
      const parameters = { type: 'object', properties, additionalProperties: false };
      const typed = asking('1', {
        Tool: { function: { name: 'a', strict: false, parameters } },
        LogitBias: { 5: -1 },
        Metadata: { a: '1' },
      });
      expect(checkProperties(restoreTypes(delivered(typed))).request).toEqual(checkProperties(typed).request);
    }),
    { seed: 16, numRuns: 60 },
  );
});
