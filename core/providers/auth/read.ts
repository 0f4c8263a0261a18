import { UserError } from '../../errors';
import type { SecretReference } from '../endpoints/spec';
import type { AuthPorts } from './ports';

/** Names a secret at the start of a message. */
export function sourceOf(reference: SecretReference): string {
  return 'id' in reference ? `The secret ${reference.id}` : `The variable ${reference.variable}`;
}

/** A secret that fits in a header. `ifJson` says what to do if it turns out to be a JSON object. */
export async function readLine(reference: SecretReference, ports: AuthPorts, ifJson?: string): Promise<string> {
  const line = (await ports.readSecret(reference)).trim();
  if (ifJson && line.startsWith('{')) throw new UserError(`${sourceOf(reference)} holds JSON; ${ifJson}`);
  if (!/^[ -~]+$/.test(line)) {
    throw new UserError(
      `${sourceOf(reference)} is empty, or holds a line break or non-ASCII text; store the key alone, on one line`,
    );
  }
  return ports.conceal(line);
}
