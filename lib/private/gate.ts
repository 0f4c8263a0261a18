import { checkedGate } from '../../core/contracts/gate';
import type { GateSpec } from '../../core/gates/gate';
import type { ChatRequest } from '../../core/request/schema';
import type { GateOptions } from '../expectation';
import type { Slots } from './slots';

/** Checks a construct's expectations against its request. Text that matches `deferred` is known only later. */
export function gateSpecOf(
  { expect = [], waivers, advisory, reasonField }: GateOptions,
  request: ChatRequest,
  slots: Slots,
  deferred: RegExp,
): GateSpec | undefined {
  const expectations = expect.map((expectation) => expectation._spec);
  const plainWaivers = waivers?.map(({ key, reason }) => ({ key, reason }));
  return checkedGate(slots.extract({ expectations, reasonField, advisory, waivers: plainWaivers }), request, deferred);
}
