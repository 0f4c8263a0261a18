import { Stack } from 'aws-cdk-lib';
import * as glue from 'aws-cdk-lib/aws-glue';
import type { Construct } from 'constructs';
import type { JobSpec } from '../../../core/contracts/job';
import { slotsIn } from '../../../core/contracts/slots';
import { runSpecOf } from '../../../core/contracts/variables';
import { UserError } from '../../../core/errors';
import { listNames } from '../../../core/json';
import type { ChatRequest } from '../../../core/request/schema';
import { itemTypeOf } from '../../../core/results/column-types';
import { freeNames, resultTable } from '../../../core/results/columns';
import { declaredShape } from '../../../core/results/shape';
import type { ColumnType } from '../../../core/storage/records/prepared';
import type { GlueTableOptions } from '../../glue-table';
import { definitionOf } from './definition';
import { earlierJobOf } from './workflow';

/** Athena reads JSON in a column of strings as its text. */
const GLUE_TYPES: Partial<Record<ColumnType, string>> = { integer: 'bigint', number: 'double', boolean: 'boolean' };

const STORAGE = {
  json: {
    inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
    outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
    serdeInfo: { serializationLibrary: 'org.openx.data.jsonserde.JsonSerDe' },
  },
  parquet: {
    inputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat',
    outputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat',
    serdeInfo: { serializationLibrary: 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe' },
  },
};

type Job = Construct & { readonly definition?: object; readonly resultsAddress: string };

/** Only the day is a partition: Athena can project no run's id, unless every query names one. */
export function glueTableOf(job: Job, options: GlueTableOptions): glue.CfnTable {
  const { spec, request } = definitionOf(job) ?? {};
  if (!spec || !request)
    throw new UserError("an imported job's columns are not known; add its table where it is declared");
  const { resultsAddress } = job;
  const { database, tableName = spec.name.toLowerCase().replace(/[^a-z\d]+/g, '_') } = options;
  if (typeof database !== 'string') throw new UserError('database is a name; for a CfnDatabase, give its ref');
  if (!/^(flat|parquet)/.test(spec.resultFormat)) {
    throw new UserError(
      "Athena reads no line break in a CSV value, and OpenAI's format has no columns; set resultFormat to FLAT, FLAT_GZ or PARQUET",
    );
  }
  const classification = spec.resultFormat === 'parquet' ? 'parquet' : 'json';
  const columns = columnsOf(spec, request, options.carriedTypes);
  const [day] = freeNames(
    ['day'],
    'run_',
    columns.map(({ name }) => name),
  ) as [string];
  const count = job.node.children.filter(({ node }) => node.id.startsWith('GlueTable')).length;
  return new glue.CfnTable(job, `GlueTable${count || ''}`, {
    catalogId: Stack.of(job).account,
    databaseName: database,
    tableInput: {
      name: tableName,
      tableType: 'EXTERNAL_TABLE',
      partitionKeys: [{ name: day, type: 'string' }],
      storageDescriptor: { location: resultsAddress, columns, ...STORAGE[classification] },
      parameters: {
        classification,
        'projection.enabled': 'true',
        [`projection.${day}.type`]: 'date',
        [`projection.${day}.format`]: 'yyyy-MM-dd',
        [`projection.${day}.range`]: '2020-01-01,NOW+1DAYS',
        'storage.location.template': `${resultsAddress}day=\${${day}}/`,
      },
    },
  });
}

function columnsOf(
  spec: JobSpec,
  request: ChatRequest,
  stated: Record<string, string> = {},
): { name: string; type: string }[] {
  if (slotsIn([request.response_format, spec.run.carry]).length > 0)
    throw new UserError("a table's columns are fixed at synth, so the schema and carry can hold no deploy-time value");
  const shape = declaredShape(runSpecOf(spec, {}), request, Object.keys(stated));
  const stray = Object.keys(stated).filter((name) => !shape.carried.includes(name));
  if (stray.length > 0)
    throw new UserError(`carriedTypes names ${listNames(stray)}, which the job does not carry; add it to carry`);
  const inherited = typesOfEarlierJob(spec);
  const { names, types, carriedNames } = resultTable(shape);
  return names.map((name, index) => {
    const carried = shape.carried[carriedNames.indexOf(name)];
    const own =
      carried === undefined ? undefined : Object.hasOwn(stated, carried) ? stated[carried] : inherited.get(carried);
    return { name: name.toLowerCase(), type: own ?? glueType(types[index] as ColumnType) };
  });
}

/** A carried list is stored as JSON, so only plain values keep their types. */
function typesOfEarlierJob(spec: JobSpec): Map<string, string | undefined> {
  const earlier = earlierJobOf(spec);
  const table = earlier && resultTable(declaredShape(runSpecOf(earlier.spec, {}), earlier.request));
  return new Map(table?.names.map((name, index) => [name, GLUE_TYPES[table.types[index] as ColumnType]]));
}

function glueType(type: ColumnType): string {
  const item = itemTypeOf(type);
  return item ? `array<${glueType(item)}>` : (GLUE_TYPES[type] ?? 'string');
}
