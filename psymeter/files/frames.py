"""Data frames as CSV and JSON: unrounded, with missing values empty and text kept as text."""

import json
import math
from typing import TYPE_CHECKING, Any

from psymeter.core.text import spreadsheet_safe

if TYPE_CHECKING:
    import pandas as pd


def to_csv(frame: "pd.DataFrame", *, header: bool = True) -> str:
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].map(_safe_cell))
    safe.columns = [spreadsheet_safe(str(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def to_json(frame: "pd.DataFrame") -> str:
    records = [{name: _json_cell(value) for name, value in row.items()} for row in frame.to_dict("records")]
    return json.dumps(records, indent=1)


def _safe_cell(value: Any) -> Any:
    return spreadsheet_safe(value) if isinstance(value, str) else value


def _json_cell(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
