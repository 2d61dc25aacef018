"""The command line. Each command is the `command` of the file with its name, imported on use."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from cudnncompat import __version__
from cudnncompat.cli.console import say
from cudnncompat.errors import SourceError, UsageError, os_cause, unknown

_COMMANDS = (
    "check",
    "fix",
    "verify",
    "init",
    "report",
    "doctor",
    "review",
    "toolchains",
    "explain",
    "api-table",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            ctx.fail(unknown("command", cmd_name, self.list_commands(ctx)))
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (UsageError, SourceError) as error:
            say(f"error: {error}")
        except KeyboardInterrupt:
            say("interrupted; no fix is half written")
            ctx.exit(130)
        except BrokenPipeError:
            # The reader has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except MemoryError:
            say("error: ran out of memory; check fewer files at a time, or exclude the largest")
        except OSError as error:
            say(f"error: {error.filename or 'output'}: {os_cause(error)}")
        ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cudnncompat", message="%(prog)s %(version)s")
def cli() -> None:
    """Keep a C++/CUDA codebase in step with the library versions that it supports."""
