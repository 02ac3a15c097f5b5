"""One row for each run: its record, and the shape and F1 of its trained and untrained trees."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bbench.metrics import METRICS, mean_shape
from bbench.records import Record
from bbench.reversal import KINDS
from bbench.summary import reading_order, trees_of

if TYPE_CHECKING:
    import pandas as pd


def rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    table = []
    for record in sorted(records, key=lambda record: (reading_order(record), record.seed)):
        row = record.model_dump(mode="json")
        for prefix, stored in (("", record.trees), ("untrained_", record.untrained_trees)):
            shape = mean_shape(trees_of(stored)) or [None] * len(METRICS)
            for name, value in zip(METRICS, shape, strict=True):
                row[prefix + name] = None if value is None else float(value)
            f1 = row.pop(f"{prefix}f1") or {}
            row |= {f"{prefix}{kind}_f1": f1.get(kind) for kind in KINDS}
        table.append(row)
    return table


def to_frame(records: Iterable[Record]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows(records))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return value


def to_csv(records: Iterable[Record]) -> str:
    return to_frame(records).map(_csv_cell).to_csv(index=False, lineterminator="\n")
