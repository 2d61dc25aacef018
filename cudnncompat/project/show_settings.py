"""The text of `check --show-settings`: all that applies to one file, and where it comes from."""

from collections.abc import Iterable, Iterator, Sequence

from cudnncompat.packs.policy import Support
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display

_Rows = Iterable[tuple[str, str | Sequence[str] | None]]


def show_settings(settings: Settings, path: str, rules: Sequence[str], cwd: str) -> str:
    """The text of `--show-settings` for one file, on which `rules` run."""
    files = [display(file, cwd) for file in settings.files]
    sections = {
        f"Settings for {display(path, cwd)}": [
            ("configuration", files[:1] or "none found, so only the options apply"),
            ("extends", files[1:]),
            ("packs", [display(pack.table.path, cwd) for pack in settings.packs.own.values()]),
            ("baseline", settings.baseline and display(settings.baseline, cwd)),
        ],
        "Supported versions": _policy(settings, cwd),
        "Rules": [("on", rules or "none"), ("off in this file", settings.ignored_in(path))],
        "Build facts": _facts(settings, path, cwd),
    }
    return "\n".join(_section(title, rows) for title, rows in sections.items())


def _section(title: str, rows: _Rows) -> str:
    lines = [f"{title}\n"]
    for name, value in rows:
        for index, text in enumerate([value] if isinstance(value, str) and value else value or ()):
            lines.append(f"  {'' if index else name:<20} {text}\n")
    return "".join(lines)


def _policy(settings: Settings, cwd: str) -> _Rows:
    if not settings.policy:
        yield "none stated", "no code is removed until a library has versions"
    for name, support in settings.policy.items():
        source = f'stated as "{support.stated}"' if support.stated else ""
        yield name, f"{support.describe()} ({source or f'implied by {support.implied_by}'})"
    for name, place in settings.own_copies.items():
        yield name, f"any: the project brings its own ({display(place, cwd)})"


def _facts(settings: Settings, path: str, cwd: str) -> _Rows:
    hip = {
        None: "not stated, so any sign of HIP in the project counts",
        True: "this file is also built for HIP",
        False: "this file is not built for HIP" + " unless an includer is" * bool(settings.hip),
    }
    yield "hip", hip[settings.built_for_hip(path)]
    if settings.never_built_on_windows(path):
        yield "windows", "this file is never built on Windows"
    yield "assume", settings.assume
    defines = settings.defines.items()
    yield "defines", [f"{name}={value}" for name, value in defines if value is not None]
    yield "undefines", [name for name, value in defines if value is None]
    yield "std", settings.std and f"c++{settings.std}"
    yield "include-dirs", [display(folder, cwd) for folder in settings.include_dirs]
    yield "compile-commands", settings.compile_commands and display(settings.compile_commands, cwd)
    for name, support in settings.libraries.items():
        yield from ((f"{name}.{key}", value) for key, value in _library_facts(support))


def _library_facts(support: Support) -> Iterator[tuple[str, str | Sequence[str] | None]]:
    yield "required", "true" if support.required else None
    yield "present-if", support.present_if
    yield "compiler", support.compiler
    yield "getters", support.getters
    yield "variables", support.variables
    yield "macros", [f"{name}, on the scale of {model}" for name, model in support.macros]
