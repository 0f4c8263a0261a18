#!/usr/bin/env node
import { main } from '../cli/commands/main';

// The SDK is bundled, so its notice about Node versions that later releases of it need does not concern users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
process.exitCode = await main(process.argv);
