/** Options of a Glue table over a job's results. */
export interface GlueTableOptions {
  /** The name of a Glue database that exists, such as `default` or a `CfnDatabase`'s `ref`. */
  readonly database: string;

  /**
   * The table's name.
   * @default - the job's name in lower case, with underscores, such as `shop_triage`
   */
  readonly tableName?: string;

  /**
   * Glue's types for carried columns, such as `{ stars: 'bigint' }`. With `carry: ['*']`, name each column to declare.
   * Parquet results need this for a column that is carried from Parquet, JSON or a workbook and is not text.
   * @default - `string`, or the type of the field in an earlier job's schema
   */
  readonly carriedTypes?: Record<string, string>;
}
