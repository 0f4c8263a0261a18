import { UserError } from '../errors';
import { checkExpectation } from '../gates/check';
import type { GateSpec } from '../gates/gate';
import type { ChatRequest } from '../request/schema';
import { checkExpected } from './answer-fields';

interface DeclaredGate extends Omit<GateSpec, 'waivers'> {
  readonly waivers?: { readonly key: string; readonly reason: string }[];
}

/** Checks a gate against its request. Undefined where nothing is expected. Text that matches `deferred` is known only later. */
export function checkedGate(
  { waivers = [], ...gate }: DeclaredGate,
  request: ChatRequest,
  deferred?: RegExp,
): GateSpec | undefined {
  if (gate.expectations.length === 0) {
    if (gate.advisory || waivers.length > 0) throw new UserError('advisory and waivers apply to a gate; add expect');
    return undefined;
  }
  for (const { key, reason } of waivers) {
    if (!/^[0-9a-f]{32}$/.test(key) || !reason?.trim()) {
      throw new UserError(`the waiver of ${key} needs the 32-digit key from the failure message, and a reason`);
    }
  }
  for (const expectation of gate.expectations) {
    checkExpectation(expectation, deferred);
    checkExpected(expectation, request, deferred);
  }
  const reasons = Object.fromEntries(waivers.map(({ key, reason }) => [key, reason]));
  return { ...gate, waivers: waivers.length > 0 ? reasons : undefined };
}
