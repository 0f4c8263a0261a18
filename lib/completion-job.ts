import { Annotations, CustomResource, Duration, Stack } from 'aws-cdk-lib';
import type * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { JOB_OUTPUTS } from '../core/contracts/job';
import { metricsName } from '../core/contracts/metrics';
import { RESOURCE_VERSION, templateJson } from '../core/contracts/resource';
import { templatesOfJob } from '../core/contracts/variables';
import { JOB_KEYS, jobRoot, RUNS_PREFIX } from '../core/storage/layout';
import { CompletionJobBase, type ICompletionJob } from './completion-job-base';
import type { CompletionJobProps } from './completion-job-props';
import type { JobGroup } from './job-group';
import { ledgerName } from './private/declaration';
import { allow, grantPrefix } from './private/grants';
import { checkJob } from './private/job/checks';
import { JobHost } from './private/job/host';
import { expireAfter } from './private/job/lifecycle';
import { metricOf } from './private/job/metrics';
import { addAlarms, addDashboard } from './private/job/monitoring';
import { jobSpecOf } from './private/job/spec';
import { addTriggers } from './private/job/triggers';
import { markAsOurs } from './private/ownership';
import { requestProperties, slotProperties } from './private/resource-properties';
import { connectionsOf } from './private/resources';
import { Slots } from './private/slots';
import { StackOutputs } from './private/stack-outputs';
import { onSynth, writeAssemblyEntry } from './private/synth';
import { withConstructPath } from './private/validation';

/** Where a deployed job is. */
export interface CompletionJobAttributes {
  /** The job's `name`, or else its construct path, such as `Shop/Triage`. */
  readonly name: string;
  /** The ARN of its state machine. */
  readonly stateMachineArn: string;
  /** Its bucket. Import an encrypted one with its key, so that grants cover the key. */
  readonly bucket: s3.IBucket;
  /**
   * Whether it is in a `JobGroup`.
   * @default false
   */
  readonly inGroup?: boolean;
}

/**
 * Asks a model whenever it is started: once, or once per row of a dataset.
 *
 * It fills the provider's quota, keeps to its budget, gives every row a result, and never pays twice for an answer.
 */
export class CompletionJob extends CompletionJobBase implements iam.IGrantable, ec2.IConnectable {
  /** Refers to a job that another app deploys, to start it, read its results or watch it. */
  public static fromAttributes(scope: Construct, id: string, attributes: CompletionJobAttributes): ICompletionJob {
    return new ImportedJob(scope, id, attributes);
  }

  public readonly jobName: string;
  public readonly stateMachine: sfn.IStateMachine;
  public readonly inGroup: boolean;
  public readonly bucket: s3.IBucket;
  public readonly prefix: string;
  public readonly definition?: Record<string, any>;
  /** The role that calls the model and reads the dataset. */
  public readonly role: iam.IRole;
  public readonly grantPrincipal: iam.IPrincipal;
  /** The logs of the job's function. They hold no prompts or answers. */
  public readonly logGroup: logs.ILogGroup;
  /** For a failed run and, with a schedule, for a run that never came. */
  public readonly alarms: cloudwatch.IAlarm[];

  private readonly host: JobHost;
  private readonly group?: JobGroup;

  public constructor(scope: Construct, id: string, props: CompletionJobProps) {
    super(scope, id);
    markAsOurs(this);
    const name = withConstructPath(this, () => ledgerName(this, props));
    this.jobName = metricsName(name);
    this.prefix = jobRoot(name);
    const { group } = props;
    this.group = group;
    this.inGroup = group !== undefined;
    const host = group?._host ?? this.ownHost(props);
    this.host = host;
    this.bucket = group
      ? withConstructPath(this, () => group._add(this, this.jobName, this.prefix, props))
      : host.bucket;
    this.stateMachine = host.stateMachine;
    this.role = host.function.role as iam.IRole;
    this.grantPrincipal = this.role;
    this.logGroup = host.function.logGroup;

    const slots = new Slots(this);
    const { spec, declaration } = withConstructPath(this, () =>
      jobSpecOf(this, props, slots, host.worker, this.bucket),
    );
    withConstructPath(this, () => checkJob(props, spec, declaration.request, this.bucket));
    this.definition = { spec, request: declaration.request };
    if (props.retention && !props.bucket && !group?._props.bucket)
      expireAfter(props.retention, this.bucket as s3.Bucket, this.prefix);

    // A resource cannot change its function, so a job that joins a group needs another.
    const resource = new CustomResource(this, group ? 'Member' : 'Resource', {
      resourceType: 'Custom::CompletionJob',
      serviceToken: host.function.functionArn,
      serviceTimeout: Duration.minutes(5),
      properties: {
        Version: RESOURCE_VERSION,
        Bucket: this.bucket.bucketName,
        StateMachine: this.stateMachine.stateMachineArn,
        ...requestProperties(this, { ...spec, sensitive: group && !group._takesInline(spec.properties) }, host.worker),
        Settings: templateJson({ ...spec, properties: undefined }),
        ...slotProperties(slots),
      },
    });
    resource.node.addDependency(...(group ? [group._resource] : [host.stateMachine, host.executionsPolicy]));

    // Nothing may start a run before the resource has stored the spec.
    const triggers = addTriggers(this, props, host);
    const { schedule, enabled = true, alarmTopic = group?._props.alarmTopic } = props;
    const isScheduled = schedule !== undefined && enabled;
    this.alarms = props.alarms === false ? [] : withConstructPath(this, () => addAlarms(this, isScheduled, alarmTopic));
    for (const dependent of [triggers, ...this.alarms]) dependent.node.addDependency(resource);
    if (props.dashboard && !group) this.addDashboard();
    if (!group) this.addOutputs();

    const source = props.dataset?._source;
    const localDataset = source && 'path' in source ? source.path : undefined;
    if (localDataset && !/\.parquet$/i.test(localDataset) && templatesOfJob(spec).properties.attaches) {
      Annotations.of(this).addWarningV2(
        'cdk-chat-completions:attachBesideAsset',
        'An asset is uploaded alone, so the deployed job can attach only URLs; for files, put them in S3 and use Dataset.fromBucket',
      );
    }
    onSynth(this, () =>
      writeAssemblyEntry(this, {
        kind: 'job',
        spec,
        localDataset,
        slots: slots.sources(),
        warnings: declaration.warnings,
      }),
    );
  }

  /** The network connections of the job's function. It needs a `vpc`. */
  public get connections(): ec2.Connections {
    return connectionsOf(this, this.host.function);
  }

  /** Allows all that the commands `start`, `status`, `results` and `stop` do, which includes reading the job's rows. */
  public grantOperate(grantee: iam.IGrantable): iam.Grant {
    const start = this.grantStart(grantee);
    const { group } = this;
    return (group ? start.combine(grantPrefix(grantee, group.bucket, group._root, ['s3:GetObject'])) : start)
      .combine(allow(grantee, ['cloudformation:DescribeStacks'], [Stack.of(this).stackId]))
      .combine(grantPrefix(grantee, this.bucket, this.prefix, ['s3:GetObject']))
      .combine(grantPrefix(grantee, this.bucket, `${this.prefix}${RUNS_PREFIX}*/stop-`, ['s3:PutObject']));
  }

  private addDashboard(): void {
    addDashboard(this, (name, props) =>
      name === 'FailedRuns' ? this.metricFailedRuns(props) : metricOf(this, { Job: this.jobName }, name, props),
    );
  }

  private addOutputs(): void {
    StackOutputs.of(this).add(this, {
      [JOB_OUTPUTS.stateMachine]: this.stateMachine.stateMachineArn,
      [JOB_OUTPUTS.results]: this.resultsAddress,
      [JOB_OUTPUTS.latest]: this.bucket.s3UrlForObject(this.prefix + JOB_KEYS.latest),
    });
  }

  private ownHost(props: CompletionJobProps): JobHost {
    const environment = { ROOT: this.prefix, METRICS_NAME: this.jobName };
    const host = new JobHost(this, props, { isGroup: false, environment });
    host.grantStore(host.bucket, this.prefix);
    return host;
  }
}

class ImportedJob extends CompletionJobBase {
  public readonly jobName: string;
  public readonly stateMachine: sfn.IStateMachine;
  public readonly inGroup: boolean;
  public readonly bucket: s3.IBucket;
  public readonly prefix: string;
  public readonly definition = undefined;

  public constructor(scope: Construct, id: string, attributes: CompletionJobAttributes) {
    super(scope, id);
    const name = withConstructPath(this, () => ledgerName(this, attributes));
    this.jobName = metricsName(name);
    this.stateMachine = sfn.StateMachine.fromStateMachineArn(this, 'StateMachine', attributes.stateMachineArn);
    this.inGroup = attributes.inGroup ?? false;
    this.bucket = attributes.bucket;
    this.prefix = jobRoot(name);
  }
}
