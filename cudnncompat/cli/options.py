"""The options that commands share, and the help page that shows them in groups."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from cudnncompat.errors import UsageError
from cudnncompat.project.options import Options

Function = Callable[..., None]

VERSIONS = "Supported versions"
FILES = "Configuration and files"
RULES = "Rules"
BUILD = "How the project is built"
WINDOWS = "Windows checks"
COMPILERS = "Real compilers"
SPEED = "Speed"
ALL = (VERSIONS, FILES, RULES, BUILD, COMPILERS, WINDOWS, SPEED)

_SHORTHANDS = {
    "cudnn": 'cuDNN: 8.2 (meaning 8.2 or newer), ">=8,<10", or N-1 for the last two majors.',
    "cuda": "The CUDA toolkit: 12, 11.8 or cu118.",
    "sm": "The oldest GPU architecture that the code is compiled for: 70, 7.0 or sm_70.",
    "msvc": "The oldest Visual Studio: 2019, 16.11 or v142.",
}


def _many(*names: str, metavar: str, help: str) -> click.Option:
    return click.Option(names, multiple=True, metavar=metavar, help=help)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise ValueError(f"'{text}' is not a share; write such as 2/8")
    return int(index), int(count)


def _shared_options() -> dict[str, list[click.Option]]:
    return {
        VERSIONS: [
            *(
                _many(f"--{name}", metavar="VERSIONS", help=text)
                for name, text in _SHORTHANDS.items()
            ),
            _many("--support", metavar="NAME=VERSIONS", help="Any library, as in nccl=2.18."),
            _many("--require", metavar="NAME", help="A library that every build has."),
        ],
        FILES: [
            click.Option(
                ["--config"], metavar="FILE", help="Use this, not the nearest configuration."
            ),
            _many("--exclude", metavar="PATTERN", help="Skip these files, in gitignore syntax."),
        ],
        RULES: [
            _many(
                "--select", metavar="RULES", help="Run only these rules or groups, such as dead."
            ),
            _many("--ignore", metavar="RULES", help="Do not run these rules or groups."),
        ],
        BUILD: [
            _many("-I", "include_dirs", metavar="DIR", help="A folder to search for headers."),
            _many(
                "-D", "defines", metavar="NAME[=VALUE]", help="A macro that every build defines."
            ),
            _many("-U", "undefines", metavar="NAME", help="A macro that no build defines."),
            click.Option(["--std"], metavar="STANDARD", help="The C++ standard, such as c++17."),
        ],
        COMPILERS: [
            click.Option(
                ["--compile"],
                is_flag=True,
                help="Also compile, with the oldest and newest supported versions. Downloads them.",
            ),
            _many(
                "--compile-with",
                metavar="TOOLCHAIN",
                help="Compile with this instead, such as cuda=12.4,gcc=13. Repeat it to compare.",
            ),
            click.Option(
                ["--shard"],
                type=_shard,
                metavar="K/N",
                help="Compile only this share of the units.",
            ),
        ],
        WINDOWS: [
            click.Option(["--clang"], is_flag=True, help="Also parse for Windows with libclang."),
            click.Option(["--windows-sdk"], metavar="DIR", help="Windows headers for --clang."),
        ],
        SPEED: [
            click.Option(
                ["-j", "--jobs"], type=click.IntRange(min=1), metavar="N", help="Use N cores."
            ),
            click.Option(["--no-cache"], is_flag=True, help="Neither read nor write the cache."),
            click.Option(["--cache-dir"], metavar="DIR", help="Keep the cache in this folder."),
        ],
    }


class OptionsCommand(click.Command):
    """A command with the shared options, which its function gets as one `options` argument.

    Its help shows the groups that it `uses`. It accepts the others too, so that a script can pass
    the same options to every command.
    """

    def __init__(self, *arguments: Any, uses: Sequence[str] = ALL, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        assert self.callback
        self.callback = _taking_options(self.callback)
        self._groups = _shared_options()
        for title, options in self._groups.items():
            self.params += options
            for option in options:
                option.hidden = title not in uses

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shared = [option for options in self._groups.values() for option in options]
        own = [parameter for parameter in self.get_params(ctx) if parameter not in shared]
        groups: dict[str, Sequence[click.Parameter]] = {"Options": own, **self._groups}
        for title, parameters in groups.items():
            if rows := [row for option in parameters if (row := option.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _taking_options(function: Function) -> Function:
    @wraps(function)
    def gather(**values: Any) -> None:
        stated: dict[str, list[str]] = {}
        for text in values.pop("support"):
            name, equals, versions = text.partition("=")
            if not equals or not name.strip().replace("-", "_").isidentifier():
                raise UsageError(f"--support {text}: write NAME=VERSIONS, as in nccl=2.10")
            stated.setdefault(name.strip().lower(), []).append(versions)
        for name in _SHORTHANDS:
            if repeated := values.pop(name):
                stated.setdefault(name, []).extend(repeated)
        support = {name: texts if texts[1:] else texts[0] for name, texts in stated.items()}
        fields = {name: values.pop(name) for name in Options._fields if name != "support"}
        fields["require"] = [name.strip() for text in fields["require"] for name in text.split(",")]
        for name in ("select", "ignore"):
            fields[name] = fields[name] or None
        function(options=Options(support=support, **fields), **values)

    return gather


def with_verbosity(function: Function) -> Function:
    verbose = click.option(
        "-v", "--verbose", is_flag=True, help="Say why some version tests were left alone."
    )
    quiet = click.option(
        "-q", "--quiet", is_flag=True, help="Print nothing if the files are clean."
    )
    return verbose(quiet(function))
