import { readFileSync } from 'node:fs';
import type { EndpointSettings } from '../core/engine/local/endpoint';
import { mapValues } from '../core/json';
import type { EndpointFlags } from './options';

export function endpointSettingsOf(flags: EndpointFlags): EndpointSettings {
  const { apiKeyEnv, proxyAuthEnv, headerEnv, caBundle } = flags;
  return {
    ...flags,
    server: flags.openai ? 'openai' : flags.server,
    apiKey: apiKeyEnv ? { variable: apiKeyEnv } : undefined,
    proxyAuth: proxyAuthEnv ? { variable: proxyAuthEnv } : undefined,
    headers: flags.header,
    secretHeaders: headerEnv && mapValues(headerEnv, (variable) => ({ variable })),
    caBundle: caBundle && readFileSync(caBundle, 'utf8'),
    nameOf: (setting) =>
      setting === 'proxyAuth' ? '--proxy-auth-env' : `--${setting.replace(/[A-Z]/g, '-$&').toLowerCase()}`,
  };
}
