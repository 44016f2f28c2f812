"""The `pyimos` command."""

from typing import Any

import click

from pyimos.core.errors import PyimosError, get_user_message
from pyimos.core.operating_system import set_utf8_output
from pyimos.core.registry import Registry
from pyimos.core.signals import get_exit_status, install_termination_handlers
from pyimos.core.stdio import ignore_disconnected_output
from pyimos.version import __version__

COMMANDS = Registry(
    "command",
    "pyimos.commands",
    {
        "run": "pyimos.cli.run:run",
        "assess": "pyimos.cli.assess:assess",
        "report": "pyimos.cli.report:report",
        "sweep": "pyimos.cli.sweep:sweep",
        "reproduce": "pyimos.cli.reproduce:reproduce",
        "gaze": "pyimos.cli.gaze:gaze",
        "whisker": "pyimos.cli.whisker:whisker",
    },
)


class RegistryGroup(click.Group):
    """Loads subcommands from `COMMANDS`, and handles their signals and user errors."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS.list_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        try:
            return COMMANDS.get_factory(cmd_name)
        except PyimosError as error:
            raise click.UsageError(str(error), ctx) from error

    def main(self, *args: Any, **kwargs: Any) -> Any:
        set_utf8_output()
        with ignore_disconnected_output():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.call_on_close(install_termination_handlers())
        try:
            return super().invoke(ctx)
        except (PyimosError, OSError) as error:
            raise click.ClickException(_append_notes(get_user_message(error), error)) from error
        except KeyboardInterrupt as interrupt:
            click.echo(_append_notes("Interrupted.", interrupt), err=True)
            ctx.exit(get_exit_status(interrupt))


def _append_notes(message: str | None, error: BaseException) -> str:
    return " ".join([str(message), *getattr(error, "__notes__", ())])


@click.group(cls=RegistryGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pyimos")
def main() -> None:
    """Agents that know nothing about their world and learn it by acting."""
