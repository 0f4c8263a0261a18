import fc from 'fast-check';
import { PromptTemplate } from '../../core/request/templates/template';
import { userError } from './support';

const render = (source, values = {}, shared?) => new PromptTemplate(source, 'prompt').render(values, shared);

// A tag takes a template off the fast path, and both paths must agree.
describe.each([
  ['a plain template', (source) => source],
  ['a template with tags', (source) => `{% if true %}${source}{% endif %}`],
])('%s', (_, wrap) => {
  test('puts any text in as it is', () => {
    const text = fc.string({ unit: fc.constantFrom('{{ a }}', '{% raw %}', '<&>', '"', '\\', '$&', '\n') });
    fc.assert(
      fc.property(text, (a) => render(wrap('<{{ a }}>'), { a }) === `<${a}>`),
      { seed: 1 },
    );
  });

  test.each([
    [null, ''],
    [0, '0'],
    [false, 'false'],
    [['x', 1], '["x",1]'],
    [{ b: null }, '{"b":null}'],
  ])('writes %j as %j', (a, expected) => {
    expect(render(wrap('{{ a }}'), { a })).toBe(expected);
  });

  test("prefers the row's values to shared ones, even when null", () => {
    expect(render(wrap('{{ a }}{{ b }}{{ c }}'), { a: 1, c: null }, { a: 2, b: 3, c: 4 })).toBe('13');
  });

  test('reads names that are odd, or special to Liquid', () => {
    const values = { 'a b': 1, 'c.d': 2, größe: 3, size: 4, first: 5 };
    expect(render(wrap('{{ ["a b"] }} {{- ["c.d"] }}{{ größe }}{{ size }}{{ first }}'), values)).toBe('12345');
  });

  test.each(['nmae', 'constructor'])('refuses the unknown name %s', (name) => {
    const rendering = () => render(wrap(`{{ ${name} }}`), { name: 'secret' });
    expect(rendering).toThrow(userError(new RegExp(`^prompt .*${name}.*known names are: "name"\\.`)));
  });

  test.each(['{{ first name }}', '{{ Price (EUR) }}', '{{ 2024 }}'])('shows how to write %s', (source) => {
    expect(() => new PromptTemplate(wrap(source), 'prompt')).toThrow(userError(/\{\{ \["first name"\] \}\}/));
  });

  test('bounds its output', () => {
    expect(() => render(wrap('{{ a }}'.repeat(4)), { a: 'x'.repeat(9e6) })).toThrow(userError(/more than/));
  });
});

test('variables are the root names that come from outside', () => {
  const source = ['{{ a.b }}{% for x in list %}{{ x }}{% endfor %}', '{% assign y = 1 %}{{ y }}{{ ["c d"] }}{{ a }}'];
  expect(new PromptTemplate(source, 'prompt').variables.sort()).toEqual(['a', 'c d', 'list']);
});

test('constant parts and schemas are the same objects in every result', () => {
  const request = {
    messages: [{ content: 'Hi' }, { content: '{{ a }}' }],
    tool: { function: { parameters: { title: '{{ b }}' } } },
  };
  const result = render(request, { a: 'x' });
  expect(result.messages[1]).toEqual({ content: 'x' });
  expect(result.messages[0]).toBe(request.messages[0]);
  expect(result.tool).toBe(request.tool);
});

test('raw text is constant and loses its tags', () => {
  const template = new PromptTemplate(['{% raw %}{{ a }}{% endraw %}'], 'prompt');
  expect([template.isConstant, template.render({})]).toEqual([true, ['{{ a }}']]);
});

test.each([
  ['{{ a | shout }}', /shout/],
  ['{{ a', /not closed/],
  ['{% include "package.json" %}', /cannot read files/],
  ['{% render "package.json" %}', /cannot read files/],
  ['{% for i in (1..999999999) %}x{% endfor %}', /limit exceeded/],
  ['{{ "soon" | add_days: 1 }}', /needs an ISO time/],
])('%s is refused with its place', (content, cause) => {
  const building = () => new PromptTemplate([{ content }], 'messages');
  expect(building).toThrow(userError(/^messages\[0\]\.content /));
  expect(building).toThrow(cause);
});

test.each(['2028-03-01T00:30:00Z', '2028-02-29T19:30:00-05:00', '2028-03-01 00:30'])(
  'the day before %s is told in UTC',
  (time) => {
    expect(render('{{ time | add_days: -1 | date: "%Y/%m/%d %H:%M" }}', {}, { time })).toBe('2028/02/29 00:30');
  },
);

test('a date can be told in another zone', () => {
  expect(render('{{ time | date: "%d %H", "America/New_York" }}', { time: '2028-03-01T00:30:00Z' })).toBe('29 19');
});

test('a field that an object lacks needs a fallback', () => {
  expect(() => render('{{ user.plan }}', { user: {} })).toThrow(userError(/user.plan.*default/));
  expect(render('{{ user.plan | default: "none" }}', { user: {} })).toBe('none');
});

test.each([
  ['a', '', false],
  ['a', ' ', false],
  ['a', 'FALSE', false],
  ['a', [], false],
  ['a', 0, true],
  ['a', '0', true],
  ['not a', '', true],
  ['a and true', '', false],
  ['a or false', '', false],
  ['a == 2', '2', true],
  ['a == 2', '2.0', true],
  ['a == "2"', 2, true],
  ['a != 2', '2', false],
  ['a == 0', '', false],
  ['a == "7"', '007', false],
  ['a == true', 'True', true],
  ['a == nil', '', true],
  ['a != ""', null, false],
  ['a == blank', ' ', true],
  ['a == empty', [], true],
  ['a > "9"', '10', true],
  ['a < 3', '', false],
  ['a < "2024-03-01"', '2024-02-29', true],
])('the condition %s on %j is %s', (condition, a, expected) => {
  const source = `{% if ${condition} %}true{% endif %}{% unless ${condition} %}false{% endunless %}`;
  expect(render(source, { a })).toBe(String(expected));
});

test('case compares as == does', () => {
  const source = '{% case a %}{% when 1 %}one{% when 2, "x" %}two{% else %}other{% endcase %}';
  expect(['2', 1, 'x', ''].map((a) => render(source, { a }))).toEqual(['two', 'one', 'two', 'other']);
});

test.each([
  ['{{ a }}{{ b | default: "x" }}', ['a']],
  ['{{ a.x | upcase | default: b }}', ['b']],
  ['{% if a %}{{ a }}{{ b }}{% elsif c > 1 %}{% endif %}', ['b']],
  ['{% unless a %}{% endunless %}{{ a }}', ['a']],
  ['{% for x in a %}{{ x }}{% endfor %}{% case b %}{% when 1 %}{% endcase %}', ['a']],
  [['{{ a | default: 1 }}', '{{ a }}'], ['a']],
])('%j requires %j', (source, required) => {
  expect(new PromptTemplate(source, 'prompt').requiredVariables).toEqual(required);
});

test('only real schemas are left as they are', () => {
  const schema = { type: 'object', title: '{{ b }}' };
  const properties = (a) => ({
    Metadata: { schema: a, parameters: a },
    ExtraBody: { parameters: { user: a }, format: { schema } },
    ResponseFormat: { JsonSchema: { Name: a, Schema: schema } },
    Tools: [{ Function: { Parameters: JSON.stringify(schema) } }],
  });
  expect(new PromptTemplate(properties('{{ a }}'), '').render({ a: 'x' })).toEqual(properties('x'));
});

test('a range is bounded, but a long text is not', () => {
  expect(() => render('{% for i in (1..n) %}{% endfor %}', { n: 1e8 })).toThrow(userError(/range may have 1,000,000/));
  expect(render('{{ a | upcase | strip | size }}', { a: 'x'.repeat(9e6) })).toBe('9000000');
});
