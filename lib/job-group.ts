import { CustomResource, Duration, Lazy, Stack } from 'aws-cdk-lib';
import type * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { GROUP_OUTPUTS, GROUP_RESOURCE_TYPE, type GroupSpec, type Member } from '../core/contracts/group';
import { type MetricName, metricsName } from '../core/contracts/metrics';
import { RESOURCE_VERSION, templateJson } from '../core/contracts/resource';
import { UserError } from '../core/errors';
import { GROUP_KEYS, groupRoot, JOBS_PREFIX } from '../core/storage/layout';
import type { Budget } from './budget';
import type { InfrastructureOptions } from './infrastructure-options';
import { ledgerName } from './private/declaration';
import { JobHost } from './private/job/host';
import { metricOf } from './private/job/metrics';
import { addDashboard, addErrorsAlarm, widgetOfJobs } from './private/job/monitoring';
import { policyErrors } from './private/job/policy-size';
import { answersBucket, connectionsOf } from './private/resources';
import { StackOutputs } from './private/stack-outputs';
import { withConstructPath } from './private/validation';

/** What a group's prompts may take of a template's 1 MB. Those of later jobs travel as assets. */
const MAX_INLINE_BYTES = 200_000;
const SHARED_OPTIONS = [
  'role',
  'memorySize',
  'logRetention',
  'removalPolicy',
  'vpc',
  'vpcSubnets',
  'securityGroups',
] as const;

/** Properties of a `JobGroup`. */
export interface JobGroupProps extends InfrastructureOptions {
  /**
   * The most that all of the group's jobs together may spend in a calendar month, in UTC.
   * @default - no limit
   */
  readonly monthlyBudget?: Budget;

  /**
   * A topic to notify when an alarm of the group or of one of its jobs fires. A job may name another.
   * @default - nobody
   */
  readonly alarmTopic?: sns.ITopic;

  /**
   * Whether to add one CloudWatch dashboard for all of the group's jobs.
   * @default true
   */
  readonly dashboard?: boolean;

  /**
   * The name under which the group's spend is stored and its metrics are published. A deploy that changes it
   * stops, unless you have copied the group's files.
   * @default - the construct's path
   */
  readonly name?: string;
}

/**
 * Lets many jobs in one stack share a function, roles, a bucket, a state machine and a monthly budget.
 *
 * Its jobs trust each other: each runs with the permissions of all, and whoever may start one may start any.
 */
export class JobGroup extends Construct implements iam.IGrantable, ec2.IConnectable {
  /** Runs the job that the field `job` of its input names. */
  public readonly stateMachine: sfn.IStateMachine;
  /** Where its jobs store their results and answers, unless they name a bucket of their own. */
  public readonly bucket: s3.IBucket;
  /** The role that calls the models and reads the datasets. */
  public readonly role: iam.IRole;
  public readonly grantPrincipal: iam.IPrincipal;
  /** The logs of the group's function. They hold no prompts or answers. */
  public readonly logGroup: logs.ILogGroup;
  /** For a function that keeps failing, as its jobs then cannot report their own failures. */
  public readonly alarms: cloudwatch.IAlarm[];

  /** @internal */
  public readonly _props: JobGroupProps;
  /** @internal */
  public readonly _host: JobHost;
  /** @internal */
  public readonly _root: string;
  /** @internal */
  public readonly _resource: CustomResource;

  private readonly groupName: string;
  private readonly members: Member[] = [];
  private inlineBytes = 0;

  public constructor(scope: Construct, id: string, props: JobGroupProps = {}) {
    super(scope, id);
    const name = withConstructPath(this, () => ledgerName(this, props));
    this.groupName = metricsName(name);
    this._props = props;
    this._root = groupRoot(name);
    const host = new JobHost(this, props, {
      isGroup: true,
      environment: { ROOT: this._root, GROUP_NAME: this.groupName },
    });
    this._host = host;
    this.stateMachine = host.stateMachine;
    this.bucket = host.bucket;
    this.role = host.function.role as iam.IRole;
    this.grantPrincipal = this.role;
    this.logGroup = host.function.logGroup;
    host.grantStore(this.bucket, this._root);
    host.grantStore(this.bucket, JOBS_PREFIX);
    host.addHousekeeping();
    this.node.addValidation({ validate: () => policyErrors(this.role, host.executionsPolicy) });

    const produce = (): GroupSpec => ({
      name,
      stateMachine: host.stateMachine.stateMachineArn,
      jobs: this.members,
      monthlyBudget: props.monthlyBudget?._limits ?? {},
    });
    this._resource = new CustomResource(this, 'Resource', {
      resourceType: GROUP_RESOURCE_TYPE,
      serviceToken: host.function.functionArn,
      serviceTimeout: Duration.minutes(5),
      properties: {
        Version: RESOURCE_VERSION,
        Bucket: this.bucket.bucketName,
        Settings: Stack.of(this).toJsonString(Lazy.uncachedAny({ produce })),
      },
    });
    this._resource.node.addDependency(host.stateMachine, host.executionsPolicy, host.triggers);

    this.alarms = [withConstructPath(this, () => addErrorsAlarm(this, host.function, props.alarmTopic))];
    if (props.dashboard ?? true) addDashboard(this, this.metric.bind(this)).addWidgets(widgetOfJobs(this.logGroup));
    StackOutputs.of(this).add(this, {
      [GROUP_OUTPUTS.stateMachine]: this.stateMachine.stateMachineArn,
      [GROUP_OUTPUTS.jobs]: this.bucket.s3UrlForObject(this._root + GROUP_KEYS.deployed),
    });
  }

  /** The network connections of the group's function. It needs a `vpc`. */
  public get connections(): ec2.Connections {
    return connectionsOf(this, this._host.function);
  }

  /** US dollars of all the group's jobs, where their models' prices are known. */
  public metricCost(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('Usd', props);
  }

  /** Runs of any of the group's jobs that failed, were rejected, ran out of budget or were stopped. */
  public metricFailedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('FailedRuns', props);
  }

  /**
   * Adds a job, and returns its bucket.
   * @internal
   */
  public _add(job: Construct, name: string, root: string, options: InfrastructureOptions): s3.IBucket {
    const stack = Stack.of(this);
    if (Stack.of(job) !== stack)
      throw new UserError(
        `its group is in the stack ${stack.node.path}; declare the job there, or give this stack a group`,
      );
    const shared = [...SHARED_OPTIONS, ...(options.bucket ? [] : (['encryptionKey'] as const))];
    const misplaced = shared.filter((option) => options[option] !== undefined);
    if (misplaced.length > 0)
      throw new UserError(`a group's jobs share ${misplaced.join(' and ')}; set that on ${this.node.path} instead`);
    const namesake = this.members.find((member) => member.name === name);
    if (namesake)
      throw new UserError(`the group's job ${namesake.id} also goes by ${name}; give one of them another name`);

    const bucket = options.bucket && answersBucket(job, options);
    if (bucket) this._host.grantStore(bucket, root);
    const id = job.node.path.slice(stack.node.path.length).replace(/[^A-Za-z0-9]/g, '');
    this.members.push({ name, id, root, bucket: bucket?.bucketName });
    return bucket ?? this.bucket;
  }

  /**
   * Says whether the template has room for a job's properties, and if so counts them.
   * @internal
   */
  public _takesInline(properties: object): boolean {
    const total = this.inlineBytes + templateJson(properties).length;
    if (total <= MAX_INLINE_BYTES) this.inlineBytes = total;
    return total <= MAX_INLINE_BYTES;
  }

  private metric(name: MetricName, props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return metricOf(this, { Group: this.groupName }, name, props);
  }
}
