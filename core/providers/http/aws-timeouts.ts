/** For an AWS client's `requestHandler`. By default the SDK waits for ever on a silent connection. */
export const AWS_TIMEOUTS = { connectionTimeout: 5000, socketTimeout: 30_000 };
