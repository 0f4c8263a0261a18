/** By default the AWS SDK waits for ever on a silent connection. */
export const CLIENT_CONFIG = { maxAttempts: 6, requestHandler: { connectionTimeout: 5000, socketTimeout: 30_000 } };
