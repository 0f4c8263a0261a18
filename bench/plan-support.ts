import type { RunSpec } from '../core/contracts/run';
import { OPENAI_BASE_URL } from '../core/providers/endpoints/endpoint';

export const messagesFor = (text: string) => [
  { role: 'system', content: 'Name the team that should handle this.' },
  { role: 'user', content: text },
];

export const SPEC: RunSpec = {
  endpoint: { protocol: 'chat', baseUrl: OPENAI_BASE_URL },
  properties: { Model: 'gpt-4o-mini', MaxTokens: 50, Messages: messagesFor('{{ text }}') },
  budget: {},
  lanes: 1,
  timeoutSeconds: 60,
};
