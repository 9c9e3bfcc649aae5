from importlib.metadata import version

from typer.main import get_command
from typer.testing import CliRunner

from abcrl.cli import app


def test_main_version_without_subcommand():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"abcrl {version('abcrl')}\n")


def test_main_options_have_help():
    def find_undocumented(command):
        yield from (
            parameter.name
            for parameter in command.params
            if not (parameter.help or parameter.hidden)
        )
        for subcommand in getattr(command, "commands", {}).values():
            yield from find_undocumented(subcommand)

    assert not list(find_undocumented(get_command(app)))
