"""The GPU architectures and C++ standards that a CMake build asks the CUDA compiler for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.build.conditions import Atom, compare, symbol_name
from cudnncompat.build.defaults import defaults
from cudnncompat.build.options import in_flags, in_list
from cudnncompat.build.records import Records
from cudnncompat.build.values import Item, under
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.guards import is_switch
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.memo import memoized
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import Formula, Variable

_FLAGS = re.compile(r"CMAKE_CUDA_FLAGS|\w*NVCC_FLAGS")
_COMPILES = re.compile(r"cuda_(?:add_|compile|wrap)\w*|add_custom_command")
# A test with such a name may be the project's way to ask what the compiler takes.
_PROBE = re.compile(r"(?i)ver|major|minor|support|ha(?:s|ve)_|works|known|^$")


class Request(NamedTuple):
    """An option such as `sm_90a` or `c++17`, its bytes, and the versions that are given it."""

    option: str
    start: int
    end: int
    versions: Formula


def requests(
    lowering: Lowering, library: Library, records: Records, path: str, data: bytes
) -> Iterator[Request]:
    """Those that are spelt in one file, and that reach the compiler with default settings."""
    for option, spelling, item in _items(records):
        spelt = re.compile(rb"(?<![\d.])%s(?![\d.])" % re.escape(spelling).encode())
        places = (spelt.search(data, *origin[1:]) for origin in item.origins if origin.path == path)
        if found := next(filter(None, places), None):
            with suppress(LimitError):
                builds = _by_default(lowering, records, lowering.formula(item.condition))
                yield Request(option, *found.span(), library.versions_in(builds))


@memoized
def _items(records: Records) -> list[tuple[str, str, Item]]:
    lists: list[Item] = []
    flags: list[Item] = []
    others: list[Item] = []
    for directory in records.directories:
        others += (*directory.options, *directory.definitions)
        for name, items in directory.variables.items():
            lists += items if name == defaults()["architectures"]["list"] else ()
            flags += items if _FLAGS.fullmatch(name) else ()
    # A subdirectory or a target only inherits these, so where they end up decides.
    owners = [directory.variables for directory in records.directories]
    targets = [target.properties for target in records.targets.values() if target.directory]
    for key, found in (("CUDA_ARCHITECTURES", lists), ("CUDA_STANDARD", flags)):
        items = [item for own in targets for item in own.get(key, ())]
        items = items or [item for own in owners for item in own.get(f"CMAKE_{key}", ())]
        found += (i._replace(text=f"-std=c++{i.text}") if found is flags else i for i in items)
    for target in records.targets.values():
        others += (*target.flags, *target.interface)
    for call in records.calls:
        if call.name == "cuda_select_nvcc_arch_flags":
            lists += under(call.reach, call.arguments)
        elif _COMPILES.fullmatch(call.name):
            others += under(call.reach, call.arguments)
    return [
        (option, item.text[start:end], item)
        for read, items in ((in_list, lists), (in_flags, flags), (in_flags, others))
        for item in dict.fromkeys(items)
        for option, start, end in read(item.text)
        if items is not others or option.startswith("sm_")
    ]


def _by_default(lowering: Lowering, records: Records, builds: Formula) -> Formula:
    """Keep the builds in which a user has chosen nothing but the GPU back end."""
    space = lowering.space
    tests = {v: lowering.atoms[v] for v in space.variables(builds) if v in lowering.atoms}

    def is_probe(variable: Variable) -> bool:
        test = tests.get(variable)
        return bool(test and not is_switch(lowering, test, False) and _asks_compiler(test))

    for variable, test in tests.items():
        name = symbol_name(test.left)
        if test.left == f"${{{name}}}" and not is_switch(lowering, test, False):
            default = records.options.get(name)
            value = compare(test.op, default.text or "${}", test.right) if default else None
            if value is False or (value is None and re.search("(?i)arch|sm_|gpu", name)):
                builds = space.without(builds, space.at_least(variable))
    return space.forall(builds, is_probe)


def _asks_compiler(test: Atom) -> bool:
    is_about_tools = re.match(r"CMAKE_(?:VERSION|C_|CXX_)", test.variable)
    return not is_about_tools and bool(_PROBE.search(test.variable or symbol_name(test.left)))
