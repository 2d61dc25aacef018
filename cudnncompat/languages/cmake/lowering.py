"""Turns the conditions of the CMake model into formulas of the solver."""

import re
from collections import ChainMap
from collections.abc import Iterable
from functools import cached_property

from cudnncompat.build.cmake.cuts import numbers_matched
from cudnncompat.build.conditions import (
    Atom,
    Condition,
    atoms,
    bottom_up,
    compare,
    is_known,
    numbers_cut,
    symbol_name,
    version_parts,
)
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import CMakeVariable
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space, Variable

_ORDER = re.compile(r"(VERSION_|STR)?(?:LESS|GREATER)(?:_EQUAL)?|(VERSION_)?EQUAL")
_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9}){0,3}")
_JOINED = re.compile(r"(\$\{[^}]*\})\.(\$\{[^}]*\})")
# From here on, a number is a version macro's value rather than a major version.
_ENCODED = 1000
# Ends the name of a variable that holds just the major and the minor.
_TWO_NUMBERS = "[0:2]"


class Lowering:
    """Only the variables of `libraries` have a meaning; every other atom is a plain unknown.

    An edit needs proof that a variable holds the version: CMake's own `find_package` or
    `enable_language` set it, or the configuration names it. With `by_name`, for what is only
    reported, the name that a pack gives is enough.
    """

    def __init__(self, space: Space, libraries: Iterable[Library], by_name: bool = False) -> None:
        self.space = space
        self.libraries = list(libraries)
        self.by_name = by_name
        self.atoms: dict[Variable, Atom] = {}
        self._known: dict[str, tuple[Library, CMakeVariable]] = {}
        self._stated: dict[str, tuple[Library, CMakeVariable]] = {}
        self._compilers: dict[str, str] = {}
        self._done: dict[Condition, Formula] = {}
        self._libraries: dict[Condition, list[Library]] = {}
        for library in self.libraries:
            for variable in library.pack.cmake.variables:
                self._known[variable.name.lower() if by_name else variable.name] = library, variable
                if variable.compiler_id and (by_name or library.support.compiler):
                    self._compilers[_compiler_id(variable)] = variable.compiler_id
            for name in library.support.variables:
                part = 0 if "MAJOR" in name.upper() else 1 if "MINOR" in name.upper() else None
                self._stated[name] = library, CMakeVariable(name, part)

    @cached_property
    def names(self) -> re.Pattern[bytes]:
        """Finds any variable that may hold a version, and any package that may state one."""
        packages = (rf"\(\s*{name}\s" for one in self.libraries for name in one.pack.cmake.packages)
        words = (*map(re.escape, (*self._known, *self._stated)), *packages)
        return re.compile("|".join(words).encode() or b"(?!)", re.IGNORECASE)

    def formula(self, condition: Condition) -> Formula:
        space, done = self.space, self._done
        new: dict[Condition, Formula] = {}
        seen = ChainMap(new, done)
        for term in bottom_up(condition, seen):
            new[term] = FALSE
        for made, term, test in sorted((term.made, term, term.atom) for term in new if term.atom):
            # A test depends on earlier ones, so the diagram stays small with those nearer its root.
            space.place(_variable(test), made)
            done[term] = self._atom(test)
        for term in new:
            operands = [done[operand] for operand in term.operands]
            if term.op == "not":
                done[term] = space.negate(operands[0])
            elif not term.atom:
                done[term] = space.all(operands) if term.op == "and" else space.any(operands)
        return done[condition]

    @memoized
    def atoms_of(self, condition: Condition) -> list[Atom]:
        return atoms(condition)

    def libraries_in(self, condition: Condition) -> list[Library]:
        """Those whose version the condition compares."""
        done = self._libraries
        for term in bottom_up(condition, done):
            if (test := term.atom) and _ORDER.fullmatch(test.op) and (found := self.meaning(test)):
                done[term] = [found[0]]
            elif not any(map(done.get, term.operands)):
                done[term] = []
            else:
                done[term] = list({one: None for each in term.operands[::-1] for one in done[each]})
        return done[condition]

    def meaning(self, test: Atom) -> tuple[Library, CMakeVariable] | None:
        """The library whose version an atom reads, and how the variable holds it."""
        if joined := _JOINED.fullmatch(test.left):
            major, minor = (self.meaning(Atom(test.op, part)) for part in joined.groups())
            if major and minor and (major[0], major[1].part, minor[1].part) == (minor[0], 0, 1):
                return major[0], major[1]._replace(name=major[1].name + _TWO_NUMBERS, part=None)
        if "[" in test.left and test.left.endswith("@}"):
            return self._cut_meaning(test)
        name = symbol_name(test.left)
        if self.by_name:
            name = name.rstrip("?")
        for word in (name, test.variable):
            if self.by_name and (found := self._stated.get(word) or self._known.get(word.lower())):
                return found
            # Its first value is that of a build in which nothing has set it.
            if word in self._stated and test.left != f"${{{word}}}" and "?" not in test.left:
                return self._stated[word]
        return self._known.get(name) if test.left.endswith("@}") else None

    def _cut_meaning(self, test: Atom) -> tuple[Library, CMakeVariable] | None:
        whole, cut = (
            self.meaning(Atom(test.op, f"${{{symbol_name(test.left)}@}}")),
            numbers_cut(test.left),
        )
        if not (whole and cut) or whole[1].part is not None or cut.stop > 2:
            return None
        library, variable = whole
        if cut == slice(0, 2):
            return library, variable._replace(name=variable.name + _TWO_NUMBERS)
        return library, variable._replace(part=cut.start)

    def _unknown(self, test: Atom) -> Formula:
        variable = _variable(test)
        self.atoms.setdefault(variable, test)
        return self.space.at_least(variable)

    def _atom(self, test: Atom) -> Formula:
        meaning = self.meaning(test)
        if (compiler := self._compilers.get(test.left)) and not meaning:
            value = compare(test.op, compiler, test.right)
            return self._unknown(test) if value is None else TRUE if value else FALSE
        if not meaning or not is_known(test.right):
            return self._unknown(test)
        library, variable = meaning
        if test.op in ("TRUE", "DEFINED") and variable.part != 1:
            return TRUE if test.left.endswith("@}") else self._unknown(test)
        if test.op == "MATCHES" and test.left.endswith("@}") and variable.part is None:
            return TRUE if numbers_matched(test.right) in (1, 2) else self._unknown(test)
        if (formula := self._compared(library, variable, test)) is None:
            return self._unknown(test)
        if self.by_name or not variable.compiler_id or library.support.compiler:
            return formula
        is_own = Atom("STREQUAL", _compiler_id(variable), variable.compiler_id)
        return self.space.choose(self._unknown(is_own), formula, self._unknown(test))

    def _compared(self, library: Library, variable: CMakeVariable, test: Atom) -> Formula | None:
        op, number = test.op, test.right
        if not _ORDER.fullmatch(op) or not _NUMBER.fullmatch(number):
            return None
        if op.startswith("STR"):
            if not self.by_name:
                return None
            op = "VERSION_" + op[3:]
        parts = (*version_parts(number), 0, 0, 0, 0)[:4]
        if variable.part is not None:
            near = (max(parts[0] + step, 0) for step in (-1, 0, 1))
            values = (_constant(op, str(value), number) for value in near)
            return self._around(library.parts[variable.part], parts[0], *values)
        variables = list(library.parts[: library.pack.parts])
        if parts[0] >= _ENCODED and "." not in number:
            if test.left.endswith("@}") or not (version := library.pack.decode(parts[0])):
                return None
            parts = (*version, 0)
        elif not op.startswith("VERSION_"):
            return self._as_decimal(library, op, number) if number.count(".") < 2 else None
        elif variable.name.endswith(_TWO_NUMBERS):
            variables = variables[:2]
        else:
            # The variable may have further parts, as 12.4.131 does.
            extra = range(len(variables), 5)
            variables += (Variable("build", variable.name, None, part) for part in extra)
        less, equal, greater = (_constant(op, text, "1") for text in "012")
        formula = less if variable.name.endswith(_TWO_NUMBERS) and any(parts[2:]) else equal
        for part, value in reversed(list(zip(variables, (*parts, 0), strict=False))):
            formula = self._around(part, value, less if value else formula, formula, greater)
        return formula

    def _as_decimal(self, library: Library, op: str, number: str) -> Formula:
        """`LESS` and its kin read 11.10.3 as the number 11.1."""
        space, major = self.space, int(number.partition(".")[0])
        minors = (minor for minor in range(100) if compare(op, f"{major}.{minor}", number))
        tied = space.any(space.equal(library.parts[1], minor) for minor in minors)
        less, greater = (_constant(op, text, "1") for text in "02")
        tied = space.choose(space.at_least(library.parts[1], 100), greater, tied)
        return self._around(library.major, major, less, tied, greater)

    def _around(
        self, variable: Variable, value: int, below: Formula, at: Formula, above: Formula
    ) -> Formula:
        space = self.space
        upper = space.choose(space.at_least(variable, value + 1), above, at)
        return space.choose(space.at_least(variable, value), upper, below)


def _variable(test: Atom) -> Variable:
    return Variable("cmake", f"{test.op} {test.left} {test.right}")


def _compiler_id(variable: CMakeVariable) -> str:
    return f"${{CMAKE_{variable.language}_COMPILER_ID}}"


def _constant(op: str, left: str, right: str) -> Formula:
    return TRUE if compare(op, left, right) else FALSE
