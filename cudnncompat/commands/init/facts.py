"""Evidence for the keys that say how a project is built: `compiler`, `macros` and others."""

from collections.abc import Iterator, Sequence

from cudnncompat.build.cmake.doubts import may_be_withdrawn
from cudnncompat.build.cmake.syntax import commands_in
from cudnncompat.build.conditions import ALWAYS, Condition, atoms, is_known, or_, version_parts
from cudnncompat.build.signs import passed_values, signs
from cudnncompat.build.values import Item
from cudnncompat.commands.init.entries import Entry
from cudnncompat.languages.python import modules
from cudnncompat.languages.python.proposals import is_telling, propose
from cudnncompat.packs.pack import Macro, Pack, matches
from cudnncompat.packs.version_set import padded
from cudnncompat.project.paths import is_build_file, is_cmake, is_unit
from cudnncompat.survey.sources import Flag, tests_around
from cudnncompat.survey.tree import Tree, always_including

# The folders of linters and the like, which give the sources to clang without building them.
_TOOLS = {"scripts", "tools", "ci"}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NOT_ALWAYS = "perhaps not as a version, to every file in every build"
_NO_LIBRARY = "a build without {} may get there too"


def required_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """Never recommended, since it also speaks for the users of a published header."""
    if pack.cmake.packages and tree.cmake_files and tree.has_library(pack, ALWAYS):
        doubt = "a file may still be compiled without its header"
        yield Entry("required", True, f"every CMake build has {pack.title}", doubt)


def present_if_entries(tree: Tree, pack: Pack, flags: list[Flag]) -> Iterator[Entry]:
    """The flags that turn a library on. One is proved if each file that tests it has the header."""

    def can_be_on_by_default(name: str) -> bool:
        bodies = [s.definition.body for s in tree.project.macros.sites(name) if s.definition]
        off = [("0",), ("false",), *((flag.name,) for flag in flags if flag.name != name)]
        return any(body not in off for body in bodies)

    # A flag shows that a library is there, but not which of several headers a file reads.
    if sum(bool(family.headers) for family in pack.families) != 1:
        return
    # USE_CUDA around one include of cuDNN does not mean that every file under it has read that.
    others = [other for other in tree.packs if other.name != pack.name]
    theirs = tuple(flag for other in others for family in other.families for flag in family.flags)
    theirs += tuple(f"*_{other.name.upper()}" for other in others)
    for flag in flags:
        if not can_be_on_by_default(flag.name) and not matches(flag.name, theirs):
            readers = always_including(
                tree.project, tree.including_under(pack, flag.name), {flag.name}
            )
            testers = tree.project.testing(frozenset([flag.name]), tree.testing(pack))
            without = next((path for path in testers if path not in readers), None)
            doubt = f"{tree.shown(without)} is not seen to read the header" if without else ""
            why = "guards the include at" if flag.guards_include else "a conventional flag, as at"
            yield Entry("present-if", flag.condition, f"{why} {flag.place}", doubt)


def compiler_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """The library's own compiler, if the build uses it. Any other compiler is a doubt."""
    project, known = tree.project, pack.build_signs
    name = next((family.compiler_name for family in pack.families if family.compiler_name), "")
    if not name or not (own := next(signs(project, known.compiler, tree.scripts), None)):
        return
    aware = [path for path in tree.files if any(w[:2] == "__" for w in project.tested(path))]
    built = [
        path
        for path in (*tree.scripts, *aware)
        if is_build_file(path) or _TOOLS.isdisjoint(tree.shown(path).split("/")[:-1])
    ]
    # CMake picks the compiler by a source's language. Any other script may pick any that it names.
    endings = {ending for family in pack.families for ending in family.sole_implicit_in}
    by_hand = [
        path
        for path in set(tree.scripts).intersection(built)
        if not is_cmake(path) and any(end.encode() in project.data(path) for end in endings)
    ]
    other = next(signs(project, known.other_compilers, built), None) or next(
        signs(project, known.capable_compilers, sorted(by_hand)), None
    )
    doubt = f"{tree.shown(other.path)}:{other.line} knows of another" if other else ""
    yield Entry("compiler", name, f"{tree.shown(own.path)}:{own.line} uses it", doubt)


def macro_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """Macros that only the build defines, and that are only ever compared with releases."""
    if not pack.build_signs.macros:
        return
    tested = {name for path in tree.files for name in tree.project.tested(path)}
    for name in sorted(tested - tree.model.versioned):
        if pack.build_signs.suggests_version(name) and name not in tree.project.macros:
            scale = _scale(tree, pack, name)
            if scale and (source := _templated(tree, pack, name) or _passed(tree, pack, name)):
                yield Entry(f"macros.{name}", scale.name, *source)


def _scale(tree: Tree, pack: Pack, name: str) -> Macro | None:
    """The pack's macro whose values are all that the conditions compare a name with."""
    trees = filter(None, map(tree.project.readable_tree, tree.project.naming(name)))
    tests = (arm.directive.condition for one in trees for c in one.chains for arm in c.arms)
    after = [test[at + 1 : at + 3] for test in tests for at, w in enumerate(test) if w == name]
    numbers = [pair[-1] if pair and pair[0] in _COMPARISONS else "" for pair in after]
    for macro in pack.macros.values():
        values = {str(macro.value(release)) for release in pack.releases}
        if macro.part is None and numbers and values.issuperset(numbers):
            return macro
    return None


def _templated(tree: Tree, pack: Pack, name: str) -> tuple[str, str] | None:
    """Where a template defines a macro from a variable, and the doubt that this is the version."""
    for path in tree.own(path for path in tree.project.listing.others if path.endswith(".in")):
        parsed = tree.project.readable_tree(path) if name in tree.project.words(path) else None
        for define in parsed.changes.get(name, ()) if parsed else ():
            assert parsed
            value = "".join(token.text for token in define.tokens[1:])
            if value.startswith(("@", "${")):
                variable = value.strip("@${").replace("}", "@").partition("@")[0]
                made = [one for one in tree.build.records.templates if one.source == path]
                doubts = [
                    _unless_version(tree, pack, one.condition, one.values[variable].items)
                    for one in made
                    if variable in one.values
                ]
                is_seen = doubts and not tests_around(parsed, define.arm)
                doubt = max(doubts) if is_seen else _NOT_ALWAYS
                return f"{tree.line_at(path, define.start)} defines it", doubt
    return None


def _unless_version(tree: Tree, pack: Pack, where: Condition, value: Sequence[Item]) -> str:
    """The doubt that a value is a real version wherever a condition holds."""
    real = (item for item in value if not is_known(item.text) or _may_be_release(item.text))
    if not tree.implies(where, or_(*(item.condition for item in real))):
        return _NOT_ALWAYS
    return "" if tree.has_library(pack, where) else _NO_LIBRARY.format(pack.title)


def _may_be_release(text: str) -> bool:
    return text[:1].isdecimal() and bool(text.strip("0."))


def _set_to_no_release(tree: Tree, variable: str) -> str:
    """Where CMake gives a variable nothing, or a zero, in place of a version."""
    for path in tree.cmake_files:
        for command in commands_in(tree.project.data(path)):
            name, value = [*command.words, "", ""][:2]
            if command.name in ("set", "unset") and name == variable and not value.strip("0.-1"):
                return f"{tree.line_at(path, command.start)} gives it no version"
    return ""


def _passed(tree: Tree, pack: Pack, name: str) -> tuple[str, str] | None:
    """Where the build passes a macro a computed value, and the doubt that it always does."""
    build, project = tree.build, tree.project
    values = passed_values(project, name)
    places = [(path, project.data(path).find(f"{name}=".encode())) for path in tree.scripts]
    place = next((place for place in places if place[1] >= 0), None)
    if not place or all(map(str.isdecimal, values)):
        return None
    readers = {unit for path in project.naming(name) for unit in project.graph.ancestors(path)}
    compilations = [one for unit in readers if is_unit(unit) for one in build.compilations(unit)]
    doubts = [
        _unless_version(tree, pack, one.condition, build.definitions(one, name))
        for one in compilations
    ]
    doubt = max(doubts) if doubts and not may_be_withdrawn(project, name) else _NOT_ALWAYS
    return f"{tree.line_at(*place)} passes it", doubt


def name_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """The project's own functions and variables that hold the version, by name and by use."""
    paths = tree.own(modules.texts(tree.project))
    support = tree.settings.support(pack.name)
    for key, text, path, line, lost_at in propose(tree.project, support, paths):
        doubt = ""
        if lost_at:
            place = f"{tree.shown(lost_at[0])}:{lost_at[1]}"
            doubt = f"what it gets at {place} is not seen to be {pack.title}'s version"
        yield Entry(key, text, f"compared with releases, as at {tree.shown(path)}:{line}", doubt)
    yield from _in_cmake(tree, pack) if pack.cmake.variables else ()


def _in_cmake(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """The variables that the CMake files work out for themselves, and compare with releases."""
    entries: dict[str, Entry | None] = {}
    for place, visits in tree.build.records.visits.items():
        tests = [(test, v.reach) for v in visits for leaf in v.leaves for test in atoms(leaf)]
        for test, reach in tests if place[0] in tree.cmake_files else ():
            name, is_order = test.variable, "LESS" in test.op or "GREATER" in test.op
            if not is_order or name in pack.macros or not is_telling(name, pack):
                continue
            if padded(version_parts(test.right)[:2]) not in pack.releases or "MINOR" in name:
                entries[name] = None
            elif "#" in test.left and "?" not in test.left:
                evidence = f"compared with releases, as at {tree.line_at(*place)}"
                entry = entries.setdefault(name, Entry("variables", name, evidence))
                if entry and not entry.doubt:
                    doubt = _unasked(tree, pack, name) or _set_to_no_release(tree, name)
                    if not tree.has_library(pack, reach):
                        doubt = _NO_LIBRARY.format(pack.title)
                    entries[name] = entry._replace(doubt=doubt)
    yield from filter(None, entries.values())


def _unasked(tree: Tree, pack: Pack, variable: str) -> str:
    """The doubt that a variable comes from the library's compiler, by way of string commands."""
    compilers = {family.compiler_name for family in pack.families} - {""}
    compilers.update(f"cmake_{v.language.lower()}_compiler" for v in pack.cmake.variables)
    for path in tree.cmake_files:
        derived: set[str] = set()
        for command in commands_in(tree.project.data(path)):
            text = " ".join(command.words)
            if command.name == "execute_process":
                program = text.partition("COMMAND ")[2].partition(" ")[0].lower()
                derived.update(command.words if any(name in program for name in compilers) else ())
            elif command.name in ("string", "set", "list", "math"):
                is_derived = any(f"${{{name}}}" in text for name in derived)
                derived.update(command.words if is_derived else ())
        if variable in derived:
            return ""
    return "it is not seen to come from the compiler"


def flag_assumptions(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """For `assume`: a flag around the library's include that CMake gives to all its device code."""
    marks = [text for family in pack.families for text in family.sole_shown_by[:1]]
    flags = [flag for flag in tree.flags(pack) if flag.guards_include]
    if not (marks and flags and tree.cmake_files):
        return
    build, lowering = tree.build, tree.lowering
    enabled = lowering.formula(tree.enabling(pack.title))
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
            yield Entry(
                "assume",
                f"!{marks[0]} || {flag.condition}",
                f"{place} defines it wherever {pack.title} is on",
            )
