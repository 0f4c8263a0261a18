import { AWS_TIMEOUTS } from '../providers/http/aws-timeouts';

export const CLIENT_CONFIG = { maxAttempts: 6, requestHandler: AWS_TIMEOUTS };
