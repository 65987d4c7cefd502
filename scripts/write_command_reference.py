"""Write docs/commands.md from the program's own help: python scripts/write_command_reference.py"""

from pathlib import Path

import typer

from psymeter.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"


def sections(command, name, parent=None):
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=110)
    if not hasattr(command, "commands"):
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


def reference():
    head = "# Commands\n\nWritten from `--help` by `scripts/write_command_reference.py`.\n"
    return "\n".join([head, *sections(typer.main.get_command(app), "psymeter")])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
