// What the manual's samples take for granted.
declare const Duration: typeof import('aws-cdk-lib').Duration;
declare const TimeZone: typeof import('aws-cdk-lib').TimeZone;
declare const ManualApprovalAction: typeof import('aws-cdk-lib/aws-codepipeline-actions').ManualApprovalAction;
declare const ManualApprovalStep: typeof import('aws-cdk-lib/pipelines').ManualApprovalStep;
declare const RetentionDays: typeof import('aws-cdk-lib/aws-logs').RetentionDays;
declare const ScheduleExpression: typeof import('aws-cdk-lib/aws-scheduler').ScheduleExpression;
declare const StringParameter: typeof import('aws-cdk-lib/aws-ssm').StringParameter;

declare const apiKey: import('aws-cdk-lib/aws-secretsmanager').ISecret;
declare const serviceKey: import('aws-cdk-lib/aws-secretsmanager').ISecret;
declare const bucket: import('aws-cdk-lib/aws-s3').IBucket;
declare const tickets: import('aws-cdk-lib/aws-s3').IBucket;
declare const encryptionKey: import('aws-cdk-lib/aws-kms').IKey;
declare const vpc: import('aws-cdk-lib/aws-ec2').IVpc;
declare const topic: import('aws-cdk-lib/aws-sns').ITopic;
declare const migration: import('constructs').IConstruct;
declare const endpoint: import('cdk-chat-completions').ModelEndpoint;
declare const baseUrl: string;
declare const rows: Record<string, string>[];
declare const sql: string;
declare const verdictSchema: object;
declare const properties: import('cdk-chat-completions').ChatCompletionProps['properties'];
declare const dataset: import('cdk-chat-completions').Dataset;
declare const job: import('cdk-chat-completions').CompletionJob;

declare const sourceAction: import('aws-cdk-lib/aws-codepipeline-actions').CodeStarConnectionsSourceAction;
declare const build: import('aws-cdk-lib/aws-codepipeline').Artifact;
declare const stage: import('aws-cdk-lib/aws-codepipeline').IStage;
declare const pipeline: import('aws-cdk-lib/pipelines').CodePipeline;
declare const source: import('aws-cdk-lib/pipelines').CodePipelineSource;
declare const production: import('aws-cdk-lib').Stage;
declare const staging: typeof production & { reviewJob: typeof job; urlOutput: import('aws-cdk-lib').CfnOutput };
