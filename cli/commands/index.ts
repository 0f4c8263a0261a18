import { Option } from 'commander';
import {
  answerOptions,
  batchApiOptions,
  budgetOptions,
  choiceOptions,
  datasetOptions,
  expectOptions,
  freshOption,
  paceOptions,
  quotaOptions,
  readOptions,
  repeatable,
  reuseOptions,
  savingsOptions,
  share,
  tickOption,
  variableOptions,
} from '../batch-options';
import { appOptions, endpointOptions, stateOption } from '../options';
import { deployedOptions, printOptions } from '../plan/options';

interface Definition {
  readonly usage: string;
  readonly summary: string;
  readonly description: string;
  readonly options: Option[];
  readonly examples: string[];
  /** Commands load on demand, which keeps `--help` quick. Each returns whether it succeeded. */
  // biome-ignore lint/suspicious/noExplicitAny: commander parses each command's own arguments and flags
  load(): Promise<(...argumentsAndFlags: any[]) => Promise<boolean>>;
}

const NO_ANSWER = 'When a reply is no answer:';

const json = (what: string): Option => new Option('--json', `print ${what} as JSON`);
const open = (): Option => new Option('--open', "show the run's report in the browser");
const junit = (): Option => new Option('--junit <file>', 'also write the results as JUnit XML');

export const COMMANDS: Definition[] = [
  {
    usage: 'run [path]',
    summary: "run an app's completions here, with no deployment",
    description:
      "Run the app's completions on this machine, chained ones in order, and print their answers. " +
      'With a construct path, run only what is under it, and what that needs.',
    options: [
      ...appOptions(),
      stateOption(),
      new Option('--sample', 'call no model; show placeholders that fit each schema'),
      new Option('--show-sensitive', 'print sensitive answers too'),
      json('the answers, keyed by construct path,'),
      junit(),
      ...grouped(NO_ANSWER, answerOptions()),
      ...grouped('Another endpoint:', endpointOptions()),
      ...grouped('For each job:', [...jobOptions(), open()]),
    ],
    examples: [
      'run --sample',
      'run Shop/Review --set Environment=prod',
      'run Shop/Triage --first 20',
      'run --base-url http://localhost:11434/v1 --model llama3.2',
    ],
    load: async () => (await import('./run')).run,
  },
  {
    usage: 'batch <dataset>',
    summary: 'run a dataset, with no CDK app',
    description:
      'Ask the model once per row of a file, a folder or stdin (-), at OPENAI_BASE_URL with OPENAI_API_KEY. ' +
      'Running it again does only what is missing.',
    options: [
      new Option(
        '--out <file>',
        "the results: .jsonl (OpenAI's Batch output), .flat.jsonl or .csv, each also as .gz; .parquet; or - for stdout",
      ),
      new Option(
        '--properties <file>',
        "the request, with {{ column }} placeholders (default: rows are in OpenAI's Batch input format)",
      ),
      new Option('--prompt <text>', 'a user message with {{ column }} placeholders, after any in --properties'),
      ...variableOptions(),
      stateOption(),
      ...reuseOptions(),
      json('the summary'),
      junit(),
      open(),
      ...grouped('Rows:', [...datasetOptions(), ...choiceOptions()]),
      ...grouped(NO_ANSWER, answerOptions()),
      ...grouped('Money:', budgetOptions()),
      ...grouped('Savings, as far as a sample of the rows proves them:', savingsOptions()),
      ...grouped('The cost in advance:', [
        new Option('--plan', 'show the requests, tokens and cost, and send nothing'),
        ...printOptions(),
      ]),
      ...grouped('Expectations:', expectOptions()),
      ...grouped('Ceilings (the pace is found without them):', paceOptions()),
      ...grouped('The Batch API of OpenAI, Azure or Bedrock:', batchApiOptions()),
      ...grouped('Another endpoint:', endpointOptions()),
    ],
    examples: [
      'batch requests.jsonl --out results.jsonl',
      "batch - --format jsonl --prompt 'Translate: {{ text }}' --model gpt-4o-mini --out - < in.jsonl",
      'batch tickets.csv --properties triage.yaml --plan',
      'batch tickets.csv --properties triage.yaml --id ticket --carry subject --out triaged.csv --budget-usd 5',
      "batch cases.csv --properties triage.yaml --expect 'team={{ expected }}' --pass-rate 90% --out cases.flat.jsonl",
    ],
    load: async () => (await import('./batch')).batch,
  },
  {
    usage: 'plan [path]',
    summary: "show what an app's completions and jobs would cost",
    description:
      'Show the requests, tokens and dollars of each completion and job, less the answers that are already held. ' +
      'It calls no model, needs no key and writes nothing.',
    options: [
      ...appOptions(),
      stateOption(),
      json('the plan, keyed by construct path,'),
      ...printOptions(),
      ...grouped('Against a deployment (with --region for its Region):', deployedOptions()),
      ...grouped('For each job:', jobOptions()),
      ...grouped(NO_ANSWER, answerOptions()),
      ...grouped("The time at a quota (default: the job's limits):", quotaOptions()),
      ...grouped('Another endpoint:', endpointOptions()),
    ],
    examples: [
      'plan',
      'plan Shop/Triage --model gpt-4.1-mini --rpm 500 --tpm 200000',
      'plan --deployed --markdown --max-usd 20 > comment.md',
    ],
    load: async () => (await import('./plan')).plan,
  },
  {
    usage: 'compare <dataset|job>',
    summary: 'compare prompts and models on the same rows',
    description:
      'Run each properties file with each model over the same rows, and show how far each agrees with the first, ' +
      'how often it passes and what it costs. For a job, the baseline is the job itself.',
    options: [
      new Option('--properties <file>', "a variant's request; repeatable").argParser(repeatable(String)),
      new Option('--model <name>', "a variant's model; repeatable").argParser(repeatable(String)),
      new Option('--field <path>', 'judge agreement on this field; repeatable').argParser(repeatable(String)),
      new Option('--min-agreement <share>', 'fail if a variant agrees on less, such as 95%').argParser(share),
      new Option('--out <file>', 'the page of differing rows (default: comparison.html in the state folder)'),
      new Option('--open', 'show the page in the browser'),
      json('the comparison'),
      new Option('--markdown', 'print the comparison as Markdown, for a pull request').conflicts('json'),
      ...variableOptions(),
      stateOption(),
      ...reuseOptions(),
      ...grouped('Rows:', [...without(datasetOptions(), '--carry'), ...choiceOptions()]),
      // A fallback's answers would count as the variant's own.
      ...grouped(NO_ANSWER, without(answerOptions(), '--fallback-model', '--fallback-price')),
      ...grouped('Money, for all variants together:', budgetOptions()),
      ...grouped('Expectations:', without(expectOptions(), '--pass-rate')),
      ...grouped('Ceilings (the pace is found without them):', paceOptions()),
      ...grouped('For a job:', [
        ...appOptions(),
        tickOption(),
        new Option('--dataset <path>', "a local file or folder in place of the job's dataset"),
        new Option('--deployed', "take the deployed job's stored answers as the baseline"),
        ...without(deployedOptions(), '--deployed'),
      ]),
      ...grouped('Another endpoint:', without(endpointOptions(), '--model')),
    ],
    examples: [
      "compare cases.csv --properties triage.yaml --model gpt-4o-mini --model gpt-4.1-nano --expect 'team={{ label }}'",
      'compare cases.csv --properties old.yaml --properties new.yaml --random 300 --markdown',
      'compare Shop/Triage --model gpt-4.1-mini --deployed --min-agreement 95%',
    ],
    load: async () => (await import('./compare')).compareCommand,
  },
  {
    usage: 'start <stack> [job]',
    summary: 'start a deployed job',
    description: 'Start a run of a deployed job. If one is under way, the new one waits for it.',
    options: [
      new Option('--follow', 'show progress until the run ends, and exit with its status'),
      ...variableOptions(),
      new Option('--key <key>', "another object or prefix under the dataset's prefix, or its s3:// address"),
      tickOption(),
      freshOption(),
      new Option('--resume <run>', 'go on with a stopped, failed or over-budget run').conflicts([
        'var',
        'varFile',
        'key',
        'tick',
        'fresh',
      ]),
      json('the execution, or with --follow the summary,'),
      ...awsOptions(),
    ],
    examples: [
      'start Shop Triage --follow',
      'start Shop Triage --tick 2027-01-31T02:00:00Z',
      'start Shop Review --var diff="$(git diff)"',
    ],
    load: async () => (await import('./start')).start,
  },
  {
    usage: 'status <stack> [job]',
    summary: "show a deployed job's runs",
    description:
      "Show a deployed job's newest run in full, and the nine before it. " +
      "For a stack with several jobs, list each with its last run and this month's spend.",
    options: [new Option('--run <run>', 'show only this run'), json('the runs'), ...awsOptions()],
    examples: ['status Shop Triage', 'status Shop Triage --json'],
    load: async () => (await import('./status')).status,
  },
  {
    usage: 'results <stack> [job]',
    summary: "fetch a deployed job's results or report",
    description: "Print the results of a deployed job's latest complete run.",
    options: [
      new Option('--run <run>', 'another run'),
      new Option('--out <file>', 'write to a file instead, in the format of its extension'),
      new Option('--failed', 'only the rows that failed or missed the gate'),
      new Option('--report', "the run's report, opened in a browser").conflicts('failed'),
      json('the summary, with where the results are,'),
      ...awsOptions(),
    ],
    examples: [
      'results Shop Triage | head',
      'results Shop Triage --out triaged.parquet',
      'results Shop Triage --report',
    ],
    load: async () => (await import('./results')).results,
  },
  {
    usage: 'stop <stack> [job]',
    summary: "stop a deployed job's run",
    description: 'Stop the run under way. It keeps the calls in flight, writes its results, and can be resumed.',
    options: [json('the run that is stopping'), ...awsOptions()],
    examples: ['stop Shop Triage'],
    load: async () => (await import('./stop')).stop,
  },
  {
    usage: 'forget [stack] [job]',
    summary: 'erase rows from all that a job has stored',
    description:
      "Remove rows' prompts, answers and carried values from every run of a job, and of the jobs that read its " +
      'results. With --state, do that for the runs on this machine.',
    options: [
      new Option('--id <id>', "a row's id, as the results give it; repeatable").argParser(repeatable(String)),
      new Option('--ids-file <file>', 'a file with an id on each line'),
      new Option('--run <run>', 'read the ids as this run named its rows, or as all did; repeatable').argParser(
        repeatable(String),
      ),
      new Option('--dry-run', 'list what would change, and change nothing'),
      new Option('--state <folder>', 'the state folder of run or batch, in place of a stack'),
      new Option('--results <file>', 'results that name the answers which release 0.1.0 stored without ids'),
      json('what was erased'),
      ...awsOptions(),
    ],
    examples: [
      'forget Shop Triage --id T-4711 --dry-run',
      'forget Shop Triage --ids-file ids.txt',
      'forget --state .chat-completions --id T-4711',
    ],
    load: async () => (await import('./forget')).forget,
  },
  {
    usage: 'provider',
    summary: 'write a provider for plain CloudFormation and SAM',
    description:
      'Write template.json and its code, ready for `sam deploy` or `aws cloudformation package`. ' +
      'Once deployed, it serves the Custom::ChatCompletion resources of other stacks.',
    options: [new Option('--out <dir>', 'the folder to write to').makeOptionMandatory()],
    examples: ['provider --out provider'],
    load: async () => (await import('./provider')).provider,
  },
];

function jobOptions(): Option[] {
  return [
    ...choiceOptions(),
    ...variableOptions(),
    ...reuseOptions(),
    tickOption(),
    new Option('--dataset <path>', "a local file or folder in place of the job's dataset"),
    ...readOptions(),
    ...budgetOptions(),
  ];
}

function awsOptions(): Option[] {
  return [
    new Option('--region <region>', "the stack's Region"),
    new Option('--profile <profile>', 'the AWS profile to use'),
  ];
}

function without(options: Option[], ...flags: string[]): Option[] {
  return options.filter(({ long = '' }) => !flags.includes(long));
}

function grouped(heading: string, options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(heading));
}
