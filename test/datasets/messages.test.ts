import fc from 'fast-check';
import { AttachmentPart, Bytes } from '../../core/request/templates/attachments';
import { PromptTemplate } from '../../core/request/templates/template';
import { userError } from './support';

const messagesOf = (Messages, values = {}) => new PromptTemplate({ Messages }, '').render(values).Messages;
const contentOf = (Content, values?) => messagesOf([{ Role: 'user', Content }], values)[0].Content;
const text = (text) => ({ type: 'text', text });
const file = (source) => new AttachmentPart(source);

describe('attach', () => {
  test.each([
    ['See {{ a | attach }} now', [text('See '), file('a.png'), text(' now')]],
    ['{{ a | attach }}\n{{ list | attach }}', [file('a.png'), file('b'), file('c')]],
    [
      '{% for x in list %}{{ x }}{{ x | append: ".pdf" | attach }}{% endfor %}',
      [text('b'), file('b.pdf'), text('c'), file('c.pdf')],
    ],
    ['{{ "logo.png" | attach }}', [file('logo.png')]],
    ['Hi{% if none %}{{ none | attach }}{% endif %}', 'Hi'],
    [
      [{ Text: '{{ a | attach }}end', cache_control: { type: 'ephemeral' } }, text('{{ a }}')],
      [file('a.png'), { ...text('end'), cache_control: { type: 'ephemeral' } }, text('a.png')],
    ],
  ])('splits %j', (source, expected) => {
    expect(contentOf(source, { a: 'a.png', list: ['b', 'c'], none: '' })).toStrictEqual(expected);
  });

  test('is done by no value in a row', () => {
    const imitations = fc.constantFrom('{{ a | attach }}', { ...file('x') }, [{ ...file('x') }]);
    const property = fc.property(fc.oneof(imitations, fc.jsonValue()), (other) => {
      const parts = contentOf('{{ other }}{{ a | attach }}{{ other | raw }}', { a: 'a.png', other });
      expect(parts.filter((part) => part instanceof AttachmentPart)).toEqual([file('a.png')]);
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    ['{{ a | attach | upcase }}', /last filter/],
    ['{% assign x = a | attach %}', /last filter/],
    ['{% capture x %}{{ a | attach }}{% endcapture %}{{ x }}', /capture/],
    ['{{ none | attach }}', /needs a path.*if name/],
    ['{{ bytes }}', /bytes.*attach/],
    ['{{ image }}', /bytes.*attach/],
    ['{{ bytes | truncate: 9 }}', /bytes.*attach/],
  ])('%s is refused', (source, message) => {
    const bytes = Bytes.of(255);
    expect(() => contentOf(source, { a: 'a', none: null, bytes, image: { bytes } })).toThrow(userError(message));
  });

  test("works only in a message's text", () => {
    expect(() => new PromptTemplate({ User: '{{ a | attach }}' }, '')).toThrow(userError(/^User uses attach/));
    expect(new PromptTemplate([{ content: '{{ a | attach }}' }], 'messages').attaches).toBe(true);
  });
});

describe('a column of conversations', () => {
  const system = { role: 'system', content: 'Judge.' };
  const turns = [
    { role: 'user', content: '{{ a | attach }}' },
    { role: 'assistant', content: 'No' },
  ];

  test.each([
    ['a list', turns, turns],
    ['JSON text', JSON.stringify(turns), turns],
    ['one message', turns[0], [turns[0]]],
    ['null', null, []],
  ])('may hold %s', (_, chat, expected) => {
    expect(messagesOf([system, '{{ chat }}', system], { chat })).toEqual([system, ...expected, system]);
  });

  test('may not hold plain text', () => {
    expect(() => messagesOf(['{{ chat }}'], { chat: 'Hi' })).toThrow(userError(/^Messages\[0\] .*list of messages/));
  });
});
