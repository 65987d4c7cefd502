"""Text, records, tables, frames and downloads."""

from psymeter.files.records import Record, suggest, validate
from psymeter.files.text import MAX_TEXT_BYTES, MEGABYTE, check_file, data_folder, read_text, read_toml, write_whole

__all__ = [
    "MAX_TEXT_BYTES",
    "MEGABYTE",
    "Record",
    "check_file",
    "data_folder",
    "read_text",
    "read_toml",
    "suggest",
    "validate",
    "write_whole",
]
