import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../../core/errors';
import { parseJson } from '../../core/json';
import { DESCRIPTION, providerTemplate } from '../provider-template';

const CODE_FOLDER = 'provider-code';

export async function provider({ out }: { out: string }): Promise<boolean> {
  const template = join(out, 'template.json');
  if (existsSync(template) && Object(parseJson(readFileSync(template, 'utf8'))).Description !== DESCRIPTION) {
    throw new UserError(`${template} is another template, which would be overwritten; give --out another folder`);
  }
  const bundle = join(dirname(require.resolve('cdk-chat-completions/package.json')), 'dist', 'lambda', 'provider');
  cpSync(bundle, join(out, CODE_FOLDER), { recursive: true });
  writeFileSync(template, `${JSON.stringify(providerTemplate(CODE_FOLDER), null, 2)}\n`);
  console.log(`Wrote ${template} and its code. To deploy it with SAM:

  sam deploy --template-file ${template} --stack-name chat-completions --resolve-s3 \\
    --capabilities CAPABILITY_IAM --parameter-overrides ApiKeySecret=NAME_OF_YOUR_SECRET`);
  return true;
}
