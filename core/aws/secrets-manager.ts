// Importing this module on demand, rather than the SDK itself, lets the bundler drop the SDK's other commands.
export { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
