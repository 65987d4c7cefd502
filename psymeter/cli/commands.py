"""Where commands register, and how `--help` groups them by what a user has come to do."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup

from psymeter.core.registry import load_plugin

FunctionT = TypeVar("FunctionT", bound=Callable[..., None])

SUMMARY_WIDTH = 60

_Plugins = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.py", help="A file of benchmarks, back ends or verdict rules.")
]


class Purpose(StrEnum):
    GATHER = "Gather replies"
    READ = "Read the results"
    TRUST = "Learn whether they mean anything"
    DECIDE = "Decide"
    EXPLAIN = "Explain"
    INSTRUMENTS = "Instruments and people"
    KEEP = "Keep studies"


_purposes: dict[str, Purpose] = {}


class _Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for purpose in Purpose:
            names = sorted(name for name in self.commands if _purposes.get(name, Purpose.KEEP) is purpose)
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(SUMMARY_WIDTH)) for name in names]
            with formatter.section(purpose.value):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Program,
    help="Give questionnaires and dialogue benchmarks to language models, and learn whether the scores mean anything.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def command(purpose: Purpose) -> Callable[[FunctionT], FunctionT]:
    """Make a function a command, named like it."""

    def register(function: FunctionT) -> FunctionT:
        name = function.__name__.replace("_", "-")
        _purposes[name] = purpose
        app.command(name)(_with_plugins(function))
        return function

    return register


def add_group(group: typer.Typer, name: str, purpose: Purpose) -> None:
    _purposes[name] = purpose
    app.add_typer(group, name=name)


def _with_plugins(function: Callable[..., None]) -> Callable[..., None]:
    """Every command takes --plugin, because a stored study never runs the code that it names."""

    @wraps(function)
    def run(*, plugin: list[Path] | None, **flags: Any) -> None:
        for path in plugin or ():
            load_plugin(path)
        function(**flags)

    signature = inspect.signature(function)
    flag = inspect.Parameter("plugin", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Plugins)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), flag])  # type: ignore[attr-defined]
    run.__annotations__ = function.__annotations__ | {"plugin": _Plugins}
    return run
