"""The results in formats for other programs. Both are streamed, and replace their file whole or not at all."""

import json
from itertools import islice
from pathlib import Path

from cupola.batch.store import Store
from cupola.export.tables import result_columns, result_rows
from cupola.io.writing import replacing

ROW_GROUP = 5000
OUTLINES_FORMAT = 1


def export_parquet(store: Store, file: Path) -> int:
    """The results table, with null for an empty cell. Returns the number of rows."""
    import pyarrow
    import pyarrow.parquet

    types = {str: pyarrow.string(), float: pyarrow.float64(), int: pyarrow.int64(), bool: pyarrow.bool_()}
    schema = pyarrow.schema({name: types[kind] for name, kind in result_columns(store).items()})
    rows, count = ({name: cell for name, cell in row.items() if cell != ""} for row in result_rows(store)), 0
    with replacing(file) as partial, pyarrow.parquet.ParquetWriter(partial, schema) as writer:
        while group := list(islice(rows, ROW_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
            count += len(group)
    return count


def export_outlines(store: Store, file: Path) -> int:
    """The outlines in force of every `ok` photograph. Returns how many."""
    count = 0
    with replacing(file) as partial, partial.open("w", encoding="utf-8") as out:
        out.write(f'{{"format": {OUTLINES_FORMAT}, "photographs": [')
        for record in store.records(status="ok"):
            outlines, size = record.analysis.outlines, record.analysis.size
            if outlines and size:
                item = {
                    "path": record.analysis.path,
                    "width": size[0],
                    "height": size[1],
                    "corrected": record.summary.corrected,
                    "disc": outlines.disc.round(2).tolist(),
                    "cup": outlines.cup.round(2).tolist(),
                }
                out.write(f"{',' * bool(count)}\n{json.dumps(item, separators=(',', ':'))}")
                count += 1
        out.write("\n]}\n")
    return count
