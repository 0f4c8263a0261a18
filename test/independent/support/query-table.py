"""Reads result files with the columns that a Glue table declares, and says how DuckDB finds them by itself."""

import json
import sys

import duckdb

pattern, columns = sys.argv[1], json.loads(sys.argv[2])
TYPES = {"string": "VARCHAR", "bigint": "BIGINT", "double": "DOUBLE", "boolean": "BOOLEAN"}


def duck_type(glue_type):
    return duck_type(glue_type[6:-1]) + "[]" if glue_type.startswith("array<") else TYPES[glue_type]


declared = {column["Name"]: duck_type(column["Type"]) for column in columns}
if pattern.endswith(".parquet"):
    found = table = duckdb.read_parquet(pattern, hive_partitioning=False)
else:
    found = duckdb.read_json(pattern, hive_partitioning=False)
    table = duckdb.read_json(pattern, columns=declared, hive_partitioning=False)
rows = [dict(zip(table.columns, row)) for row in table.fetchall()]
print(json.dumps({"declared": declared, "found": dict(zip(found.columns, map(str, found.types))), "rows": rows}))
