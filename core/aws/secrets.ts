import { messageOf, UserError } from '../errors';
import { isObject, parseJson } from '../json';
import type { SecretReader } from '../providers/auth/ports';
import { CLIENT_CONFIG } from './client-config';

/** Reads afresh on each call; credentials keep what they read. */
export const readSecret: SecretReader = async (reference) => {
  if ('variable' in reference) {
    const value = process.env[reference.variable];
    if (!value) throw new UserError(`The variable ${reference.variable} is not set; put the key in it`);
    return value;
  }
  const text = await fetchSecret(reference.id);
  if (reference.field === undefined) return text;
  const fields = parseJson(text);
  if (!isObject(fields)) throw new UserError(`The secret ${reference.id} is not a JSON object; name no field of it`);
  const value = fields[reference.field];
  if (typeof value === 'string') return value;
  throw new UserError(`The secret ${reference.id} has no text in the field ${reference.field}; check the field's name`);
};

async function fetchSecret(id: string): Promise<string> {
  const { GetSecretValueCommand, SecretsManagerClient } = await import('./secrets-manager');
  const client = new SecretsManagerClient({
    region: id.startsWith('arn:') ? id.split(':')[3] : undefined,
    requestHandler: CLIENT_CONFIG.requestHandler,
  });
  try {
    const { SecretString, SecretBinary = [] } = await client.send(new GetSecretValueCommand({ SecretId: id }));
    return SecretString ?? Buffer.from(SecretBinary).toString();
  } catch (error) {
    throw new UserError(
      `The secret ${id} cannot be read (${messageOf(error)}); check its name, its Region and the route to it, and pass its KMS key if it has its own`,
      { cause: error },
    );
  } finally {
    client.destroy();
  }
}
