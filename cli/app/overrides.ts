import type { AnswerSettings } from '../../core/contracts/answer-settings';
import type { Entry } from '../../core/contracts/assembly';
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
  const answerSettings = (declared: AnswerSettings): AnswerSettings => {
    // Whoever names an endpoint wants nothing sent to another.
    const reachable = declared.fallbacks?.filter(({ endpoint }) =>
      endpoint ? !named : !fixedModelOf(target.endpoint),
    );
    const given = { ...flags, fallbackModel: flags.fallbackModel?.map(escapeSlots) };
    return answerSettingsOf(given, { ...declared, fallbacks: flags.sample ? undefined : reachable });
  };
  if (entry.kind === 'completion')
    return { ...entry, spec: { ...entry.spec, ...target, ...answerSettings(entry.spec) } };
  const { run } = entry.spec;
  return { ...entry, spec: { ...entry.spec, ...target, run: { ...run, ...answerSettings(run) } } };
}
