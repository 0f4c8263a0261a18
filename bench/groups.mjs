// What a group's scheduled jobs add to a template and to synth, over the same group with one job.
import { inTurns, measureNode, print, ROOT, scratchFolder, TINY } from './measure.mjs';

const TURNS = 5;
const app = (jobs) => `
  const cdk = require('aws-cdk-lib');
  const { Budget, CompletionJob, Dataset, JobGroup, ModelEndpoint } = require('./dist/lib');
  const app = new cdk.App();
  const stack = new cdk.Stack(app, 'Shop');
  const group = new JobGroup(stack, 'Llm', { monthlyBudget: Budget.usd(500), alarmTopic: new cdk.aws_sns.Topic(stack, 'Pager') });
  const endpoint = ModelEndpoint.openAi({ apiKey: new cdk.aws_secretsmanager.Secret(stack, 'Key') });
  const data = new cdk.aws_s3.Bucket(stack, 'Data');
  for (let index = 0; index < ${jobs}; index++) {
    new CompletionJob(stack, 'Job' + index, {
      group,
      endpoint,
      properties: { Model: 'gpt-4o-mini', MaxTokens: 99, Messages: [{ role: 'user', content: 'Question ' + index + ': {{ body }}' }] },
      dataset: Dataset.fromBucket(data, 'exports/' + index + '/'),
      budget: Budget.usd(5),
      schedule: cdk.aws_scheduler.ScheduleExpression.cron({ minute: String(index % 60), hour: '2' }),
    });
  }
  const { template, templateFullPath } = app.synth().getStackByName('Shop');
  console.log(JSON.stringify({ resources: Object.keys(template.Resources).length, templateKb: require('node:fs').statSync(templateFullPath).size / 1000 }));`;

const sizes = {};
const time = (jobs) => async () => {
  const env = { CDK_OUTDIR: scratchFolder(), CDK_VALIDATION: 'false' };
  const { wallMs, stdout } = await measureNode(['-e', app(jobs)], { cwd: ROOT, env });
  sizes[jobs] = JSON.parse(stdout);
  return wallMs;
};

const jobs = TINY ? 2 : 100;
const [oneMs, allMs] = await inTurns(TURNS, time(1), time(jobs));
print({ jobs: 1, ...sizes[1], synthMs: oneMs });
print({ jobs, ...sizes[jobs], synthMs: allMs, addedMs: allMs - oneMs });
