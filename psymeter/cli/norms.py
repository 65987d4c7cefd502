"""`psymeter norms`: the groups saved with `psymeter score --save-norms`."""

from typing import Annotated

import typer

from psymeter.cli.commands import Purpose, add_group
from psymeter.cli.instruments import InstrumentArgument
from psymeter.cli.output import Format, FormatOption, print_data, print_table, say

app = typer.Typer(help="List or remove the norm groups that you saved.", no_args_is_help=True)
add_group(app, "norms", Purpose.INSTRUMENTS)

COLUMNS = ("instrument", "name", "group", "scale", "n", "mean", "sd")


@app.command("list")
def list_(
    instrument: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default, every instrument.")] = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """List your norm groups. `psymeter instruments show ID` lists the published ones too."""
    from psymeter.instruments.norm_groups import list_norm_groups

    rows = [
        (sample.instrument, sample.name, norm.group, norm.scale, norm.n, norm.mean, norm.sd)
        for sample in list_norm_groups(instrument)
        for norm in sample.norms
    ]
    if output is not Format.TABLE:
        import pandas as pd

        print_data(pd.DataFrame(rows, columns=list(COLUMNS)), output)
    elif rows:
        print_table(COLUMNS, rows)
    else:
        say("No norm group is saved. Save one with: psymeter score ID SHEET --save-norms NAME")


@app.command()
def remove(instrument: InstrumentArgument, name: Annotated[str, typer.Argument(help="The group's name.")]) -> None:
    """Remove a saved norm group, with all its subgroups."""
    from psymeter.instruments.norm_groups import remove_norm_group

    removed = remove_norm_group(instrument, name)
    say(f"Removed the norm group '{removed.name}' of {removed.instrument}.")
