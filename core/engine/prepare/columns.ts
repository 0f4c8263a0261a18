import { ALL_COLUMNS, carriedColumns } from '../../contracts/templates';
import { type ColumnInfo, looseName } from '../../datasets/columns';
import { UserError } from '../../errors';
import { type JsonObject, listNames } from '../../json';
import { commonType, typeOfColumn, typeWith } from '../../results/column-types';
import { fieldOf } from '../../results/columns';
import type { ColumnType, LeftOut, PreparedRun } from '../../storage/records/prepared';
import type { RequestMaker } from './requests';
import { selectsRows } from './selected-rows';

const MAX_CARRIED = 1000;

/** Records in a prepared run what columns its rows turn out to have, so that a pause loses none. */
export class SeenColumns {
  /** Undefined where nothing depends on the columns, as hearing of them slows reading. */
  public readonly onColumn?: (column: ColumnInfo) => void;
  /** Each reading counts from the dataset's start. */
  public readonly leftOut?: LeftOut;
  private readonly carriesAll: boolean;
  private readonly declaredTypes = new Map<string, ColumnType | undefined>();

  public constructor(
    private readonly prepared: PreparedRun,
    private readonly maker: RequestMaker,
  ) {
    const { spec, shape } = prepared;
    this.carriesAll = spec.carry?.includes(ALL_COLUMNS) ?? false;
    if (this.carriesAll) shape.carriesAll = true;
    if (prepared.rows === 0) shape.carried = this.carriesAll ? [] : carriedColumns(spec);
    if (selectsRows(spec)) this.leftOut = prepared.leftOut = { unanswered: 0, filtered: 0 };
    if (prepared.rows === 0) prepared.unseenColumns = maker.reads.nullableColumns;
    if (carriedColumns(spec).length > 0 || prepared.unseenColumns?.length) this.onColumn = (column) => this.add(column);
  }

  /** It grows as the rows are read. */
  public get carried(): string[] {
    return this.prepared.shape.carried;
  }

  /** Widens the types of the carried columns to hold a row's values. */
  public addValues(values: JsonObject): void {
    const { shape } = this.prepared;
    shape.carriedTypes = shape.carried.map((name, index) => {
      const declared = this.declaredTypes.get(looseName(name));
      const [type, value] = [shape.carriedTypes?.[index] ?? declared, fieldOf(values, name)];
      // Text among numbers, such as a long integer, would be rounded if the column became one of doubles.
      if (!declared && typeof value === 'string') return commonType(type, 'string');
      return typeWith(type, value) ?? null;
    });
  }

  /** A JSON row may lack a name, but one that every row lacks is most likely misspelt. */
  public finish(): UserError | undefined {
    const { unseenColumns: unseen = [], rows, unreadable, warnings } = this.prepared;
    const { promptColumns } = this.maker;
    this.prepared.unseenColumns = undefined;
    if (unseen.length === 0 || rows === unreadable) return undefined;
    const finding = `No row has the field ${listNames(unseen)}`;
    if (rows > 1 && promptColumns.every((name) => unseen.includes(name)))
      return new UserError(`${finding}, so all would ask the same; correct the name`, { code: 'invalid_rows' });
    warnings.push(`${finding}, so it is always empty; check its spelling`);
    return undefined;
  }

  private add(column: ColumnInfo): void {
    const { name } = column;
    this.declaredTypes.set(looseName(name), typeOfColumn(column));
    const { prepared, carried } = this;
    prepared.unseenColumns = prepared.unseenColumns?.filter((each) => looseName(each) !== looseName(name));
    if (!this.carriesAll || carried.includes(name)) return;
    if (carried.push(name) > MAX_CARRIED)
      throw new UserError(`The rows have more than ${MAX_CARRIED} different columns; name those to carry`);
  }
}
