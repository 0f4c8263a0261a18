import { complete, runBatch } from 'cdk-chat-completions/engine';

const asking = (content: string) => ({ Model: 'gpt-4o-mini', MaxTokens: 20, Messages: [{ role: 'user', content }] });

async function main(baseUrl: string): Promise<void> {
  const endpoint = { baseUrl, apiKey: 'sk-test' };
  const { content } = await complete({ endpoint, properties: asking('Hi') });
  console.log(content);

  const properties = asking('{{ body }}');
  const { summary, results } = await runBatch({ endpoint, properties, rows: 'tickets.csv', state: 'state' });
  console.log(summary.succeeded);
  for await (const row of results) console.log(row.id, row.content);
}

// @ts-expect-error The options have types, so this does not compile.
export const withoutOptions = () => complete(1);

main(process.argv[2]);
