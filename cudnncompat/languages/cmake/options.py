"""The versions with which a CMake or Make build asks for an option."""

import re
from contextlib import suppress

from cudnncompat.build.conditions import Atom, Condition, compare, symbol_name
from cudnncompat.build.records import Records
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.guards import is_switch
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, Formula, Variable

# A test with such a name may be the project's way to ask what the compiler takes.
_PROBE = re.compile(r"(?i)ver|major|minor|support|ha(?:s|ve)_|works|known|^$")


def versions_with(
    lowering: Lowering, library: Library, records: Records, where: Condition, by_default: bool
) -> Formula:
    """Return the versions for which a condition holds, whatever the compiler's probes give.

    With `by_default`, the user has chosen nothing but the GPU back end.
    """
    space = lowering.space

    def is_probe(variable: Variable) -> bool:
        test = lowering.atoms.get(variable)
        return bool(test and not is_switch(lowering, test, False) and _asks_compiler(test))

    with suppress(LimitError):
        builds = lowering.formula(where)
        for variable in space.variables(builds) if by_default else ():
            if (test := lowering.atoms.get(variable)) and _is_chosen(lowering, records, test):
                builds = space.without(builds, space.at_least(variable))
        return library.versions_in(space.forall(builds, is_probe))
    return FALSE


def goes_with(
    lowering: Lowering, records: Records, versions: Formula, one: Condition, other: Condition
) -> bool:
    """Whether `other` holds wherever `one` does, unless a user turns off an option that is on."""
    space = lowering.space
    with suppress(LimitError):
        builds = space.without(space.and_(versions, lowering.formula(one)), lowering.formula(other))
        for variable in space.variables(builds):
            test = lowering.atoms.get(variable)
            default = records.options.get(symbol_name(test.left)) if test else None
            if test and default and test.op == "TRUE" and compare("TRUE", default.text or ""):
                builds = space.and_(builds, space.at_least(variable))
        return builds == FALSE
    return False


def _is_chosen(lowering: Lowering, records: Records, test: Atom) -> bool:
    """Whether a test holds only by a user's own choice."""
    name = symbol_name(test.left)
    if test.left != f"${{{name}}}" or is_switch(lowering, test, False):
        return False
    default = records.options.get(name)
    value = compare(test.op, default.text or "${}", test.right) if default else None
    return value is False or (value is None and bool(re.search("(?i)arch|sm_|gpu", name)))


def _asks_compiler(test: Atom) -> bool:
    is_about_tools = re.match(r"CMAKE_(?:VERSION|C_|CXX_)", test.variable)
    return not is_about_tools and bool(_PROBE.search(test.variable or symbol_name(test.left)))
