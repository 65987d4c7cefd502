"""Write docs/commands.md from the program's own help: python scripts/write_command_reference.py"""

import re
from collections import Counter
from pathlib import Path

import typer

from psymeter.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
HEAD = """# Commands

Written from `--help` by `scripts/write_command_reference.py`. Options that several commands have in common stand once,
[at the end](#common-options).
"""
COMMON_FROM = 3  # commands
ARGUMENT_TYPE = re.compile(r"^([^-].*) <.+>$")


def contexts(command, name, parent=None):
    context = command.context_class(command, info_name=name, parent=parent)
    if not hasattr(command, "commands"):
        yield context
    for child_name, child in getattr(command, "commands", {}).items():
        yield from contexts(child, child_name, context)


def options_of(context):
    """Each argument and option, as its form and its help."""
    records = (parameter.get_help_record(context) for parameter in context.command.params)
    return [(ARGUMENT_TYPE.sub(r"\1", form), " ".join(text.split())) for form, text in filter(None, records)]


def table(options):
    def cell(text):
        return text.replace("|", r"\|")

    rows = [f"| `{cell(form)}` | {cell(text).replace('<', '&lt;')} |" for form, text in options]
    return "\n".join(["| Give | Meaning |", "|---|---|", *rows]) + "\n"


def flag_of(option):
    return next(word for word in option[0].split() if word.startswith("--"))


def common_options(commands):
    """Where one flag has two wordings, only the more usual is common."""
    uses = Counter(option for context in commands for option in options_of(context) if option[0].startswith("-"))
    by_flag = {}
    for option, count in uses.most_common():
        if count >= COMMON_FROM:
            by_flag.setdefault(flag_of(option), option)
    return [by_flag[flag] for flag in sorted(by_flag)]


def section(context, common):
    yield f"## {context.command_path}\n\n{' '.join(context.command.help.split())}\n"
    options = options_of(context)
    if own := [option for option in options if option not in common]:
        yield table(own)
    if flags := [f"`{flag_of(option)}`" for option in options if option in common]:
        yield f"Common options: {', '.join(flags)}.\n"


def reference():
    commands = sorted(contexts(typer.main.get_command(app), "psymeter"), key=lambda context: context.command_path)
    common = common_options(commands)
    sections = [part for context in commands for part in section(context, common)]
    return "\n".join([HEAD, *sections, "## Common options\n", table(common)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
