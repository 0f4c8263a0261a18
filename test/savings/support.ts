import { completion } from '../support/fake-model';

const TEAMS = ['billing', 'shipping', 'returns'];
export const SCHEMA = {
  type: 'object',
  properties: { team: { type: 'string', enum: TEAMS } },
  required: ['team'],
  additionalProperties: false,
};
export const formatOf = (schema) => ({ type: 'json_schema', json_schema: { name: 'routing', strict: true, schema } });
const INSTRUCTIONS = 'Route each ticket to the team that can close it soonest. '.repeat(30);
export const PROPERTIES = {
  Model: 'gpt-4o',
  MaxTokens: 20,
  Temperature: 0,
  Messages: [
    { role: 'system', content: INSTRUCTIONS },
    { role: 'user', content: 'Ticket {{ text }}' },
  ],
  ResponseFormat: formatOf(SCHEMA),
};

export const tickets = (count) => Array.from({ length: count }, (_, row) => `#${row}#`);
const teamOf = (row, shift = 0) => TEAMS[(row + shift) % TEAMS.length];
/** The tickets that a request asks about, in order. */
export const rowsIn = ({ messages }) =>
  [...JSON.stringify(messages).matchAll(/#(\d+)#/g)].map(([, row]) => Number(row));
export const isCheaper = ({ model }) => model === 'gpt-4o-mini';
export const isPlain = (request) => !isCheaper(request) && rowsIn(request).length === 1;
/** The share of results that have their plain answer. */
export const agreementOf = (results) => results.filter(({ team }, row) => team === teamOf(row)).length / results.length;

/** The cheaper model is unsure of one row in four, and wrong about those. Packing does no harm. */
export const usualJudge = (row, request) =>
  isCheaper(request) && row % 4 === 0 ? { isWrong: true, confidence: 0.5 } : { confidence: 0.99 };

/** A reply whose usage is a quarter of the characters, with logprobs if they are asked for. */
export function classify(request, judge: any = usualJudge) {
  const { schema } = request.response_format.json_schema;
  const keys = schema.properties.team ? undefined : schema.required;
  const tokens = rowsIn(request).flatMap((row, place) => {
    const { isWrong, confidence = 1 } = judge(row, request);
    return [
      { token: `${keys ? `${place > 0 ? ',' : '{'}"${keys[place]}":` : ''}{"team":"`, logprob: 0 },
      { token: teamOf(row, isWrong ? 1 : 0), logprob: Math.log(confidence) },
      { token: `"}${keys && place === keys.length - 1 ? '}' : ''}`, logprob: 0 },
    ];
  });
  const usage = {
    prompt_tokens: Math.ceil(JSON.stringify([request.messages, schema]).length / 4),
    completion_tokens: tokens.length,
  };
  const choice = request.logprobs ? { logprobs: { content: tokens } } : {};
  return completion(tokens.map(({ token }) => token).join(''), { choice, usage });
}
