"""Finds the macros that a build defines as more than one operand, as in `-DX="A||B"`."""

import re

from cudnncompat.build.signs import build_scripts
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.project.project import Project

# The value has blanks only in quotes of its own, or in quotes around the whole definition.
_DEFINITION = re.compile(
    r"""(?x)
      ["'] (?:[-/]D\ ?)? (\w++) (?:=|["'],\s*["']) ([^"'\n]*+) ["']
    | (?:[-/]D\ ?|[\s(;:>]) (\w++) = (?: \\?["'] ([^"'\\\n]*+) | ([^\s"';]++) )"""
)
_OPERATORS = frozenset("|&?^<>=+*")


@memoized
def loose_macros(project: Project) -> frozenset[str]:
    found = project.cached_all(_loose_in, build_scripts(project)).values()
    words = {word for command in project.commands for word in command.arguments if "=" in word}
    recorded = _loose_in("\n".join(f'"{word}"' for word in words).encode(errors="replace"))
    return frozenset(" ".join((*found, recorded)).split())


def _loose_in(data: bytes) -> str:
    names = []
    for groups in _DEFINITION.findall(data.decode("latin-1")):
        name, value = [*filter(None, groups), ""][:2]
        # What closes a command or a generator expression is no part of the value.
        value = value.replace("&amp;", "&").rstrip(">")
        value = (
            value.removesuffix(")").rstrip(">") if value.count(")") > value.count("(") else value
        )
        if not _OPERATORS.isdisjoint(value) and not value.startswith(("$", "`", "-")):
            names += [name] * (not Definition.read(name, " " + value).is_operand)
    return " ".join(names)
