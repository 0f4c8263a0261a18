import { readSecret } from '../core/aws/secrets';
import { messageOf, UserError } from '../core/errors';
import type { SecretReader } from '../core/providers/auth/ports';

/** On a laptop, the way past a secret that cannot be read is usually not to need it. */
export const readSecretHere: SecretReader = (reference) =>
  readSecret(reference).catch((error: unknown) => {
    if ('variable' in reference) throw error;
    throw new UserError(`${messageOf(error)}. To run without it, pass --api-key-env NAME, --openai or --sample`, {
      cause: error,
    });
  });
