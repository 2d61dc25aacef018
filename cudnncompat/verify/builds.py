"""The build matrix for one file: what may vary, and the values that each thing takes."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from cudnncompat.build.signs import compiled_as_cpp
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Family, Pack, is_flag
from cudnncompat.packs.version_set import END, Version, padded
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display, extension, is_unit
from cudnncompat.verify import presence
from cudnncompat.verify.scanner import Chunk, Requirement, names
from cudnncompat.verify.slicing import Slice, calls

# A build gives each axis a value. A macro's axis is its name, and has its text or None. A
# pack's is "@" and its name, and has a version. A family's is named likewise, and is true if its
# macros are there from the first line, as a compiler or a header out of sight would leave them.
Build = Mapping[str, Any]
UNIT = "@"
# None unless the build is for a port; then what the library's macros are, "" for undefined.
PORT = "@@"
_PORT_VALUES = (None, "", "0", "600", "60000000")

_NUMBER = r"(?<![\w.])(?:0[xX][0-9a-fA-F']+|0[bB][01']+|\d[\d']*)(?=[uUlL]*(?![\w.]))"
_COMPARED = re.compile(
    rf"(?<![\w)])(\w+)[\s)]*(?:[<>=!]=|[<>])[\s(]*({_NUMBER})[uUlL]*(?=[\s)]*(?:&&|\|\||$))"
)


def axis(owner: Pack | Family) -> str:
    return "@" + owner.name


class BuildMatrix:
    """All the builds in which one file can be compared.

    `axes` has the values of supported builds, and `dropped` the other versions of each pack.
    """

    def __init__(self, sliced: Slice, settings: Settings) -> None:
        self.sliced = sliced
        self.settings = settings
        owners = {family: pack for pack in settings.packs.all() for family in pack.families}
        self.claims: dict[Family, list[str]] = {}
        size = -1
        while size < len(sliced.conditions):
            size = len(sliced.conditions)
            sliced.settle()
            for family in sliced.families:
                support = settings.support(owners[family].name)
                self.claims[family] = presence.claims(family, support, sliced)
            self.assumptions = [
                text for text in settings.assume if not sliced.tested.isdisjoint(names(text))
            ]
            for text in chain(*self.claims.values(), self.assumptions):
                sliced.test(text)
        self.owners = {family: owners[family] for family in self.claims}
        self.packs = list(dict.fromkeys(self.owners.values()))
        self.apis = {
            family: presence.ApiNames(family, owners[family], sliced) for family in self.owners
        }
        self._ported_units = {
            index
            for index, walk in enumerate(sliced.walks[: len(sliced.units)])
            if settings.hip is None or walk.passes(settings.built_for_hip, sliced.path)
        }
        self.ported = [family for family in self.owners if self._is_ported(family, owners[family])]
        # The flags of a file's own compiler are sure only where no build for a port goes unseen.
        self._flagging = [
            family
            for family, pack in owners.items()
            if not sliced.tested.isdisjoint(family.implicit_flags)
            and (self.ported or not self._is_ported(family, pack))
        ]
        self.axes: dict[str, tuple[Any, ...]] = {UNIT: tuple(range(len(sliced.units)))}
        self.dropped: dict[str, tuple[Version, ...]] = {}
        for pack in self.packs:
            self._add_versions(pack)
        self.axes.update({axis(family): (True, False) for family in self.owners})
        if self.ported:
            assumed = (str(number) for text in self.assumptions for number in _numbers(text))
            self.axes[PORT] = tuple(dict.fromkeys((*_PORT_VALUES, *assumed)))
        self.called: set[str] = set()
        self._add_macros()

    def _is_ported(self, family: Family, pack: Pack) -> bool:
        settings = self.settings
        if not pack.port or (family.compiler and not family.compiler_name):
            return False
        if pack.port.key == "hip" and settings.hip is not None:
            return bool(self._ported_units)
        is_required = settings.support(pack.name).required and not family.compiler
        return not is_required and presence.builds_for(
            self.sliced.revisions[0], pack.port, settings
        )

    def _texts(self) -> list[str]:
        """The conditions that matter, and the bodies of the macros in them."""
        sliced = self.sliced
        bodies = [
            line.body
            for name in sorted(sliced.tested)
            for _, line in sliced.definitions.get(name, ())
        ]
        return [*map(sliced.stubbed, sliced.conditions), *bodies]

    def built_on(self, packs: Iterable[Pack]) -> set[str]:
        """The version macros, and the helpers whose body or whose definition depends on them."""
        found = {name for pack in packs for name in pack.macros}
        sources = {
            name: {
                used
                for _, line in self.sliced.definitions.get(name, ())
                for used in names(" ".join([line.body, *(test for test, _ in line.path)]))
            }
            for name in self.sliced.tested
        }
        while new := {name for name in sources.keys() - found if sources[name] & found}:
            found |= new
        return found

    def _add_versions(self, pack: Pack) -> None:
        versions = self.settings.support(pack.name).versions
        related = self.built_on([pack])
        near = {edge for edges in versions.ranges for edge in edges if edge != END and any(edge)}
        texts = [text for text in self._texts() if not related.isdisjoint(names(text))]
        for text in texts:
            near.update(_mentioned(pack, _numbers(text), versions.floor))
        # A threshold may be in a macro of its own, or be the argument of a helper.
        for name in {name for text in texts for name in names(text)}:
            for _, line in self.sliced.definitions.get(name, ()):
                near.update(_mentioned(pack, _numbers(line.body), versions.floor))
        newest = max([*pack.releases, versions.floor])
        found = {*pack.releases, (newest[0] + 1, 0, 0)}
        found.update(other for version in near for other in _around(pack, version))
        self.axes[axis(pack)] = tuple(sorted(filter(versions.has, found))) or (versions.floor,)
        self.dropped[axis(pack)] = tuple(sorted(found.difference(self.axes[axis(pack)])))

    def _add_macros(self) -> None:
        sliced = self.sliced
        numbers: dict[str, set[int]] = {}
        for text in self._texts():
            self.called.update(name for name, _, _ in calls(text) if not sliced.is_defined(name))
            text = presence.DEFINED.sub("", text)
            for name, number in _COMPARED.findall(text):
                numbers.setdefault(name, set()).update(_numbers(number))
            rest = _COMPARED.sub("", text)
            # Two macros that are compared with each other need a third value.
            more = [1] if re.search(r"[<>=]", rest) else []
            for name in names(rest):
                numbers.setdefault(name, set()).update(_numbers(rest), more)
        stubs = set(sliced.opaque.values())
        versioned = self.built_on(self.packs)
        for name in sorted(sliced.tested):
            if name in self.settings.defines:
                self.axes[name] = (self.settings.defines[name],)
            elif self._is_free(name, versioned):
                near = {n + step for n in numbers.get(name, ()) for step in (-1, 0, 1)}
                values = {1, *(near - {-1})} | ({0} if name in numbers else set())
                unset = () if name in stubs or name in self.called else (None,)
                self.axes[name] = (*unset, *map(str, sorted(values)))

    def _is_free(self, name: str, versioned: set[str]) -> bool:
        """Whether a command line might set it: all but the macros that the source works out."""
        if name in self.sliced.guards or name.startswith("__has_include"):
            return False
        lines = [line for _, line in self.sliced.definitions.get(name, ())]
        if any(name in pack.macros for pack in self.packs):
            return False
        if any(line.body.startswith("(") for line in lines):
            return False
        return not lines or not all(_is_worked_out(name, line, versioned) for line in lines)

    def macros(self, build: Build) -> dict[str, str]:
        """The macros that a build's command line defines."""
        values = {name: value for name, value in build.items() if name[0] != "@"}
        port = self.owners[self.ported[0]].port if self._is_for_port(build) else None
        if port:
            native = presence.native_flags(self.sliced, port)
            own_compiler = extension(self.sliced.units[build[UNIT]]) in port.compiled
            for name in values.keys() - self.settings.defines.keys():
                if is_flag(name, port.flags) or (own_compiler and name in port.compiler_flags):
                    values[name] = "1"
                elif name in port.never_with or name in native:
                    values[name] = None
        for family in () if port else self._flagging:
            if self._is_implicit(family, self.sliced.units[build[UNIT]]):
                values.update({name: "1" for name in family.implicit_flags if name in values})
        return {name: value for name, value in values.items() if value is not None}

    def _is_for_port(self, build: Build) -> bool:
        return build.get(PORT) is not None and build[UNIT] in self._ported_units

    def is_foreign(self, family: Family, build: Build) -> bool:
        return family in self.ported and self._is_for_port(build)

    def foreign_value(self, family: Family, build: Build) -> str:
        """What a family's macros are in a build for the port. Its compiler is another."""
        return "" if family.compiler else str(build[PORT])

    def is_preset(self, family: Family, build: Build) -> bool:
        is_implicit = self._is_implicit(family, self.sliced.units[build[UNIT]])
        return bool(build[axis(family)]) or (is_implicit and not self.is_foreign(family, build))

    @memoized
    def _is_implicit(self, family: Family, unit: str) -> bool:
        """Whether the unit's compiler includes the family's header unasked."""
        path = unit if is_unit(unit) else self.sliced.path
        project = self.sliced.revisions[0].project
        return extension(path) in family.implicit_in and not compiled_as_cpp(project, path)

    def describe(self, build: Build, real: Iterable[str], cwd: str) -> str:
        """`real` names the families whose macros the file saw."""
        seen = set(real)
        parts = []
        for pack in self.packs:
            families = [family for family in pack.families if family in self.owners]
            own = [family for family in families if not self.is_foreign(family, build)]
            if any(family.name in seen for family in own):
                version = build[axis(pack)]
                parts.append(f"{pack.title} {'.'.join(map(str, version[: pack.parts]))}")
            for family in families:
                tested = [macro.name for macro in family.macros if macro.name in self.sliced.wanted]
                if family not in own and pack.port:
                    value = self.foreign_value(family, build) if family.name in seen else ""
                    parts.append(f"{pack.port.title} with {tested[0]} {value or 'undefined'}")
                elif family.name not in seen:
                    parts.append(f"no {tested[0]}")
        spelled = {macro: call for call, macro in self.sliced.opaque.items()}
        parts += [
            f"{spelled[name]} is {value}" if name in spelled else f"-D{name}={value}"
            for name, value in self.macros(build).items()
        ]
        unit = self.sliced.units[build[UNIT]]
        parts += [f"through {display(unit, cwd)}"] if unit != self.sliced.path else []
        return ", ".join(parts) or "with no macro defined"


def _is_worked_out(name: str, line: Chunk, versioned: set[str]) -> bool:
    if Requirement(f"!defined({name})", True) in line.path:
        return False
    return not line.path or any(not versioned.isdisjoint(names(test)) for test, _ in line.path)


def _numbers(text: str) -> list[int]:
    found = []
    for word in re.findall(_NUMBER, text):
        word = word.replace("'", "")
        if len(word) < 19:
            found.append(int(word, 0 if not word.isdigit() else _base(word)))
    return found


def _base(digits: str) -> int:
    return 8 if digits[0] == "0" and max(digits) < "8" else 10


def _mentioned(pack: Pack, numbers: list[int], floor: Version) -> set[Version]:
    """Every version that some numbers may stand for, as a macro's value or as its parts."""
    found = set()
    for index, number in enumerate(numbers):
        for macro in pack.macros.values():
            for encoding in macro.encodings if macro.part is None else ():
                parts, rest = [], number
                for weight in encoding.scale[: pack.parts]:
                    parts.append(rest // weight if weight else 0)
                    rest -= parts[-1] * weight
                if parts and parts[0]:
                    found.add(padded(tuple(parts)))
        if number < 100:
            for length in range(1, pack.parts + 1):
                found.add(padded(tuple(numbers[index : index + length])))
            found.add(padded((floor[0], number, 0)[: pack.parts]))
            found.add(padded((floor[0], floor[1], number)[: pack.parts]))
    return found


def _around(pack: Pack, version: Version) -> list[Version]:
    """A version and its two neighbours, so far as the macros can express them."""

    def largest(near: Version) -> Version:
        era = next((era for era in pack.eras if era.start <= near < era.stop), pack.eras[-1])
        return padded(tuple(min(part, 99) for part in era.largest))

    found = [version]
    for part in range(pack.parts):
        found.append(padded((*version[:part], version[part] + 1)))
    last = max((part for part in range(pack.parts) if version[part]), default=None)
    if last is not None:
        before = padded((*version[:last], version[last] - 1))
        found.append(padded((*before[: last + 1], *largest(before)[last + 1 :])))
    return [near for near in found if any(near) and all(map(int.__le__, near, largest(near)))]
