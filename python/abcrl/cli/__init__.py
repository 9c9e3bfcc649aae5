"""The `abcrl` command. Each module here is one subcommand, named `command` inside it."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from abcrl.cli._installation import check_installation
from abcrl.cli._options import EnvArgsCommand
from abcrl.console import escape_unencodable_output
from abcrl.errors import InputError

app = typer.Typer(
    help="Game bots that play well and move like people. Train them with mlagents-learn.",
    epilog="To see the whole job done, with no Unity needed: abcrl demo",
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for name in (module.name for module in pkgutil.iter_modules(__path__)):
    if not name.startswith("_"):
        command = importlib.import_module(f"{__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=EnvArgsCommand)(command)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"abcrl {version('abcrl')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that come before a subcommand."""


def main() -> None:
    escape_unencodable_output()
    try:
        check_installation()
        app()
    except InputError as error:
        sys.exit(f"abcrl: {error}")
