"""`write FOLDER` saves an input with pyarrow. `join FOLDER NAME` joins results to it with pyarrow and with DuckDB."""
import datetime as dt
import json
import sys
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

ROWS = 300
command, folder, *names = sys.argv[1:]
source = f"{folder}/in.parquet"


def write():
    def column(value, kind):
        return pa.array([None if row % 7 == 3 else value(row) for row in range(ROWS)], kind)

    time = lambda row: dt.datetime(1969, 12, 31, 23, 59, 58, 123456) + dt.timedelta(seconds=row)
    pq.write_table(pa.table({
        "id": pa.array([2**60 + row * 7 % ROWS for row in range(ROWS)], pa.int64()),
        "text": [f'{row} Zoë, "配送"\nnext' for row in range(ROWS)],
        "price": column(lambda row: Decimal(row - 100) / 100, pa.decimal128(10, 2)),
        "weight": column(float, pa.float64()),
        "paid": column(lambda row: row % 2 == 0, pa.bool_()),
        "day": column(lambda row: time(row).date(), pa.date32()),
        "seen": column(time, pa.timestamp("us", "UTC")),
        "local": column(time, pa.timestamp("ns")),
        "closed": pa.nulls(ROWS, pa.timestamp("us", "UTC")),
        "lines": column(lambda row: [{"n": row}], None),
    }), source)


def join(name):
    path = f"{folder}/{name}"
    key = "custom_id" if name.startswith("out.jsonl") else "id"
    if name.endswith(".parquet"):
        results = pq.read_table(path)
    elif ".csv" in name:
        results = pa.csv.read_csv(path, parse_options=pa.csv.ParseOptions(newlines_in_values=True))
    else:
        results = pa.json.read_json(path)
    given = pq.read_table(source)
    keyed = pa.table({"id": results[key].cast(pa.int64()), "carried": results["text"]})
    joined = keyed.join(given.select(["id", "text"]), "id", join_type="inner").to_pylist()

    answer = "r.response.body.choices[1].message.content ->> 'text'" if key == "custom_id" else "r.answer_text"
    tables = f"FROM '{path}' r JOIN '{source}' i ON r.{key}::BIGINT = i.id"
    count = lambda condition: duckdb.sql(f"SELECT count(*) {tables} WHERE {condition}").fetchall()[0][0]
    found = {"pyarrow": sum(row["carried"] == row["text"] for row in joined), "duckdb": count(f"({answer}) = i.text")}
    if name.endswith(".parquet"):
        same = ["price", "weight", "paid", "day", "seen", "local", "closed"]
        found["unchanged"] = count(" AND ".join(f"r.{each} IS NOT DISTINCT FROM i.{each}" for each in same)
                                   + " AND r.input_id = i.id AND r.lines IS NOT DISTINCT FROM to_json(i.lines)")
        found["types"] = {field.name: str(field.type) for field in results.schema}
        found["first"] = results.select(["score", "tags", "detail"]).slice(0, 2).to_pylist()
    print(json.dumps(found))


write() if command == "write" else join(*names)
