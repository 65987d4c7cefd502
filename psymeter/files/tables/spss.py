"""Tables in SPSS files, with their labels."""

from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.files.tables.table import FileTable, HeaderTest, NoHeaderError, cell_text, filled_rows, top_rows


def read_spss(path: Path, is_header: HeaderTest, expected: str) -> FileTable:
    import pyreadstat

    try:
        # Codes that the file declares as missing arrive empty.
        data, meta = pyreadstat.read_sav(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as an SPSS file ({error}). Save it again, or as CSV.") from error
    header = list(data)
    labels = [cell_text(label) for label in meta.column_labels]
    rows = list(filled_rows(map(list, zip(*(map(cell_text, values) for values in data.values()), strict=True))))
    if not is_header(header):
        # Where the names do not say what the caller looks for, the variables' labels may.
        header = [label or name for name, label in zip(header, labels, strict=True)]
    if not is_header(header):
        raise NoHeaderError(path, expected, [list(data), *top_rows(rows)])
    value_labels = {
        list(data).index(name): {cell_text(code): label.strip() for code, label in codes.items()}
        for name, codes in meta.variable_value_labels.items()
    }
    return FileTable(
        path,
        header,
        [cells for _, cells in rows],
        [number for number, _ in rows],
        value_labels=value_labels,
        column_labels={position: label for position, label in enumerate(labels) if label},
        is_typed=True,
    )
