"""`BuildSystem`: turns what a reader recorded into the compilations of each source."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from cudnncompat.build import templates
from cudnncompat.build.cmake.generator import LANGUAGE
from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    SYMBOL,
    Condition,
    and_,
    assuming,
    compare,
    given,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.options import in_list, quoted, split
from cudnncompat.build.records import Call, Directory, Records, Target, Use
from cudnncompat.build.values import Item, computed, under, unknown
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension, file_name
from cudnncompat.project.project import Project

_FLAG_PROPERTIES = (
    "COMPILE_DEFINITIONS",
    "INCLUDE_DIRECTORIES",
    "COMPILE_FLAGS",
    "COMPILE_OPTIONS",
)
_JOINED = ("-D", "/D", "-U", "/U", "-I", "/I")
_LANGUAGES = {".c": "C", ".cu": "CUDA", ".hip": "HIP"}


class Certainty(IntEnum):
    """How sure the model is of a compilation's flags."""

    GUESSED = 0  # A command that is not followed got the source, or a pattern may match it.
    READ = 1  # Build files give it to a known target. Outside packages may add flags.
    RECORDED = 2  # `compile_commands.json` has the command.


class Compilation(NamedTuple):
    """One way in which a source is compiled: where `condition` holds, as `language`.

    The languages have CMake's names, such as CXX. Without a `target`, an unknown command got it.
    """

    path: str
    condition: Condition
    language: str
    target: Target | None
    directory: Directory
    system: "BuildSystem"
    # The target of a source such as `${name}.cc`, which may be this one.
    likely_target: Target | None = None

    @property
    def flags(self) -> list[Item]:
        """The compiler's options, a word each, with the condition under which each is given."""
        return self.system.flags(self)

    @property
    def likely_flags(self) -> list[Item]:
        """As `flags`, but with those of the target that may have a guessed source."""
        return self.system.flags(self._replace(target=self.target or self.likely_target))

    @property
    def certainty(self) -> Certainty:
        read = Certainty.RECORDED if self.system.name == "database" else Certainty.READ
        return read if self.target else Certainty.GUESSED


class BuildSystem:
    """What one kind of build file does with each source, over all settings at once."""

    def __init__(self, name: str, project: Project, records: Records) -> None:
        self.name = name
        self.project = project
        self.records = records
        self._narrowed: dict[str, dict[Condition, Condition]] = defaultdict(dict)

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        """By path, for the project's files."""
        found, files = defaultdict(list), set(self.project.files)
        for use in self.records.uses:
            if use.source.text in files:
                found[use.source.text].append(use)
        return found

    @cached_property
    def _globs(self) -> dict[str, dict[str, dict[Condition, Use]]]:
        """Paths that are partly unknown or no file, by file name; under "" if that is unknown."""
        found: dict[str, dict[str, dict[Condition, Use]]] = {}
        for use in self.records.uses:
            (text, condition, _), target, _ = use
            if not is_known(text) and "BINARY_DIR" not in text:
                glob = SYMBOL.sub("*", text)
            elif is_known(text) and target is None and text not in self._uses:
                glob = "*/" + file_name(text)
            else:
                continue
            name = "" if {*"*?["} & {*file_name(glob)} else file_name(glob)
            found.setdefault(name, {}).setdefault(glob, {})[condition] = use
        return found

    @property
    def sources(self) -> list[str]:
        """The project's files that the build names. A header may be among them."""
        return list(self._uses)

    def compilations(self, path: str, guesses: bool = True) -> list[Compilation]:
        """Empty if the build is not seen to name the file, which is no proof that it does not.

        `guesses` adds, for a file that nothing names, each source such as `${name}.cc`.
        """
        return self._compilations(path, guesses)

    @memoized
    def _compilations(self, path: str, guesses: bool) -> list[Compilation]:
        uses = [(use, True) for use in self._uses.get(path, ())]
        may_guess = guesses and not uses
        for name in (file_name(path), ""):
            for glob, places in self._globs.get(name, {}).items():
                if fnmatchcase(path, glob) and (may_guess or glob.lstrip("*/")[:1] != "."):
                    uses += ((use, False) for use in places.values())
        found: list[Compilation] = []
        for (source, target, directory), is_named in uses:
            directory = (target and target.directory) or directory
            owner, likely = (target, None) if is_named else (None, target)
            stated = self._property(directory, path, "LANGUAGE")
            by_extension = not_(or_(*(item.condition for item in stated)))
            languages = [*stated, Item(_LANGUAGES.get(extension(path), "CXX"), by_extension)]
            skipped = self._property(directory, path, "HEADER_FILE_ONLY")
            is_skipped = or_(*(item.condition for item in skipped if compare("TRUE", item.text)))
            # A source that is named but never compiled has one compilation, under NEVER.
            where = and_(source.condition, not_(is_skipped), ALWAYS if is_named else unknown())
            found += (
                Compilation(path, condition, language, owner, directory, self, likely)
                for language, condition, _ in under(where, languages) or [Item("CXX", NEVER)]
            )
        return found

    def _property(self, directory: Directory, path: str, key: str) -> list[Item]:
        return self.records.source_properties.get((directory.folder, path, key), [])

    def compiled(self, path: str) -> Condition | None:
        """Where a source is compiled. None if the CMake files do not show it."""
        found = self.compilations(path) if self.records.is_complete else []
        return or_(*(compilation.condition for compilation in found)) if found else None

    @memoized
    def flags(self, compilation: Compilation) -> list[Item]:
        """Return the options in their order, such as `-DX=1`, `-I/src` and `cxx_std_17`."""
        target = compilation.target
        shared = self.target_flags(target, compilation.language) if target else ()
        return [*shared, *self.own_flags(compilation)]

    def own_flags(self, compilation: Compilation) -> list[Item]:
        """Return the options that a source gets beyond those of its target."""
        path, _, language, _, directory, *_ = compilation
        own = [item for key in _FLAG_PROPERTIES for item in self._property(directory, path, key)]
        return _words(own, language, self._narrowed[language])

    @memoized
    def target_flags(self, target: Target, language: str) -> list[Item]:
        """Return the options that a target gives to all its sources of one language."""
        properties, items = target.properties, list[Item]()
        if directory := target.directory:
            variables = directory.variables
            # `cuda_add_library` runs nvcc itself, without the flags of the CUDA language.
            if language != "CUDA" or "NVCC_FLAGS" not in properties:
                items += variables.get(f"CMAKE_{language}_FLAGS", ())
            for item in variables.get("CMAKE_INCLUDE_CURRENT_DIR", ()):
                built = (other.text for other in variables.get("CMAKE_CURRENT_BINARY_DIR", ()))
                folders = (*built, directory.folder) if compare("TRUE", item.text) else ()
                items += (item._replace(text=quoted("-I" + folder)) for folder in folders)
            items += directory.definitions
        years = properties.get(f"{language}_STANDARD", []) if language != "C" else []
        if language == "CUDA":
            items += properties.get("NVCC_FLAGS", ())
            for item in properties.get("CUDA_ARCHITECTURES", ()):
                items += (item._replace(text=f"-arch={name}") for name in in_list(item.text))
            has_none = not_(or_(*(item.condition for item in years)))
            years = [*years, *under(has_none, properties.get("CXX_STANDARD", ()))]
        items += (item._replace(text=f"-std=c++{item.text}") for item in years)
        items += (i._replace(text="-D" + i.text) for i in properties.get("DEFINE_SYMBOL", ()))
        items += target.flags
        items += (item for key in _FLAG_PROPERTIES for item in properties.get(key, ()))
        for name, where in self.linked(target).items():
            if other := self.records.targets.get(name):
                stated = (other.properties.get("INTERFACE_" + key, ()) for key in _FLAG_PROPERTIES)
                items += under(where, chain(other.interface, *stated))
        return _words(items, language, self._narrowed[language])

    @memoized
    def linked(self, target: Target) -> dict[str, Condition]:
        """Return all that a target links to, directly or through others' interfaces, and when."""
        order: dict[str, list[Item]] = {}
        pending = [(target.name, target.links, iter(target.links))]
        seen = {target.name}
        while pending:
            if (link := next(pending[-1][2], None)) is None:
                name, links, _ = pending.pop()
                order[name] = links
            elif link.text not in seen:
                seen.add(link.text)
                other = self.records.targets.get(link.text)
                links = other.interface_links if other else []
                pending.append((link.text, links, iter(links)))
        # Each library now comes after all that link to it, cycles aside.
        found = {target.name: ALWAYS}
        for name in reversed(order):
            for link in under(found[name], order[name]) if name in found else ():
                found[link.text] = or_(found.get(link.text, NEVER), link.condition)
        del found[target.name]
        return found

    @memoized
    def all_flags(self, path: str) -> set[str]:
        """Return the options of the folders above a path in any build; with no path, all."""
        records, lists = self.records, list[Iterable[Item]]()
        targets = [t for t in records.targets.values() if not path or _is_above(t.directory, path)]
        folders = [d for d in records.directories if not path or _is_above(d, path)]
        named = (*(t.properties for t in targets), *(d.variables for d in folders))
        for key, items in (pair for values in named for pair in values.items()):
            is_year = key.endswith(("CXX_STANDARD", "CUDA_STANDARD"))
            lists.append(
                [i._replace(text="-std=c++" + i.text) for i in items] if is_year else items
            )
        lists += (items for target in targets for items in (target.flags, target.interface))
        lists += (items for folder in folders for items in (folder.definitions, folder.options))
        lists += () if path else records.source_properties.values()
        return {item.text for items in lists for item in items}

    def definitions(self, compilation: Compilation, macro: str) -> list[Item]:
        """Return the options that define a macro. Each item's text is the macro's value."""
        parts = ((item, *item.text.partition("=")) for item in self.flags(compilation))
        return [
            item._replace(text=value if equals else "1")
            for item, name, equals, value in parts
            if name in (f"-D{macro}", f"/D{macro}")
        ]

    @cached_property
    def template_macros(self) -> dict[str, list[Item]]:
        """The macros of the headers made from templates, with all that may be filled into each.

        A definition that may vary with an `#if` or a version macro is unknown.
        """
        found: dict[str, list[Item]] = defaultdict(list)
        for source, _, values, _ in self.records.templates:
            data = self.project.data(source)
            is_plain = data.count(b"#if") <= min(data.count(b"#ifndef"), 1)
            for macro, lines in templates.macros_in(data).items():
                read = (values[name] for name in templates.names_in(lines) if name in values)
                found[macro] += [item for value in read for item in value.items]
                found[macro] += () if is_plain and b"VER" not in lines else computed().items
        return found

    def calls(self, *names: str) -> list[Call]:
        """Each run of these commands, named in lower case. `set`, `list` and `string` have none."""
        return [call for call in self.records.calls if call.name in names]


def _is_above(directory: Directory | None, path: str) -> bool:
    return bool(directory and path.startswith(directory.folder + "/"))


def _words(items: list[Item], language: str, narrowed: dict[Condition, Condition]) -> list[Item]:
    """Split options into words, less those for other languages. `-D X` becomes `-DX`."""
    known = given({LANGUAGE: language})
    for item in items:
        if item.condition not in narrowed:
            assuming(item.condition, known, narrowed)
    words: list[Item] = []
    for text, where, origins in items:
        try:
            parts = split(text.removeprefix("SHELL:"))
        except ValueError:
            parts = text.replace('"', " ").split()
        for part in parts if narrowed[where] is not NEVER else ():
            flag = words.pop().text if words and words[-1].text in _JOINED else ""
            words.append(Item(flag + part, narrowed[where], origins))
    return words
