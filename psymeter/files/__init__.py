"""Text, records, tables, frames and downloads."""

from psymeter.files.nested import parse_json, read_json_lines, read_json_values, read_toml
from psymeter.files.records import Record, suggest, validate
from psymeter.files.text import MAX_TEXT_BYTES, MEGABYTE, check_file, data_folder, read_text, write_whole

__all__ = [
    "MAX_TEXT_BYTES",
    "MEGABYTE",
    "Record",
    "check_file",
    "data_folder",
    "parse_json",
    "read_json_lines",
    "read_json_values",
    "read_text",
    "read_toml",
    "suggest",
    "validate",
    "write_whole",
]
