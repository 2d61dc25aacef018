"""Evidence for the keys that say how a project is built: `compiler`, `macros` and others."""

import re
from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.build.cmake.doubts import may_be_withdrawn
from cudnncompat.build.conditions import atoms, or_, version_parts
from cudnncompat.build.signs import signs
from cudnncompat.commands.init.port import enabling
from cudnncompat.commands.init.tree import Entry, Tree
from cudnncompat.errors import LimitError
from cudnncompat.languages.python.proposals import is_telling, propose
from cudnncompat.packs.pack import Macro, Pack
from cudnncompat.packs.version_set import padded
from cudnncompat.project.outline import CONDITION
from cudnncompat.project.paths import is_build_file, is_unit

# Linters and the like, which give the sources to clang without building them.
_TOOLS = re.compile(r"(?:^|/)(?:scripts|tools|ci)/")


def compiler_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """The library's own compiler, if the build uses it and no file knows of another."""
    name = next((family.compiler_name for family in pack.families if family.compiler_name), "")
    if not name or not (
        own := next(signs(tree.project, pack.build_signs.compiler, tree.scripts), None)
    ):
        return
    others = pack.build_signs.other_compilers
    pattern = re.compile("|".join(others) or "(?!)")
    outlines = tree.project.outlines
    aware = [path for path in tree.files if pattern.search(outlines.get(path, "").lower())]
    paths = (*tree.scripts, *aware)
    built = (path for path in paths if is_build_file(path) or not _TOOLS.search(tree.shown(path)))
    other = next(signs(tree.project, others, built), None)
    evidence = f"{tree.shown(own.path)}:{own.line} uses it"
    if other:
        yield Entry(
            "compiler", name, evidence, f"{tree.shown(other.path)}:{other.line} knows of another"
        )
    else:
        yield Entry("compiler", name, f"{evidence}, and no file knows of another")


def macro_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """Macros that only the build defines, and that are only ever compared with releases."""
    if not pack.build_signs.macros:
        return
    hint = re.compile("|".join(pack.build_signs.macros))
    tested = {name for path in tree.files for name in tree.project.tested(path)}
    for name in sorted(tested - tree.model.versioned):
        if hint.search(name.lower()) and name not in tree.project.macros:
            scale, source = _scale(tree, pack, name), _passed(tree, name)
            if scale and source:
                yield Entry(f"macros.{name}", scale.name, *source)


def _scale(tree: Tree, pack: Pack, name: str) -> Macro | None:
    """The pack's macro whose values are all that the conditions compare a name with."""
    outlines = (tree.project.outlines[path] for path in tree.project.naming(name))
    text = "".join(test for outline in outlines for test in CONDITION.findall(outline))
    numbers = re.findall(rf"\b{name}\b(?:\s*(?:[<>]=?|[=!]=)\s*(\d+)\b)?", text)
    for macro in pack.macros.values():
        values = {str(macro.value(release)) for release in pack.releases}
        if macro.part is None and numbers and values.issuperset(numbers):
            return macro
    return None


def _passed(tree: Tree, name: str) -> tuple[str, str] | None:
    """Where the build gives a macro a computed value, and the doubt that it always does."""
    templates = tree.own(path for path in tree.project.listing.others if path.endswith(".in"))
    for path in templates:
        data = tree.project.data(path)
        if found := re.search(rb"#\s*define\s+%s\s+(?:@|\$\{)" % name.encode(), data):
            depth = len(re.findall(rb"#\s*if", data[: found.start()])) - data.count(
                b"endif", 0, found.start()
            )
            doubt = (
                "perhaps not in every build" if depth > (b"ifndef" in data[: found.start()]) else ""
            )
            return f"{tree.line_at(path, found.start())} defines it", doubt
    for path in tree.scripts:
        if found := re.search(rb"\b(?:D|)%s=[$%%{]" % name.encode(), tree.project.data(path)):
            doubt = (
                "" if _is_always_passed(tree, name) else "perhaps not to every file in every build"
            )
            return f"{tree.line_at(path, found.start())} passes it", doubt
    return None


def _is_always_passed(tree: Tree, name: str) -> bool:
    build, lowering = tree.build, tree.lowering
    readers = {
        unit for path in tree.project.naming(name) for unit in tree.project.graph.ancestors(path)
    }
    compilations = [one for unit in readers if is_unit(unit) for one in build.compilations(unit)]
    if not compilations or may_be_withdrawn(tree.project, name):
        return False
    with suppress(LimitError):
        return not any(
            lowering.space.without(
                lowering.formula(one.condition),
                lowering.formula(or_(*(item.condition for item in build.definitions(one, name)))),
            )
            for one in compilations
        )
    return False


def name_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """The project's own functions and variables that hold the version, by name and by use."""
    found: dict[str, dict[str, str]] = {"getters": {}, "variables": dict(_in_cmake(tree, pack))}
    for key, text, path, line in propose(tree.project, pack):
        if tree.own([path]):
            found[key][text] = f"compared with releases, as at {tree.shown(path)}:{line}"
    yield from (Entry(key, names) for key, names in found.items() if names)


def _in_cmake(tree: Tree, pack: Pack) -> Iterator[tuple[str, str]]:
    """The variables that the CMake files work out for themselves, and compare with releases."""
    words = re.compile(
        rb"(?i)(?:%s)\w*ver" % b"|".join(re.escape(n).encode() for n in pack.mentions.names)
    )
    if not pack.cmake.variables or not any(
        words.search(tree.project.data(p)) for p in tree.cmake_files
    ):
        return
    places: dict[str, tuple[str, int] | None] = {}
    for place, visits in tree.build.records.visits.items():
        tests = (test for visit in visits for leaf in visit.leaves for test in atoms(leaf))
        for test in tests if place[0] in tree.cmake_files else ():
            name = test.variable
            if (
                re.search("LESS|GREATER", test.op)
                and name not in pack.macros
                and is_telling(name, pack)
            ):
                is_release = padded(version_parts(test.right)[:2]) in pack.releases
                if not is_release or "MINOR" in name.upper():
                    places[name] = None
                elif "#" in test.left and "?" not in test.left:
                    places.setdefault(name, place)
    for name, found in places.items():
        if found:
            yield name, f"compared with releases, as at {tree.line_at(*found)}"


def flag_assumptions(tree: Tree, pack: Pack) -> Iterator[tuple[str, str]]:
    """For `assume`: a flag around the library's include that CMake gives to all its device code."""
    marks = [text for family in pack.families for text in family.sole_shown_by[:1]]
    flags = [flag for flag in tree.flags(pack) if flag.guards_include]
    if not (marks and flags and tree.cmake_files):
        return
    build, lowering = tree.build, tree.lowering
    enabled = lowering.formula(enabling(tree, pack.title, ()))
    every = (one for path in build.sources for one in build.compilations(path))
    folders = [one.target.directory for one in every if one.target and one.language == pack.title]
    directories = {*build.records.directories[:1], *filter(None, folders)}
    for flag in flags if enabled and build.records.is_complete else ():
        if may_be_withdrawn(tree.project, flag.name):
            continue
        words = f"-D{flag.name}", f"-D{flag.name}=1"
        given = [[item for item in one.definitions if item.text in words] for one in directories]
        wheres = (lowering.formula(or_(*(item.condition for item in items))) for items in given)
        if not lowering.space.without(enabled, lowering.space.all(wheres)):
            place = tree.line_at(*min(items[0].origins[0] for items in given)[:2])
            yield (
                f"!{marks[0]} || {flag.condition}",
                f"{place} defines it wherever {pack.title} is on",
            )
