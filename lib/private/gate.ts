import { checkExpected } from '../../core/contracts/answer-fields';
import { UserError } from '../../core/errors';
import { checkExpectation } from '../../core/gates/check';
import type { GateSpec } from '../../core/gates/gate';
import type { ChatRequest } from '../../core/request/schema';
import type { GateOptions } from '../expectation';
import type { Slots } from './slots';

/** Checks a construct's expectations against its request. Text that matches `deferred` is known only later. */
export function gateSpecOf(
  options: GateOptions,
  request: ChatRequest,
  slots: Slots,
  deferred: RegExp,
): GateSpec | undefined {
  const { expect = [], waivers = [], advisory, reasonField } = options;
  if (expect.length === 0) {
    if (advisory || waivers.length > 0) throw new UserError('advisory and waivers apply to a gate; add expect');
    return undefined;
  }
  for (const { key, reason } of waivers) {
    if (!/^[0-9a-f]{32}$/.test(key) || !reason?.trim()) {
      throw new UserError(`the waiver of ${key} needs the 32-digit key from the failure message, and a reason`);
    }
  }
  const gate = slots.extract({
    expectations: expect.map((expectation) => expectation._spec),
    reasonField,
    advisory,
    waivers: waivers.length > 0 ? Object.fromEntries(waivers.map(({ key, reason }) => [key, reason])) : undefined,
  });
  for (const expectation of gate.expectations) {
    checkExpectation(expectation, deferred);
    checkExpected(expectation, request, deferred);
  }
  return gate;
}
