"""`Configuration`: one ordinary build of the project, with the exact flags of each source."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from cudnncompat.build import options, templates
from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    SYMBOL,
    Atom,
    Condition,
    assuming,
    atoms,
    bottom_up,
    compare,
    evaluate,
    given,
    is_known,
    numbers_cut,
    symbol_name,
)
from cudnncompat.build.defaults import is_like
from cudnncompat.build.model import Build
from cudnncompat.build.platform import Platform, variables_of
from cudnncompat.build.records import BINARY_DIR
from cudnncompat.build.system import BuildSystem, Certainty, Compilation
from cudnncompat.build.values import Value, located
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack


class Flags(NamedTuple):
    """How one source is compiled. Paths are absolute.

    `options` has every word, the next four fields among them. A word is the project's own text, so
    check it before passing it to a compiler. `libraries` are linked from outside the project, and
    may bring flags of their own. `unknown` has the words whose value could not be worked out.
    """

    language: str
    options: list[str]
    include_dirs: list[str]
    forced_includes: list[str]
    macros: dict[str, str]
    standard: int | None
    libraries: list[str]
    unknown: list[str]
    certainty: Certainty


def version_variables(pack: Pack, version: str) -> dict[str, str]:
    """Return the settings for a `Configuration` that finds a release, such as "12.4"."""
    numbers = [*version.split("."), "0"]
    return {v.name: version if v.part is None else numbers[v.part] for v in pack.cmake.variables}


class Configuration:
    """The build that a user gets on "linux" or "windows" by turning on the GPU back end alone.

    `settings` are variables with a given value: options, and `version_variables`. `folder` is where
    the build would put the files that it makes.
    """

    def __init__(
        self, build: Build, platform: str, folder: str, settings: Mapping[str, str] | None = None
    ) -> None:
        self._build = build
        self._platform = platform
        self.variables = {
            **variables_of(platform),
            symbol_name(BINARY_DIR): folder,
            **(settings or {}),
        }

    def flags(self, path: str) -> Flags | None:
        """Return a source's flags; None if no build file is seen to compile it here.

        For a source that is off by default, the options that it needs are turned on.
        """
        ranked = [
            (self._rank(way, choices), -at, way, choices)
            for at, way in enumerate(self._build.compilations(path))
            if (choices := self._usual(way.system).compiling(way.condition))
        ]
        if not ranked:
            return None
        *_, way, choices = max(ranked, key=lambda row: row[:2])
        return choices.flags(way)

    def _rank(self, way: Compilation, choices: "_Choices") -> tuple[int, ...]:
        has_flags = bool(way.target or way.likely_target)
        return has_flags, way.certainty, self._on(way.system).status(way), choices.is_default

    def generated(self) -> dict[str, bytes]:
        """Return the sources and headers that `configure_file` makes, by their paths."""
        choices, made = self._usual(self._build.cmake), {}
        for source, output, values, condition in self._build.cmake.records.templates:
            if (own := choices.compiling(condition)) and is_known(path := own.filled(output)):
                texts = {name: SYMBOL.sub("", own.text(value)) for name, value in values.items()}
                if own.is_default or path not in made:
                    made[path] = templates.filled(self._build.project.data(source), texts)
        return made

    def rules_out(self, system: BuildSystem, condition: Condition) -> bool:
        """Whether a condition is false here, whatever the tests that can only be guessed give."""
        return evaluate(condition, self._usual(system).sure_truth) is False

    @memoized
    def _on(self, system: BuildSystem) -> Platform:
        return Platform(system, self._platform)

    @memoized
    def _usual(self, system: BuildSystem) -> "_Choices":
        return _Choices(system, self.variables, {})


class _Choices:
    """A value for every test of one build system: as `chosen`, or else by default."""

    def __init__(
        self, system: BuildSystem, variables: dict[str, str], chosen: dict[Atom, bool]
    ) -> None:
        self._system = system
        self._variables = variables
        self._chosen = {test[:3]: value for test, value in chosen.items()}
        self._done: dict[Condition, bool] = {}
        self._defaults: dict[str, str | None] = {}
        self.is_default = not chosen

    @memoized
    def compiling(self, condition: Condition) -> "_Choices | None":
        """Return the choices nearest to these under which a condition holds."""
        if self.holds(condition):
            return self
        left, chosen = assuming(condition, self._is_given), {}
        for test in atoms(left):
            usual = self._truth(test)
            if (kept := _given_that(left, test, usual)) is NEVER:
                chosen[test], kept = not usual, _given_that(left, test, not usual)
            left = kept
        return _Choices(self._system, self._variables, chosen) if left is ALWAYS else None

    def holds(self, condition: Condition) -> bool:
        done = self._done
        for term in bottom_up(condition, done):
            values = [done[operand] for operand in term.operands]
            if term.atom:
                done[term] = self._truth(term.atom)
            else:
                done[term] = (
                    not values[0]
                    if term.op == "not"
                    else (all if term.op == "and" else any)(values)
                )
        return done[condition]

    def flags(self, way: Compilation) -> Flags:
        written = [item.text for item in way.likely_flags if self.holds(item.condition)]
        words = [part for word in written for part in self._words(word)]
        known = [word for word in words if is_known(word)]
        macros: dict[str, str] = {}
        for word in known:
            name, equals, value = word[2:].partition("=")
            if word.startswith(("-D", "/D")):
                macros[name] = value if equals else "1"
            elif word.startswith(("-U", "/U")):
                macros.pop(name, None)
        folders, forced = (
            list(dict.fromkeys(options.values_of(known, kind)))
            for kind in (options.FOLDER_FLAGS, options.FORCED_FLAGS)
        )
        chosen, least = options.standards(" ".join(known))
        owner = way.target or way.likely_target
        linked = self._system.linked(owner) if owner else {}
        targets = self._system.records.targets
        return Flags(
            way.language,
            [word for word in known if "_std_" not in word[:9]],
            [located(way.directory.folder, folder) for folder in folders],
            forced,
            macros,
            max([*chosen[-1:], *least], default=None),
            [name for name, where in linked.items() if name not in targets and self.holds(where)],
            [word for word in words if not is_known(word)],
            way.certainty,
        )

    def _words(self, word: str) -> list[str]:
        """A variable that stands alone may hold any number of options, and is empty unless set."""
        name = symbol_name(word)
        if not name:
            return [self.filled(word)]
        return [] if word == self.filled(word) == f"${{{name}}}" else self.filled(word).split()

    def text(self, value: Value) -> str:
        return ";".join(
            self.filled(item.text) for item in value.items if self.holds(item.condition)
        )

    def filled(self, text: str) -> str:
        """Replace the symbols whose value is known."""
        return SYMBOL.sub(lambda found: self._value(found[0]), text)

    def _value(self, symbol: str) -> str:
        name = symbol_name(symbol)
        if name in self._variables:
            value, cut = self._variables[name], numbers_cut(symbol)
            return ".".join(value.split(".")[cut]) if cut else value
        if (is_on := self._chosen.get(("TRUE", symbol, ""))) is not None:
            return "1" if is_on else "0"
        if equal := [
            key[2]
            for key, holds in self._chosen.items()
            if holds and key[:2] == ("STREQUAL", symbol)
        ]:
            return equal[0]
        if name not in self._defaults:
            # A default may depend on its own option, which is not yet set then.
            self._defaults[name] = None
            declared = self._system.records.declarations.get(name, ())
            texts = (self.text(default) for where, default in declared if self.holds(where))
            self._defaults[name] = next(texts, None)
        if (text := self._defaults[name]) is None:
            return symbol
        is_off = compare("TRUE", text) is False
        return "1" if is_off and is_like(name, "switches", "gpu-back-end") else text

    @cached_property
    def _is_given(self) -> Callable[[Atom], bool | None]:
        return given(self._variables)

    def sure_truth(self, test: Atom) -> bool | None:
        left = self.filled(test.left)
        is_unset = left == f"${{{symbol_name(left)}}}" and "CMAKE_" not in left
        is_sure = is_known(left + test.right) or (is_unset and test.op in ("TRUE", "DEFINED"))
        return self._truth(test) if is_sure and test.op not in ("EXISTS", "POLICY") else None

    def _truth(self, test: Atom) -> bool:
        if (known := self._chosen.get(test[:3], self._is_given(test))) is not None:
            return known
        name, left = symbol_name(test.left), self.filled(test.left)
        is_unset = left == f"${{{name}}}" and not name.startswith("CMAKE_")
        if is_unset and is_like(name, "switches", "gpu-back-end"):
            left, is_unset = "1", False
        if test.op == "DEFINED" and test.left == f"${{{name}}}":
            return ("TRUE", test.left, "") in self._chosen or is_like(
                name, "switches", "gpu-back-end"
            )
        if test.op == "EXISTS":
            project = self._system.project
            return any(
                (path + "/").startswith(left + "/")
                for path in (*project.files, *project.listing.others)
            )
        if test.op == "TRUE" and not is_known(left):
            is_wanted = is_like(name, "switches", "on") and not is_like(name, "switches", "off")
            return is_wanted and not is_unset
        known = compare(test.op, "" if is_unset else left, self.filled(test.right))
        # A version that is not given counts as newer than any that the build names.
        return known if known is not None else "GREATER" in test.op or test.op == "POLICY"


def _given_that(condition: Condition, test: Atom, value: bool) -> Condition:
    return assuming(condition, lambda other: value if other[:3] == test[:3] else None)
