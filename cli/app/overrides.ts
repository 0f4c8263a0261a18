import type { AnswerSettings, FallbackSpec } from '../../core/contracts/answer-settings';
import type { Entry } from '../../core/contracts/assembly';
import { withoutCheaper } from '../../core/contracts/savings';
import { escapeSlots } from '../../core/contracts/slots';
import { adjusted, namedEndpoint } from '../../core/engine/local/endpoint';
import { fixedModelOf } from '../../core/providers/endpoints/endpoint';
import { withModel } from '../../core/request/with-model';
import { answerSettingsOf } from '../answer-settings';
import type { AnswerFlags } from '../batch-options';
import { endpointSettingsOf } from '../endpoint';
import type { EndpointFlags } from '../options';

/** Points an entry at the endpoint and models that the flags name. Another host never gets the construct's own key. */
export function withOverrides(entry: Entry, flags: EndpointFlags & AnswerFlags & { sample?: boolean }): Entry {
  const settings = endpointSettingsOf(flags.sample ? { baseUrl: 'https://sample.invalid' } : flags);
  const named = namedEndpoint(settings);
  const target = {
    endpoint: adjusted(named ?? entry.spec.endpoint, settings),
    properties: withModel(entry.spec.properties, flags.model && escapeSlots(flags.model)),
  };
  // Whoever names an endpoint wants nothing sent to another.
  const isReachable = ({ endpoint }: FallbackSpec): boolean => (endpoint ? !named : !fixedModelOf(target.endpoint));
  const answerSettings = (declared: AnswerSettings): AnswerSettings => {
    const reachable = declared.fallbacks?.filter(isReachable);
    const given = { ...flags, fallbackModel: flags.fallbackModel?.map(escapeSlots) };
    return answerSettingsOf(given, { ...declared, fallbacks: flags.sample ? undefined : reachable });
  };
  if (entry.kind === 'completion')
    return { ...entry, spec: { ...entry.spec, ...target, ...answerSettings(entry.spec) } };
  const { run } = entry.spec;
  const cheaper = run.savings?.cheaper;
  const keepsCheaper = !cheaper || (isReachable(cheaper) && cheaper.model !== flags.model);
  const savings = flags.sample ? undefined : keepsCheaper ? run.savings : withoutCheaper(run.savings);
  return { ...entry, spec: { ...entry.spec, ...target, run: { ...run, ...answerSettings(run), savings } } };
}
